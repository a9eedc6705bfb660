"""Detection with a convolutional recurrent network."""

from __future__ import annotations

from typing import Any

from .._utils import draw_seeds
from ._corpus import Corpus
from ._crnn_base import CRNNBase


class CRNNDetector(CRNNBase):
    """The detection network of :class:`CRNNSELD` alone, for any number of channels.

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
    transfer_from : fitted CRNN detector or pipeline, optional
        Training starts from its weights. In a search, wrap it in ``FrozenEstimator``.
    transfer_modules : subset of ("cnn", "bgru"), optional
        What to copy; by default both.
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
    module_ : torch.nn.Module
        The network, with ``.cnn`` and ``.bgru``.
    history_ : list of dict
        One record an epoch, with ``network``, ``epoch`` and ``train_loss``.
    """

    def _learn(self, corpus: Corpus) -> dict[str, Any]:
        (seed,) = draw_seeds(self.random_state, 1)
        network = self._start(corpus, "activity", seed)
        history = self._train(network, corpus, seed, "sed")
        return {
            "module_": network,
            "history_": history,
            "block_frames_": self._block_frames(corpus),
        }
