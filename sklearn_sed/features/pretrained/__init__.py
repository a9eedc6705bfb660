"""Featurizers that run a frozen, pretrained network."""

from ._base import Embedding
from ._choosing import join_pretrained
from ._finding import WeightsFinder, portable_name
from ._model import ModelEmbedding
from ._windows import ModelRecipe
from ._yamnet import YAMNetEmbedding, YAMNetRecipe

__all__ = [
    "Embedding",
    "ModelEmbedding",
    "ModelRecipe",
    "WeightsFinder",
    "YAMNetEmbedding",
    "YAMNetRecipe",
    "join_pretrained",
    "portable_name",
]
