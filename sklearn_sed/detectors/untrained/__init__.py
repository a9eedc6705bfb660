"""Detectors that train nothing: a published model's own classes, and likeness to examples."""

from ._neighbours import Neighbours
from ._templates import Template, Templates
from .pretrained import PretrainedDetector
from .similarity import SimilarityDetector

__all__ = ["Neighbours", "PretrainedDetector", "SimilarityDetector", "Template", "Templates"]
