"""Featurizers that run a frozen, pretrained network."""

from ._base import Embedding, ModelSource
from ._choosing import join_pretrained, window_embedding
from ._class_scores import ClassScores
from ._finding import WeightsFinder, portable_name
from ._model import ModelEmbedding
from ._weights import checksum, download_folder, model_path
from ._windows import ModelRecipe
from ._yamnet import YAMNetEmbedding, YAMNetRecipe

__all__ = [
    "ClassScores",
    "Embedding",
    "ModelEmbedding",
    "ModelRecipe",
    "ModelSource",
    "WeightsFinder",
    "YAMNetEmbedding",
    "YAMNetRecipe",
    "checksum",
    "download_folder",
    "join_pretrained",
    "model_path",
    "portable_name",
    "window_embedding",
]
