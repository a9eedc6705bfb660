from . import (
    datasets as datasets,
    exceptions as exceptions,
    features as features,
    geometry as geometry,
    io as io,
    metrics as metrics,
    nn as nn,
    plot as plot,
    review as review,
    runtime as runtime,
    survey as survey,
)
from ._audio import split_channels as split_channels
from ._core import (
    Event as Event,
    Events as Events,
    Features as Features,
    FrameScores as FrameScores,
    Recording as Recording,
)
from ._version import __version__ as __version__
from .detectors import (
    CRNNSELD as CRNNSELD,
    ArrayLocalizer as ArrayLocalizer,
    CRNNDetector as CRNNDetector,
    EnsembleDetector as EnsembleDetector,
    FrameClassifierDetector as FrameClassifierDetector,
    GMMEventDetector as GMMEventDetector,
    MultiLabelLSTMDetector as MultiLabelLSTMDetector,
    NetworkDetector as NetworkDetector,
    PretrainedDetector as PretrainedDetector,
    SimilarityDetector as SimilarityDetector,
    TunedDetectorCV as TunedDetectorCV,
    make_detector as make_detector,
)
from .features import (
    GCCPHAT as GCCPHAT,
    AdaptiveBands as AdaptiveBands,
    IntensityVector as IntensityVector,
    MelBandEnergy as MelBandEnergy,
    MFCCDelta as MFCCDelta,
    ModelEmbedding as ModelEmbedding,
    SALSALite as SALSALite,
    SpatialCovariance as SpatialCovariance,
    YAMNetEmbedding as YAMNetEmbedding,
    make_union as make_union,
)
from .nn import Augmentation as Augmentation
