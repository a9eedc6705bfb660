"""What a network is trained to tell. Each task has its target, head, loss and read-out."""

from ._activity import Activity
from ._direction import MOST_SOURCES, Direction
from ._task import Loss, Target, Task, Tensors

__all__ = ["MOST_SOURCES", "Activity", "Direction", "Loss", "Target", "Task", "Tensors"]
