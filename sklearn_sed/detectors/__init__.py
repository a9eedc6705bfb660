"""Detectors: features in, events out."""

from ._best import make_detector
from ._crnn import CRNNDetector
from ._frame_classifier import FrameClassifierDetector
from ._gmm import GMMEventDetector
from ._lstm import MultiLabelLSTMDetector
from ._network import NetworkDetector
from ._seld import CRNNSELD
from .meta import EnsembleDetector, TunedDetectorCV

__all__ = [
    "CRNNSELD",
    "CRNNDetector",
    "EnsembleDetector",
    "FrameClassifierDetector",
    "GMMEventDetector",
    "MultiLabelLSTMDetector",
    "NetworkDetector",
    "TunedDetectorCV",
    "make_detector",
]
