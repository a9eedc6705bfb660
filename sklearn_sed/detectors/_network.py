"""Detection with a user's own torch module."""

from __future__ import annotations

from typing import Any

from .._corpus import Corpus
from ..nn import Activity, build_module, probe, seeded_torch
from ._neural import NeuralDetector
from ._trainings import Trainings
from ._transfer import copy_submodules, fitted_source


class NetworkDetector(NeuralDetector):
    """Any torch module, with this package's batches, augmentation, windows and decoding.

    Parameters
    ----------
    module : class, function or torch.nn.Module
        A class or function is called with ``(shapes, n_classes)``, where `shapes` has one
        ``(bins, channels)`` for each stream. A built module is copied, and training starts from
        its weights. ``forward`` gets a ``(batch, channels, frames, bins)`` tensor for each stream,
        standardized, and returns ``(batch, steps, classes)`` logits, with the classes in sorted
        order. There may be fewer steps than frames.
    block_frames : int, optional
        Frames in a training crop and a prediction window; by default 128 to 256.
    max_epochs : int, optional
        By default it follows the amount of audio. An epoch is as many random crops as would
        cover the training data once, and at least ten batches.
    learning_rate : float, default=0.003
        The peak of the schedule.
    batch_size : int, default=16
    optimizer : {"muon", "adamw", "adam"}, default="muon"
    lr_schedule : {"one_cycle", "constant"}, default="one_cycle"
    augment : bool, default=True
        Change each crop at random, in the ways that are valid for its features.
    transfer_from : fitted neural detector or pipeline, optional
        Training starts from its weights. In a search, wrap it in ``FrozenEstimator``.
    transfer_modules : names of submodules, optional
        What to copy, such as ``["encoder", "rnn.first"]``. By default everything if the classes are
        the same, and otherwise all but the last layer and others whose shapes differ.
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
    module_ : torch.nn.Module
        The trained module.
    history_ : list of dict
        One record an epoch, with ``network``, ``epoch`` and ``train_loss``; with validation also
        ``valid_loss`` and ``valid_f1``.
    """

    time_pool = None

    def __init__(
        self,
        module: Any,
        *,
        block_frames: int | None = None,
        max_epochs: int | None = None,
        learning_rate: float = 3e-3,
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
        self.module = module
        self.block_frames = block_frames
        self.max_epochs = max_epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.optimizer = optimizer
        self.lr_schedule = lr_schedule
        self.augment = augment
        self.transfer_from = transfer_from
        self.transfer_modules = transfer_modules
        self.absolute_levels = absolute_levels
        self.threshold = threshold
        self.smoothing = smoothing
        self.min_duration = min_duration
        self.min_gap = min_gap
        self.device = device
        self.memory = memory
        self.validation_fraction = validation_fraction
        self.callbacks = callbacks
        self.random_state = random_state
        self.verbose = verbose

    def _source(self) -> Any:
        return fitted_source(
            self.transfer_from, NeuralDetector, "a fitted neural detector or pipeline"
        )

    def _block_frames(self, corpus: Corpus, time_pool: int) -> int:
        length = super()._block_frames(corpus, time_pool)
        # A length that the module's own pooling is likely to divide.
        return length if self.block_frames else -(-length // 16) * 16

    def _networks(self, corpus: Corpus, trainings: Trainings) -> dict[str, Any]:
        (seed,) = trainings.seeds(1)
        shapes, count = corpus.layout.shapes, len(corpus.classes)
        with seeded_torch(seed):
            network = build_module(self.module, shapes, count)
            probe(network, shapes, count, trainings.block_frames)  # lazy layers now get weights
            if source := self._source():
                same_classes = list(source.classes_) == corpus.classes
                copy_submodules(
                    self.transfer_modules, source._jobs()[0].network, network, same_classes
                )
            # The output stands for the module's code and plain attributes in the cache's key.
            behaviour = probe(network, shapes, count, trainings.block_frames).numpy()
            trainings.run(network, Activity(count), corpus, seed, "sed", key=behaviour)
        return {"module_": network}
