"""What a network is trained for. Each task has its loss, and its way of reading the output."""

from ._accdoa import ACCDOA
from ._band_head import BandDirectionHead
from ._direction import MAX_SOURCES, Direction
from ._task import Activity, Criterion, Logits, Loss, Task, Tensors

__all__ = [
    "ACCDOA",
    "MAX_SOURCES",
    "Activity",
    "BandDirectionHead",
    "Criterion",
    "Direction",
    "Logits",
    "Loss",
    "Task",
    "Tensors",
]
