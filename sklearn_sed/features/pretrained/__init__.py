"""Featurizers that run a frozen, pretrained network."""

from ._base import Embedding, EmbeddingRecipe
from ._yamnet import YAMNetEmbedding, YAMNetRecipe

__all__ = ["Embedding", "EmbeddingRecipe", "YAMNetEmbedding", "YAMNetRecipe"]
