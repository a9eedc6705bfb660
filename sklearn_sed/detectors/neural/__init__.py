"""The detectors that train torch networks."""

from ._latency import refuse_pretrained as refuse_pretrained
from .crnn import CRNNDetector
from .lstm import MultiLabelLSTMDetector
from .network import NetworkDetector
from .seld import CRNNSELD

__all__ = ["CRNNSELD", "CRNNDetector", "MultiLabelLSTMDetector", "NetworkDetector"]
