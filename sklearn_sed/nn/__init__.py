"""Torch modules, the tasks that they are trained for, and their training."""

from ._deferring import TwoStages as TwoStages, in_two_stages as in_two_stages
from ._devices import (
    cpu_has_bfloat16 as cpu_has_bfloat16,
    prediction_device as prediction_device,
    resolve_device as resolve_device,
)
from ._inference import (
    Job as Job,
    JobsModule as JobsModule,
    WhereHeard as WhereHeard,
    predict_frames as predict_frames,
    window_runner as window_runner,
)
from ._stepping import StepModule as StepModule
from .networks import *  # noqa: F403
from .tasks import *  # noqa: F403
from .tasks import Logits, Loss, Task
from .training import *  # noqa: F403
from .training import Augmentation, TrainingPlan

# The other names are for this library's packages.
__all__ = ["Augmentation", "Logits", "Loss", "Task", "TrainingPlan"]
