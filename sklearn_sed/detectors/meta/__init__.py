"""Estimators around detectors. They use a detector's public methods only."""

from ._array import ArrayLocalizer
from ._ensemble import EnsembleDetector
from ._tuned import TunedDetectorCV

__all__ = ["ArrayLocalizer", "EnsembleDetector", "TunedDetectorCV"]
