"""Featurizers: recordings in, :class:`~sklearn_sed.Features` out."""

from ._adaptive import AdaptiveBands
from ._bands import mel_corners as mel_corners
from ._base import Featurizer
from ._cores import torch_map as torch_map
from ._gcc import GCCPHAT, GCCRecipe as GCCRecipe
from ._intensity import IntensityRecipe as IntensityRecipe, IntensityVector
from ._level import Leveling as Leveling
from ._mel import MelBandEnergy, MelRecipe as MelRecipe
from ._mfcc import MFCCDelta, MFCCRecipe as MFCCRecipe
from ._recipe import (
    AudioRecipe as AudioRecipe,
    CustomRecipe as CustomRecipe,
    Recipe as Recipe,
    Symmetry as Symmetry,
    shared_symmetries as shared_symmetries,
)
from ._salsa import SALSALite, SALSARecipe as SALSARecipe
from .pretrained import (
    Embedding as Embedding,
    ModelEmbedding,
    ModelRecipe as ModelRecipe,
    WeightsFinder as WeightsFinder,
    YAMNetEmbedding,
    YAMNetRecipe as YAMNetRecipe,
    join_pretrained as join_pretrained,
    portable_name as portable_name,
)

# The other names are for this library's own packages.
__all__ = [
    "GCCPHAT",
    "AdaptiveBands",
    "Featurizer",
    "IntensityVector",
    "MFCCDelta",
    "MelBandEnergy",
    "ModelEmbedding",
    "SALSALite",
    "YAMNetEmbedding",
]
