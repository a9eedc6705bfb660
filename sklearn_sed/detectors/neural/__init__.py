"""The detectors that train torch networks."""

from .crnn import CRNNDetector
from .lstm import MultiLabelLSTMDetector
from .network import NetworkDetector
from .seld import CRNNSELD

__all__ = ["CRNNSELD", "CRNNDetector", "MultiLabelLSTMDetector", "NetworkDetector"]
