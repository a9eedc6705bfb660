"""The types of the metrics' arguments."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeAlias, TypeVar

from .._core import EventsLike, FrameScores

Item = TypeVar("Item")
# One item for each recording: in order, or by file name.
PerRecording: TypeAlias = Mapping[str, Item] | Iterable[Item]
EventLists: TypeAlias = PerRecording[EventsLike]
ScoreLists: TypeAlias = PerRecording[FrameScores]
# Seconds for each recording, or one length for all.
Durations: TypeAlias = PerRecording[float] | float
