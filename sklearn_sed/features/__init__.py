"""Featurizers: recordings in, :class:`~sklearn_sed.Features` out."""

from ._adaptive import AdaptiveBands
from ._bands import mel_corners as mel_corners
from ._base import Featurizer
from ._carried import (
    carried_downmix as carried_downmix,
    with_carried_downmix as with_carried_downmix,
)
from ._cores import torch_map as torch_map
from ._covariance import CovarianceRecipe as CovarianceRecipe, SpatialCovariance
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
from ._types import RecordingsLike as RecordingsLike
from ._union import FeaturizerUnion, make_union
from .pretrained import (
    ClassScores as ClassScores,
    Embedding as Embedding,
    ModelEmbedding,
    ModelRecipe as ModelRecipe,
    ModelSource as ModelSource,
    WeightsFinder as WeightsFinder,
    YAMNetEmbedding,
    YAMNetRecipe as YAMNetRecipe,
    checksum as checksum,
    download_folder as download_folder,
    join_pretrained as join_pretrained,
    model_path as model_path,
    portable_name as portable_name,
    window_embedding as window_embedding,
)

# The other names are for this library's own packages.
__all__ = [
    "GCCPHAT",
    "AdaptiveBands",
    "Featurizer",
    "FeaturizerUnion",
    "IntensityVector",
    "MFCCDelta",
    "MelBandEnergy",
    "ModelEmbedding",
    "SALSALite",
    "SpatialCovariance",
    "YAMNetEmbedding",
    "make_union",
]
