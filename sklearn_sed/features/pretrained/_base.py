"""What the embedding featurizers share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike

from ..._utils import PathLike
from .._base import Featurizer
from .._recipe import AudioRecipe, Symmetry

# A user's model takes an array of windows, or a tensor if it is a torch module.
ModelFunction: TypeAlias = Callable[..., ArrayLike | torch.Tensor]
ModelSource: TypeAlias = PathLike | ModelFunction
# How the level of a model's input is set: by each window's median or peak, not at all, or (in
# models that version 0.2 saved) by the running background.
Scaling = Literal["median", "peak", "none", "background"]


@dataclass(frozen=True, kw_only=True)
class EmbeddingRecipe(AudioRecipe):
    """The settings of a pretrained network's embedding, which merges all channels."""

    pretrained: ClassVar[bool] = True
    spatial: ClassVar[bool] = False
    name: str  # of the weights, for messages; never a path
    sha256: str | None  # of the weights; None for a user's callable
    scaling: Scaling
    downmix: str = "weighted"  # or "mean", which lets a hissing channel count in full

    def can_swap(self, symmetry: Symmetry) -> bool:
        return self.channel is None


class Embedding(Featurizer):
    """A featurizer whose weights lie outside the estimator, and are loaded once in each process."""

    source_parameter: ClassVar[str]  # the parameter that says where the weights are
    recipe_: EmbeddingRecipe
    _selects_channel = True

    @property
    def source(self) -> ModelSource | None:
        return getattr(self, self.source_parameter)

    def _frames(self, samples: np.ndarray) -> np.ndarray:
        return np.asarray(self.compute(samples, self.sample_rate_))

    def _cache_key(self) -> str | None:
        return repr(self.recipe_) if self.recipe_.sha256 else super()._cache_key()
