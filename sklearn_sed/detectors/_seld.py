"""Localization and detection with two networks, and transfer between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import name_of
from .._corpus import Corpus
from .._utils import check_count, check_number
from ..exceptions import InputError
from ..nn import MOST_SOURCES, Activity, Committee, Direction, Job
from ._crnn_base import CRNNBase, split_streams
from ._trainings import Trainings


class CRNNSELD(CRNNBase):
    """Two CRNNs of one layout: SED says which classes are active, SEL from which direction.

    This is the system of Chen, Yamada and Makino. Every training event needs an azimuth.
    Elevations and distances are learned if the labels have them. A model belongs to the array that
    it was trained on.

    Parameters
    ----------
    max_sources : int, optional
        Simultaneous sources of one class; by default as many as the labels have, up to three.
    filters : tuple of int, default=(16, 32, 64, 64)
        Filters in each 3x3 block of a frequency-band stream's stem.
    hidden_size, n_layers : int, default=64, 1
        Units in each direction of the GRU, and its layers.
    n_networks : int, default=1
        Detection networks to train and average. Pretrained streams get one more of their own.
    time_pool : int, optional
        Input frames for each recurrent step. By default as many as the briefest class allows.
    block_frames : int, optional
        Frames in a training crop; by default 64 to 128 steps. Prediction windows are twice as long.
    max_epochs : int, optional
        By default it follows the amount of audio. An epoch is as many random crops as would
        cover the training data once, and at least ten batches.
    learning_rate : float, default=0.007
        The peak of the schedule.
    batch_size : int, default=16
    optimizer : {"muon", "adamw", "adam"}, default="muon"
    lr_schedule : {"one_cycle", "constant"}, default="one_cycle"
    augment : bool, default=True
        Change each crop at random, in the ways that are valid for its features.
    transfer_from : {"sed", "sel"}, or fitted CRNN detector or pipeline, optional
        With a name, `fit` trains that network first, and the other starts from its weights.
        With a detector, both start from that one's. In a search, wrap it in ``FrozenEstimator``.
    transfer_modules : subset of ("cnn", "bgru"), optional
        What to copy; by default both. All modules are then trained.
    absolute_levels : bool, default=False
        By default levels count from the background's, so a recorder's gain doesn't matter. Set it
        for calibrated audio, where loudness itself is the signal.
    threshold, smoothing, min_duration, min_gap : float or dict by label, optional
        How scores become events; the last three are seconds. By default they follow the
        training data. They take effect without refitting.
    device : str, default="auto"
        CUDA or MPS where present, otherwise the CPU.
    memory : path or joblib.Memory, optional
        Folder that caches trained networks. It needs a fixed `random_state` to be of use.
    validation_fraction : float, optional
        The share of recordings, or of whole groups, to validate on instead of training on.
    callbacks : list of skorch callbacks, optional
    random_state : int, optional
    verbose : int, default=1
        0 is silent, 1 shows a progress bar on a terminal, 2 prints each epoch.

    Attributes
    ----------
    classes_ : array of labels
    sed_module_, sel_module_ : torch.nn.Module
        The networks, each with ``.cnn`` and ``.bgru``.
    history_ : list of dict
        One record an epoch, with ``network``, ``epoch`` and ``train_loss``; with validation also
        ``valid_loss`` and ``valid_f1``.
    """

    sed_module_: Any
    sel_module_: Any

    def __init__(
        self,
        *,
        max_sources: int | None = None,
        filters: Sequence[int] = (16, 32, 64, 64),
        hidden_size: int = 64,
        n_layers: int = 1,
        n_networks: int = 1,
        time_pool: int | None = None,
        block_frames: int | None = None,
        max_epochs: int | None = None,
        learning_rate: float = 7e-3,
        batch_size: int = 16,
        optimizer: str = "muon",
        lr_schedule: str = "one_cycle",
        augment: bool = True,
        transfer_from: Any = None,
        transfer_modules: Any = None,
        absolute_levels: bool = False,
        threshold: Any = None,
        smoothing: Any = None,
        min_duration: Any = None,
        min_gap: Any = None,
        device: Any = "auto",
        memory: Any = None,
        validation_fraction: float | None = None,
        callbacks: Any = None,
        random_state: Any = None,
        verbose: int = 1,
    ) -> None:
        self.max_sources = max_sources
        super().__init__(
            filters=filters,
            hidden_size=hidden_size,
            n_layers=n_layers,
            n_networks=n_networks,
            time_pool=time_pool,
            block_frames=block_frames,
            max_epochs=max_epochs,
            learning_rate=learning_rate,
            batch_size=batch_size,
            optimizer=optimizer,
            lr_schedule=lr_schedule,
            augment=augment,
            transfer_from=transfer_from,
            transfer_modules=transfer_modules,
            absolute_levels=absolute_levels,
            threshold=threshold,
            smoothing=smoothing,
            min_duration=min_duration,
            min_gap=min_gap,
            device=device,
            memory=memory,
            validation_fraction=validation_fraction,
            callbacks=callbacks,
            random_state=random_state,
            verbose=verbose,
        )

    @property
    def localizes(self) -> bool:
        return True

    def _source(self) -> Any:
        if not isinstance(self.transfer_from, str):
            return super()._source()
        if self.transfer_from not in ("sed", "sel"):
            raise InputError(
                "transfer_from must be None, 'sed', 'sel', or a fitted CRNN detector or pipeline; "
                f"got {self.transfer_from!r}."
            )
        return None

    def _check_labels(self, corpus: Corpus) -> None:
        elevated = any(e.elevation is not None for events in corpus.targets for e in events)
        for index, (streams, events) in enumerate(zip(corpus.rows, corpus.targets, strict=True)):
            for event in events:
                where = f"{name_of(streams, index)}: the {event.label!r} event at {event.onset:g} s"
                if event.azimuth is None:
                    raise InputError(
                        f"{where} has no direction. CRNNSELD needs an azimuth on every event; for "
                        "detection alone use CRNNDetector."
                    )
                if elevated and event.elevation is None:
                    raise InputError(
                        f"{where} has no elevation, but others do. Give all one, or none."
                    )
        if untimed := [
            c for c, n in zip(corpus.classes, corpus.active_frames, strict=True) if not n
        ]:
            raise InputError(
                f"CRNNSELD can't learn directions from tags, and {untimed} have no event. Label "
                "some, or use CRNNDetector."
            )

    def _networks(self, corpus: Corpus, trainings: Trainings) -> dict[str, Any]:
        # A seed for each network, whichever trains first: a source is then the very network
        # that trains without transfer, and the cache can share it between conditions.
        sed_seed, sel_seed = trainings.seeds(2)
        task, columns = self._direction_task(corpus), split_streams(corpus.layout)[0]

        def localizer(source: Any) -> Any:
            source = source or self._source_network(task)
            return self._trained(corpus, columns, task, trainings, sel_seed, "sel", source)

        first = self.transfer_from if isinstance(self.transfer_from, str) else None
        sel = localizer(None) if first == "sel" else None
        sed = self._detection_network(corpus, trainings, sed_seed, sel)
        lead = sed.members[0] if isinstance(sed, Committee) else sed
        return {
            "sed_module_": sed,
            "sel_module_": sel or localizer(lead if first == "sed" else None),
        }

    def _jobs(self) -> list[Job]:
        everything = list(range(len(self.layout_.streams)))
        return [
            Job(self.sed_module_, Activity(len(self.classes_)), everything),
            Job(self.sel_module_, self.sel_module_.config["task"], split_streams(self.layout_)[0]),
        ]

    def _direction_task(self, corpus: Corpus) -> Direction:
        events = [event for own in corpus.targets for event in own]
        distances = [event.distance for event in events if event.distance]
        if self.max_sources is None:
            most = min(MOST_SOURCES, max(known.most_at_once() for known in corpus.supervision))
        else:
            most = check_count(self.max_sources, "max_sources")
            check_number(most, "max_sources", 1, MOST_SOURCES)
        return Direction(
            len(corpus.classes),
            planar=all(event.elevation is None for event in events),
            max_sources=most,
            distance=float(np.median(distances)) if distances else None,
        )
