"""The types that users may pass as X and y."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, TypeAlias

import numpy as np

from ._event import Event, Label
from ._frames import Features


class DataFrameLike(Protocol):
    """A pandas DataFrame, described so that pandas need not be imported."""

    @property
    def columns(self) -> Iterable[str]: ...


# One event: an Event, a row (onset, offset, label[, azimuth[, elevation]]), or its fields by name.
EventLike: TypeAlias = Event | Sequence[float | Label | None] | np.ndarray | Mapping[str, object]
# One item of y: the events of a recording, or None if nothing is known about it.
EventsLike: TypeAlias = Iterable[EventLike] | DataFrameLike | None
# y: one item for each recording.
TargetsLike: TypeAlias = Iterable[EventsLike]
# A detector's X: for each recording its Features, or a row of them from a FeatureUnion.
FeaturesLike: TypeAlias = Iterable[Features | Sequence[Features] | np.ndarray]
