"""Featurizers: recordings in, :class:`~sklearn_sed.Features` out."""

from ._gcc import GCCPHAT
from ._intensity import IntensityVector
from ._mel import MelBandEnergy
from ._mfcc import MFCCDelta
from ._salsa import SALSALite

__all__ = ["GCCPHAT", "IntensityVector", "MFCCDelta", "MelBandEnergy", "SALSALite"]
