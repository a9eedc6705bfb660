"""Directions of events from an array's geometry, with no training."""

from ._geometry import array_geometry
from ._model import LocatedModel, Recordings, ScoresAudio, check_finds_no_directions
from ._streaming import StreamingLocator

__all__ = [
    "LocatedModel",
    "Recordings",
    "ScoresAudio",
    "StreamingLocator",
    "array_geometry",
    "check_finds_no_directions",
]
