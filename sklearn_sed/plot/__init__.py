"""Pictures of events, directions, curves, transfer searches and training. They need matplotlib."""

from ._activity import ActivityDisplay
from ._confusion import EventConfusionDisplay
from ._curves import PrecisionRecallDisplay
from ._directions import DirectionDisplay
from ._events import EventDisplay
from ._psds import PSDSDisplay
from ._training import TrainingCurveDisplay
from ._transfer import TransferGridDisplay

__all__ = [
    "ActivityDisplay",
    "DirectionDisplay",
    "EventConfusionDisplay",
    "EventDisplay",
    "PSDSDisplay",
    "PrecisionRecallDisplay",
    "TrainingCurveDisplay",
    "TransferGridDisplay",
]
