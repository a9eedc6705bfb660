"""Sound event detection and localization with scikit-learn."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._version import __version__

if TYPE_CHECKING:
    from ._events import Event, Events
    from ._frames import Features, FrameScores
    from ._recording import Recording
    from .detectors import (
        CRNNSELD,
        CRNNDetector,
        FrameClassifierDetector,
        GMMEventDetector,
        MultiLabelLSTMDetector,
        TunedDetectorCV,
    )
    from .features import GCCPHAT, IntensityVector, MelBandEnergy, MFCCDelta, SALSALite

__all__ = [
    "CRNNSELD",
    "GCCPHAT",
    "CRNNDetector",
    "Event",
    "Events",
    "Features",
    "FrameClassifierDetector",
    "FrameScores",
    "GMMEventDetector",
    "IntensityVector",
    "MFCCDelta",
    "MelBandEnergy",
    "MultiLabelLSTMDetector",
    "Recording",
    "SALSALite",
    "TunedDetectorCV",
    "__version__",
]

# Searched in order on first use, lightest first: the last two load torch.
_HOMES = ("_events", "_frames", "_recording", "features", "detectors")
_SUBMODULES = ("datasets", "exceptions", "geometry", "io", "metrics", "plot")


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f".{home}", __name__), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBMODULES])
