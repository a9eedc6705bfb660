"""Training a network for a task: the plan, batches, augmentation, skorch, Muon and the cache."""

from ._augmentation import (
    Augmentation as Augmentation,
    Strength as Strength,
    as_augmentation as as_augmentation,
    by_class as by_class,
    choose_augmentation as choose_augmentation,
    compact as compact,
)
from ._batches import TrainingBatches as TrainingBatches
from ._cache import History as History, train_once as train_once
from ._callbacks import (
    Callbacks as Callbacks,
    check_callbacks as check_callbacks,
    describe_callbacks as describe_callbacks,
    share_callbacks as share_callbacks,
)
from ._plan import OptimizerLike as OptimizerLike, TrainingPlan as TrainingPlan
from ._regression import fit_logistic as fit_logistic
from ._train import OPTIMIZERS as OPTIMIZERS, train as train
