"""Torch modules, the tasks that they are trained for, and their training."""

from ._devices import cpu_has_bfloat16, prediction_device, resolve_device
from ._inference import Job, JobsModule, predict_frames, window_runner
from .networks import (
    CRNN,
    Committee,
    MultiLabelLSTM,
    Network,
    build_module,
    load_weights,
    probe,
    seeded_torch,
    weights_of,
)
from .tasks import MOST_SOURCES, Activity, Direction, Task
from .training import (
    BatchSampler,
    History,
    Schedule,
    ValidationBatches,
    check_callbacks,
    train,
    train_once,
)

__all__ = [
    "CRNN",
    "MOST_SOURCES",
    "Activity",
    "BatchSampler",
    "Committee",
    "Direction",
    "History",
    "Job",
    "JobsModule",
    "MultiLabelLSTM",
    "Network",
    "Schedule",
    "Task",
    "ValidationBatches",
    "build_module",
    "check_callbacks",
    "cpu_has_bfloat16",
    "load_weights",
    "predict_frames",
    "prediction_device",
    "probe",
    "resolve_device",
    "seeded_torch",
    "train",
    "train_once",
    "weights_of",
    "window_runner",
]
