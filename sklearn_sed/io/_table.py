"""What passes between a format and the rest: rows as entries, and the caller's options."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._core import Event, Events, Label
from .._utils import check_choice, spelled
from ..exceptions import InputError
from ._grid import Row
from ._header import find_column
from .formats import FORMATS

Span = tuple[Any, ...]
Rows = list[list[Any]]
ByName = Mapping[Any, Events]  # the name is None in the file of one recording
ExtraColumns = Mapping[str, Callable[[Any, Event], Any]]
UNKNOWN_TOP = 22_050.0  # Hz; the top of a box whose band isn't known


@dataclass(frozen=True)
class Entry:
    """What one row says. With nothing but a file name, it only lists its recording."""

    row: Row
    filename: str | None
    event: Event | None = None
    reviewed: tuple[Span, ...] | None = None
    tags: tuple[Label, ...] = ()
    absent: Span | None = None  # a class is ruled out here; says nothing about elsewhere
    unsure: Span | None = None  # a class may or may not be here
    full_path: str | None = None  # where the recording lay when it was labelled


@dataclass(frozen=True)
class Table:
    """The entries of one file."""

    entries: list[Entry]
    header: list[str] = field(default_factory=list)
    names_files: bool = False
    is_timed: bool = True
    unused: tuple[int, ...] = ()  # the columns that the reader had no use for


@dataclass(frozen=True)
class Reading:
    """The options of :func:`~sklearn_sed.io.read_events`."""

    format: str | None = None
    label_column: str | None = None
    default_label: Label | None = None
    classes: Sequence[Label] | None = None
    distance_unit: str | None = None
    needs_label_column: bool = True  # False if `label_column` was meant for other files

    def __post_init__(self) -> None:
        check_choice(self.format, spelled("format"), [None, *FORMATS])
        check_choice(self.distance_unit, spelled("distance_unit"), [None, "m", "cm"])

    def chosen(self, names: Sequence[str], kind: str = "column") -> int | None:
        """Return which of some columns or tiers `label_column` names."""
        if self.label_column is None:
            return None
        position = find_column(names, self.label_column)
        if position is None and self.needs_label_column:
            raise InputError(f"there is no {kind} {self.label_column!r} among {names!r:.400}.")
        return position


@dataclass(frozen=True)
class Writing:
    """The options of the two writing functions."""

    path: str
    classes: Sequence[Label] | None = None
    max_frequency: float = UNKNOWN_TOP
    durations: Mapping[Any, float] | None = None
    columns: ExtraColumns = field(default_factory=dict)

    def extra_cells(self, name: Any, event: Event) -> list[Any]:
        return [cell(name, event) for cell in self.columns.values()]
