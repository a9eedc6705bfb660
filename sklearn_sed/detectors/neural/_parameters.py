"""The parameters that all neural detectors share, and their documentation."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from sklearn.base import BaseEstimator

from ..._utils import MemoryLike, RandomStateLike
from ...nn import Augmentation, Callbacks, OptimizerLike, Strength
from ...runtime import Setting


@dataclass(kw_only=True, eq=False, repr=False)
class TrainingParameters:
    """Each detector is a dataclass, so its constructor takes these and only stores them."""

    block_frames: int | None = None
    max_epochs: int | None = None
    steps_per_epoch: int | None = None
    batch_size: int = 16
    learning_rate: float = 7e-3
    optimizer: OptimizerLike = "muon"
    weight_decay: float | None = None
    lr_schedule: str = "one_cycle"
    augment: bool | Augmentation = True
    background_share: float | None = None
    hard_negatives: float | None = None
    event_share: float | None = None
    unknown_share: float | None = None
    unknown_as_negatives: Strength = None
    transfer_from: BaseEstimator | str | None = None
    transfer_modules: str | Iterable[str] | None = None
    warm_start: bool = False
    absolute_levels: bool = False
    threshold: Setting = None
    smoothing: Setting = None
    min_duration: Setting = None
    min_gap: Setting = None
    edge_level: Setting = None
    median_filter: Setting = None
    bout_weight: Setting = None
    device: str | torch.device = "auto"
    memory: MemoryLike = None
    validation_fraction: float | None = None
    callbacks: Callbacks = None
    random_state: RandomStateLike = None
    verbose: int = 1


ENSEMBLE_PARAMETERS = """n_networks : int, default=1
        Detection networks to train, each with its own seed, and to average.
    pseudo_labels : bool, optional
        Whether each later network also learns what the earlier ones are sure of in audio without
        labels. By default it does.
    pseudo_label_epochs : int, optional
        `max_epochs` for those later networks. By default it follows the amount of all audio."""

SHARED_PARAMETERS = """block_frames : int, optional
        Frames in a training crop. By default 128 to 256, or a whole tagged recording.
    max_epochs : int, optional
        By default it follows the amount of labelled audio.
    steps_per_epoch : int, optional
        By default as many batches as would cover the labelled audio once, and at least ten.
    batch_size : int, default=16
    optimizer : {"muon", "adamw", "adam"} or a torch optimizer class, default="muon"
    weight_decay : float, optional
        By default 0.05 for "muon" and "adamw", and otherwise the optimizer's default.
    lr_schedule : {"one_cycle", "constant"}, default="one_cycle"
    augment : bool or Augmentation, default=True
        Random changes to each crop. ``augment__mix`` and the like set one strength.
    background_share : float, optional
        The share of crops from labelled audio that is far from any event. By default it follows the
        amount of such audio, up to 0.4, and the training grows by as much.
    hard_negatives : float, optional
        The share of those that are drawn by how high the network scores them. By default 0.6.
    event_share : float, optional
        The share of the other crops that are placed on events. By default 0.25, and up to 0.5 where
        unlabelled audio serves as negatives.
    unknown_share : float, optional
        The share of the remaining crops that come from audio without labels.
    unknown_as_negatives : float or dict by label, optional
        The weight, from 0 to 1, with which unlabelled frames count as negatives, except those that
        score highest. By default it rises as a class has less known background.
    warm_start : bool, default=False
        The next `fit` trains the fitted networks further, in a fraction of the time. Give it all
        the labels, old and new. If the classes or the features have changed, it starts afresh.
    absolute_levels : bool, default=False
        By default a recorder's gain doesn't matter. Set it for calibrated audio, where loudness
        itself is the signal.
    threshold, smoothing, min_duration, min_gap : float or dict by label, optional
        How scores become events; the last three are seconds. By default they follow the
        training data. They take effect without refitting.
    edge_level : float or dict by label, optional
        An event ends where its score falls to this share of its peak, and `threshold` only keeps or
        drops it. 0 thresholds each frame. By default it is fitted to the labelled lengths.
    median_filter : float or dict by label, optional
        Seconds over which a median of the scores is taken, before `smoothing`. By default none.
    bout_weight : float or dict by label, optional
        How much the class's highest score within 2 s counts in an event's score, from 0 to 0.9. By
        default up to 0.6, as far as the labels come in bouts.
    device : str, default="auto"
        CUDA or MPS where present, otherwise the CPU.
    memory : path or joblib.Memory, optional
        Folder that caches trained networks. It needs a fixed `random_state` to be of use.
    validation_fraction : float, optional
        The share of recordings, or of whole groups, to validate on instead of training on.
    callbacks : list of skorch callbacks, optional
        They serve each network in turn.
    random_state : int, optional
    verbose : int, default=1
        0 is silent, 1 shows a progress bar on a terminal, 2 prints each epoch."""

SHARED_ATTRIBUTES = """classes_ : array of labels
    plan_ : TrainingPlan
        What `fit` chose, and why. Print it.
    history_ : list of dict
        One record an epoch, with ``network``, ``epoch`` and ``train_loss``; with validation also
        ``valid_loss`` and ``valid_f1``."""
