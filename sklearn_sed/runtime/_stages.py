"""A fitted model as plain functions on arrays, each with the context that it needs.

Estimators and ONNX files both describe themselves in these terms, and run alike from there on.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._core import FrameScores, Label
from .._utils import Mapper, spelled
from ..exceptions import AudioError
from ._blocks import Reach
from ._buffer import Outputs
from ._content import ContentCheck
from ._steps import Steps
from ._windows import Windows

if TYPE_CHECKING:
    from ..features import Featurizer

# 44.1 kHz audio may stand in for 48 kHz: it only lacks the edge of the top band.
BANDWIDTH_SLACK = 0.9


class Downmix(NamedTuple):
    """An extractor's work on several channels, in two steps that need no `downmix_frames`.

    `energy` turns samples into ``(frames, channels, bands)``. `merge` takes the next of those
    frames and a ``(channels, rows, width)`` state, which has no rows at first. It returns the
    features and the new state.
    """

    energy: Callable[[np.ndarray], np.ndarray]
    merge: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
    width: int


class Extractor(NamedTuple):
    """From ``(channels, n)`` samples to ``(frames, bins, channels)`` features."""

    sample_rate: int
    n_channels: int | None  # None: any number
    averages_samples: bool
    bandwidth: float
    reach: Reach
    compute: Callable[[np.ndarray], np.ndarray]
    featurizer: Featurizer | None = None  # None in an ONNX file
    compute_some: Callable[[np.ndarray, slice], np.ndarray] | None = None  # a slice of the frames
    downmix_frames: int = 0  # of those before a frame in `reach`; mono audio doesn't need them
    downmix: Downmix | None = None


class Leveler(NamedTuple):
    """Subtracts the background level. It returns ``values``, and perhaps band ``levels``."""

    reach: Reach
    compute: Callable[[np.ndarray], Outputs]


class Deferred(NamedTuple):
    """The streams that are computed only where needed, and the stage that reads them.

    `Chain.run` ignores these streams, and also returns ``logits`` and where they are ``needed``.
    This `run` takes those logits, row numbers and these streams, and returns the final scores.
    """

    columns: Sequence[int]
    run: Callable[[np.ndarray, np.ndarray, list[np.ndarray]], np.ndarray]


class Chain(NamedTuple):
    """One detector with its featurizers.

    `run` takes each stream's values on the common clock, and ``(windows, frames)`` row numbers. It
    returns outputs with those two axes first. Without `windows`, it scores each frame from
    `context` rows on either side.

    With `steps`, `run` also takes a ``(windows, size)`` state. It returns the new ``state``, and
    ``values`` for each row after the first ``steps.context``.
    """

    extractors: Sequence[Extractor]
    levelers: Sequence[Leveler]
    run: Callable[..., Outputs]
    windows: Windows | None
    context: int
    frame_rate: float
    classes: tuple[Label, ...]
    band_edges: np.ndarray | None
    content_check: ContentCheck | None = None
    apply: Mapper = map  # may run the stages on several blocks at once
    steps: Steps | None = None
    deferred: Deferred | None = None


class EnsembleStages(NamedTuple):
    """Several models. `join` takes their scores, and where in each the wanted frames lie."""

    members: Sequence[Stages]
    join: Callable[[Sequence[FrameScores], Sequence[np.ndarray]], FrameScores]
    frame_rate: float
    classes: tuple[Label, ...]
    band_edges: np.ndarray | None


Stages = Chain | EnsembleStages


def check_bandwidth(name: str, sample_rate: int, bandwidth: float) -> None:
    """Refuse audio that lacks bands which the model needs."""
    if sample_rate / 2 < BANDWIDTH_SLACK * bandwidth:
        raise AudioError(
            f"{name} is sampled at {sample_rate} Hz, so it lacks the bands from "
            f"{sample_rate / 2:g} to {bandwidth:.0f} Hz, which the model needs. "
            f"To use such audio, fit again with {spelled('sample_rate')}={sample_rate}."
        )


def extractors_of(stages: Stages) -> list[Extractor]:
    if isinstance(stages, Chain):
        return list(stages.extractors)
    return [extractor for member in stages.members for extractor in extractors_of(member)]


def channels_of(stages: Stages) -> int | None:
    """Return the number of channels that a model needs; None if any will do."""
    return next((each.n_channels for each in extractors_of(stages) if each.n_channels), None)
