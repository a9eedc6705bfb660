"""Detection with a convolutional recurrent network."""

from __future__ import annotations

from typing import Any

from .._corpus import Corpus
from ._crnn_base import CRNNBase
from ._trainings import Trainings


class CRNNDetector(CRNNBase):
    """The detection network of :class:`CRNNSELD` alone, for any number of channels.

    Parameters
    ----------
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
    transfer_from : fitted CRNN detector or pipeline, optional
        Training starts from its weights. In a search, wrap it in ``FrozenEstimator``.
    transfer_modules : subset of ("cnn", "bgru"), optional
        What to copy; by default both.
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
        The network, with ``.cnn`` and ``.bgru``; of several, each is in ``.members``.
    history_ : list of dict
        One record an epoch, with ``network``, ``epoch`` and ``train_loss``; with validation also
        ``valid_loss`` and ``valid_f1``.
    """

    def _networks(self, corpus: Corpus, trainings: Trainings) -> dict[str, Any]:
        return {"module_": self._detection_network(corpus, trainings, trainings.seeds(1)[0])}
