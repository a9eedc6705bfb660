"""Featurizers: recordings in, :class:`~sklearn_sed.Features` out."""

from ._adaptive import AdaptiveBands
from ._bands import mel_corners as mel_corners
from ._base import Featurizer
from ._gcc import GCCPHAT, GCCRecipe as GCCRecipe
from ._intensity import IntensityRecipe as IntensityRecipe, IntensityVector
from ._level import Leveling as Leveling
from ._mel import MelBandEnergy, MelRecipe as MelRecipe
from ._mfcc import MFCCDelta, MFCCRecipe as MFCCRecipe
from ._recipe import (
    CustomRecipe as CustomRecipe,
    Recipe as Recipe,
    Symmetry as Symmetry,
    shared_symmetries as shared_symmetries,
)
from ._salsa import SALSALite, SALSARecipe as SALSARecipe
from .pretrained import YAMNetEmbedding, YAMNetRecipe as YAMNetRecipe

# The other names are for this library's own packages.
__all__ = [
    "GCCPHAT",
    "AdaptiveBands",
    "Featurizer",
    "IntensityVector",
    "MFCCDelta",
    "MelBandEnergy",
    "SALSALite",
    "YAMNetEmbedding",
]
