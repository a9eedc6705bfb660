"""The types that the displays share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, TypeAlias

import numpy as np
from matplotlib.axes import Axes

from .._core import Events, FrameScores, Recording
from .._utils import PathLike

AxesLike: TypeAlias = Axes | Sequence[Axes] | np.ndarray  # one to divide, or one for each panel
Colour: TypeAlias = tuple[float, float, float, float]


class AudioModel(Protocol):
    """A fitted model that takes audio, such as a pipeline."""

    def predict(self, X: list[PathLike | Recording]) -> Sequence[Events]: ...

    def predict_proba(self, X: list[PathLike | Recording]) -> Sequence[FrameScores]: ...
