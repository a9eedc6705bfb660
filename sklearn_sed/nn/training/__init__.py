"""Training a network for a task: batches, augmentation, skorch, Muon and the cache."""

from ._batches import BatchSampler, ValidationBatches
from ._cache import History, train_once
from ._callbacks import check_callbacks
from ._trainer import Schedule, train

__all__ = [
    "BatchSampler",
    "History",
    "Schedule",
    "ValidationBatches",
    "check_callbacks",
    "train",
    "train_once",
]
