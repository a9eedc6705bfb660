"""Detection with a multi-label LSTM."""

from __future__ import annotations

from typing import Any

from .._corpus import Corpus
from .._utils import check_count
from ..nn import Activity, MultiLabelLSTM
from ..runtime import Windows
from ._neural import NeuralDetector
from ._trainings import Trainings
from ._transfer import chosen_modules, copy_module, fitted_source, shared_labels


class MultiLabelLSTMDetector(NeuralDetector):
    """Toba's network: two shared LSTM layers and a dense layer, then an LSTM for each label.

    The network is causal: a frame's score depends on no later frame of features.

    Parameters
    ----------
    hidden_size : int, default=128
        Units in each shared layer.
    head_size : int, default=4
        Units in each label's LSTM.
    time_pool : int, optional
        Input frames for each recurrent step. By default as many as the briefest class allows.
    block_frames : int, optional
        Frames in a training crop and a prediction window; by default 64 to 128 steps.
    max_epochs : int, optional
        By default it follows the amount of audio. An epoch is as many random crops as would
        cover the training data once, and at least ten batches.
    learning_rate : float, default=0.005
        The peak of the schedule.
    batch_size : int, default=16
    optimizer : {"muon", "adamw", "adam"}, default="muon"
    lr_schedule : {"one_cycle", "constant"}, default="one_cycle"
    augment : bool, default=True
        Change each crop at random, in the ways that are valid for its features.
    transfer_from : fitted MultiLabelLSTMDetector or pipeline, optional
        Training starts from its weights. In a search, wrap it in ``FrozenEstimator``.
    transfer_modules : subset of ("shared", "heads"), optional
        What to copy; by default both. Heads are matched by label.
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
        The network, with ``.shared`` and ``.heads``.
    history_ : list of dict
        One record an epoch, with ``network``, ``epoch`` and ``train_loss``; with validation also
        ``valid_loss`` and ``valid_f1``.
    """

    _causal = True
    _crops_for_ten_minutes = 32_000

    def __init__(
        self,
        *,
        hidden_size: int = 128,
        head_size: int = 4,
        time_pool: int | None = None,
        block_frames: int | None = None,
        max_epochs: int | None = None,
        learning_rate: float = 5e-3,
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
        self.hidden_size = hidden_size
        self.head_size = head_size
        self.time_pool = time_pool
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
        accepted = "a fitted MultiLabelLSTMDetector or pipeline"
        return fitted_source(self.transfer_from, MultiLabelLSTMDetector, accepted)

    def _windows(self, block: int) -> Windows:
        return Windows(block, block // 2, block, causal=True)

    def _networks(self, corpus: Corpus, trainings: Trainings) -> dict[str, Any]:
        (seed,) = trainings.seeds(1)
        config = {
            "n_inputs": corpus.layout.n_values,
            "n_classes": len(corpus.classes),
            "hidden_size": check_count(self.hidden_size, "hidden_size"),
            "head_size": check_count(self.head_size, "head_size"),
            "time_pool": trainings.time_pool,
        }
        network, task = MultiLabelLSTM.seeded(config, seed), Activity(len(corpus.classes))
        task.prime(network, corpus)
        modules = chosen_modules(self.transfer_modules, ("shared", "heads"))
        if source := self._source():
            for name in modules:
                rows = shared_labels(source.classes_, corpus.classes) if name == "heads" else None
                copy_module(name, source.module_, network, rows)
        trainings.run(network, task, corpus, seed, "sed")
        return {"module_": network}
