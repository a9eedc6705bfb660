"""Detectors: features in, events out."""

from ._crnn import CRNNDetector
from ._frame_classifier import FrameClassifierDetector
from ._gmm import GMMEventDetector
from ._lstm import MultiLabelLSTMDetector
from ._seld import CRNNSELD
from ._tuned import TunedDetectorCV

__all__ = [
    "CRNNSELD",
    "CRNNDetector",
    "FrameClassifierDetector",
    "GMMEventDetector",
    "MultiLabelLSTMDetector",
    "TunedDetectorCV",
]
