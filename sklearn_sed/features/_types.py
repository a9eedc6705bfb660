"""Types that the featurizers share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeAlias, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike

from .._audio import Audio
from .._core import Recording
from .._utils import PathLike

# An item of a featurizer's X. Bare samples need the featurizer's `sample_rate`.
AudioLike: TypeAlias = PathLike | Recording | Audio | ArrayLike
RecordingsLike: TypeAlias = Iterable[AudioLike]
# A featurizer's computation in torch: from (channels, n) samples to (frames, bins, channels).
TorchFeatures: TypeAlias = Callable[[torch.Tensor], torch.Tensor]
ArrayT = TypeVar("ArrayT", np.ndarray, torch.Tensor)
