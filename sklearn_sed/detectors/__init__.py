"""Detectors: features in, events out."""

from ._best import make_detector
from ._frame_classifier import FrameClassifierDetector
from ._gmm import GMMEventDetector
from ._pruning import (
    PruningPipeline as PruningPipeline,
    pruned as pruned,
    with_shortcuts as with_shortcuts,
)
from .meta import ArrayLocalizer, EnsembleDetector, TunedDetectorCV
from .neural import CRNNSELD, CRNNDetector, MultiLabelLSTMDetector, NetworkDetector
from .untrained import (
    Neighbours as Neighbours,
    PretrainedDetector,
    SimilarityDetector,
    Template as Template,
    Templates as Templates,
)

__all__ = [
    "CRNNSELD",
    "ArrayLocalizer",
    "CRNNDetector",
    "EnsembleDetector",
    "FrameClassifierDetector",
    "GMMEventDetector",
    "MultiLabelLSTMDetector",
    "NetworkDetector",
    "PretrainedDetector",
    "SimilarityDetector",
    "TunedDetectorCV",
    "make_detector",
]
