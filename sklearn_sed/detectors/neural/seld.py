"""Localization and detection with two networks, and transfer between them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
from sklearn.base import clone

from ..._corpus import Corpus, Layout
from ..._utils import check_count, check_number, draw_seeds
from ...exceptions import InputError
from ...nn import (
    CRNN,
    MAX_SOURCES,
    Activity,
    Direction,
    Job,
    Network,
    TrainingPlan,
    WhereHeard,
    as_augmentation,
    choose_augmentation,
    members_of,
)
from ...runtime import LOWEST_SCORE
from ._directions import check_directions, has_elevations
from ._parameters import SHARED_ATTRIBUTES, SHARED_PARAMETERS
from ._streams import stream_roles
from ._trainer import Trainer
from .crnn import CRNN_PARAMETERS, CRNNDetector

DISTANCE_GAIN_DB = 1.5  # a larger random gain would hide the level, which is a cue for distance


@dataclass(kw_only=True, eq=False, repr=False)
class CRNNSELD(CRNNDetector):
    __doc__ = f"""Two CRNNs of one layout: SED says which classes are active, SEL from where.

    This is the system of Chen, Yamada and Makino. Every training event needs an azimuth.
    Elevations and distances are learned if the labels have them. A model belongs to the array that
    it was trained on.

    Parameters
    ----------
    max_sources : int, optional
        Simultaneous sources of one class; by default as many as the labels have, up to three.
    {CRNN_PARAMETERS}
    latency : None
        Any other value is refused. For live directions, use an :class:`ArrayLocalizer`.
    transfer_from : {{"sed", "sel"}}, or fitted CRNN detector or pipeline, optional
        With a name, `fit` trains that network first, and the other starts from its weights.
        With a detector, both start from that one's. In a search, wrap it in ``FrozenEstimator``.
    transfer_modules : subset of ("cnn", "bgru"), optional
        What to copy; by default both. All modules are then trained.
    {SHARED_PARAMETERS}

    Attributes
    ----------
    {SHARED_ATTRIBUTES}
    sed_module_, sel_module_ : torch.nn.Module
        The networks, each with ``.cnn`` and ``.bgru``.
    cascade_level_ : float
        The default that `fit` chose.
    """

    max_sources: int | None = None
    sed_module_: Network = field(init=False)
    sel_module_: Network = field(init=False)

    @property
    def localizes(self) -> bool:
        return True

    def _source(self) -> CRNNDetector | None:
        if not isinstance(self.transfer_from, str):
            return super()._source()
        if self.transfer_from not in ("sed", "sel"):
            raise InputError(
                "transfer_from must be None, 'sed', 'sel', or a fitted CRNN detector or pipeline; "
                f"got {self.transfer_from!r}."
            )
        return None

    def _check_labels(self, corpus: Corpus) -> None:
        check_directions(corpus, "CRNNSELD", "CRNNDetector")

    def _plan(self, corpus: Corpus) -> TrainingPlan:
        if self.latency is not None:
            raise InputError(
                "CRNNSELD takes no latency, since it averages directions over seconds of later "
                "audio. For live directions, put a detector with a latency in an ArrayLocalizer; "
                "on the command line, train --model best, and listen with --array."
            )
        plan = super()._plan(corpus)
        has_distances = any(event.distance for events in corpus.targets for event in events)
        # Only frames with a source teach directions, so negatives would be wasted.
        given = clone(as_augmentation(self.augment)).set_params(shifted_negatives=0, steady_tones=0)
        augment, why = choose_augmentation(
            given,
            corpus.of_streams(_direction_columns(corpus.layout)),
            plan.block_frames,
            *[DISTANCE_GAIN_DB] * has_distances,
        )
        reasons = {**plan.reasons, "sel_augment__swap": why["swap"]}
        if has_distances:
            reasons["sel_augment__gain"] = "distance needs the level; augment__gain sets both"
        return replace(plan, sel_augment=augment, reasons=reasons)

    def _train(self, corpus: Corpus, trainer: Trainer) -> dict[str, object]:
        # Each network has its seed whichever trains first. A transfer source is then the very
        # network that trains without transfer, and the cache can share it between conditions.
        sed_seed, sel_seed = draw_seeds(self.random_state, 2)
        task, columns = self._direction_task(corpus), _direction_columns(corpus.layout)
        assert trainer.plan.sel_augment is not None
        plan = replace(trainer.plan, augment=trainer.plan.sel_augment, background_share=0.0)

        def train_directions(source: CRNN | None) -> CRNN:
            source = source or self._source_network(task)
            network = self._build(corpus.of_streams(columns), task, plan, sel_seed, source)
            trainer.train(Job(network, task, columns), corpus, "sel", sel_seed, plan)
            return network

        first = self.transfer_from if isinstance(self.transfer_from, str) else None
        sel = train_directions(None) if first == "sel" else None
        sed, fitted = self._train_detection(corpus, trainer, sed_seed, sel)
        sel = sel or train_directions(cast(CRNN, members_of(sed)[0]) if first == "sed" else None)
        return {"sed_module_": sed, "sel_module_": sel, **fitted}

    def _jobs(self) -> list[Job]:
        main, pretrained, _ = stream_roles(self.layout_, True)
        return [
            Job(self.sed_module_, Activity(len(self.classes_)), sorted(main + pretrained)),
            Job(
                self.sel_module_, self.sel_module_.config["task"], _direction_columns(self.layout_)
            ),
        ]

    def _prediction_jobs(self) -> list[Job]:
        detection, directions = super()._prediction_jobs()
        task, floor = cast(Direction, directions.task), min(LOWEST_SCORE, self._cascade_level())
        # A probe may raise a score after the directions are read.
        if floor and task.readout == "peaks" and not self._defers_probe():
            directions = directions._replace(task=WhereHeard(task, floor))
        return [detection, directions]

    def _direction_task(self, corpus: Corpus) -> Direction:
        distances = [e.distance for events in corpus.targets for e in events if e.distance]
        if self.max_sources is None:
            most = min(MAX_SOURCES, max(labels.most_at_once() for labels in corpus.supervision))
        else:
            most = check_count(self.max_sources, "max_sources")
            check_number(most, "max_sources", 1, MAX_SOURCES)
        return Direction(
            len(corpus.classes),
            planar=not has_elevations(corpus),
            max_sources=most,
            distance=float(np.median(distances)) if distances else None,
        )


def _direction_columns(layout: Layout) -> list[int]:
    roles = stream_roles(layout, True)
    return sorted(roles.main + roles.directions)
