"""Localization and detection with two networks, and transfer between them."""

from __future__ import annotations

from typing import Any

from .._core import check_streams, check_targets
from .._utils import draw_seeds
from ..exceptions import InputError
from ..metrics import seld_scores
from ..nn._network import Network
from ._corpus import Corpus
from ._crnn_base import CRNNBase

_OUTPUTS = {"sed": "activity", "sel": "direction"}


class CRNNSELD(CRNNBase):
    """Two CRNNs of one layout: SED says which classes are active, SEL from which direction.

    This is the system of Chen, Yamada and Makino. Every training event needs a direction.

    Parameters
    ----------
    filters : tuple of int, default=(16, 32, 64, 64)
        Filters in each 3x3 block of a frequency-band stream's stem.
    hidden_size, n_layers : int, default=64, 1
        Units in each direction of the GRU, and its layers.
    time_pool : int, optional
        Input frames for each recurrent step. By default as many as the briefest class allows.
    block_frames : int, optional
        Frames in a training crop and a prediction window; by default 64 to 128 steps.
    max_epochs : int, optional
        By default it follows the amount of audio. An epoch is as many random crops as would
        cover the training data once, and at least ten batches.
    learning_rate : float, default=0.005
        The peak of the schedule.
    batch_size : int, default=8
    optimizer : {"muon", "adamw", "adam"}, default="muon"
    lr_schedule : {"one_cycle", "constant"}, default="one_cycle"
    augment : bool, default=True
        Change each crop at random, in the ways that are valid for its features.
    transfer_from : {"sed", "sel"}, or fitted CRNN detector or pipeline, optional
        With a name, `fit` trains that network first, and the other starts from its weights.
        With a detector, both start from that one's. In a search, wrap it in ``FrozenEstimator``.
    transfer_modules : subset of ("cnn", "bgru"), optional
        What to copy; by default both. All modules are then trained.
    threshold, smoothing, min_duration, min_gap : float or dict by label, optional
        How scores become events; the last three are seconds. By default they follow each
        class's training events. They take effect without refitting.
    device : str, default="auto"
        CUDA or MPS where present, otherwise the CPU.
    memory : path or joblib.Memory, optional
        Folder that caches trained networks. It needs a fixed `random_state` to be of use.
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
        One record an epoch, with ``network``, ``epoch`` and ``train_loss``.
    """

    _localizes = True
    _networks = ("sed_module_", "sel_module_")

    def score(self, X: Any, y: Any) -> float:
        """Return the location-aware F1 score of :func:`~sklearn_sed.metrics.seld_scores`.

        Parameters
        ----------
        X : object array of shape (n_recordings, n_streams), or a list of Features
        y : sequence of Events

        Returns
        -------
        float
        """
        return seld_scores(check_targets(y, check_streams(X)), self.predict(X)).f1

    def _source(self) -> Any:
        if not isinstance(self.transfer_from, str):
            return super()._source()
        if self.transfer_from not in _OUTPUTS:
            raise InputError(
                "transfer_from must be None, 'sed', 'sel', or a fitted CRNN detector or pipeline; "
                f"got {self.transfer_from!r}."
            )
        return None

    def _learn(self, corpus: Corpus) -> dict[str, Any]:
        # A seed for each network, whichever trains first: a source is then the very network
        # that trains without transfer, and the cache can share it between conditions.
        seeds = dict(zip(_OUTPUTS, draw_seeds(self.random_state, 2), strict=True))
        first = self.transfer_from if isinstance(self.transfer_from, str) else None
        fitted: dict[str, Any] = {"history_": [], "block_frames_": self._block_frames(corpus)}
        source: Network | None = None
        for task in sorted(_OUTPUTS, key=lambda name: name != first):
            network = self._start(corpus, _OUTPUTS[task], seeds[task], source)
            fitted["history_"] += self._train(network, corpus, seeds[task], task)
            fitted[f"{task}_module_"] = network
            source = network if task == first else None
        return fitted
