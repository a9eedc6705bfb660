"""The formats' common interface: parsed tables, and the options for reading and writing."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias, TypedDict

from .._core import Event, Events, Label, Span
from .._utils import check_choice, spelled
from ..exceptions import InputError
from ._grid import Row
from ._header import find_column
from ._verdicts import Verdict
from .formats import FORMATS

Cell: TypeAlias = object  # written as text; None is an empty cell
Rows: TypeAlias = list[list[Cell]]
EventsByName: TypeAlias = Mapping[str | None, Events]  # None in the file of a single recording
ExtraColumns: TypeAlias = Mapping[str, Callable[[str, Event], Cell]]
UNKNOWN_TOP = 22_050.0  # Hz; the top of a box whose band isn't known


@dataclass(frozen=True)
class TableEntry:
    """One parsed row. If it has only a file name, it lists a recording without events."""

    row: Row
    filename: str | None
    event: Event | None = None
    reviewed: tuple[Span, ...] | None = None
    tags: tuple[Label, ...] = ()
    absent: Span | None = None  # a negative: the class is absent in this span
    unsure: Span | None = None  # the class is unknown in this span
    full_path: str | None = None  # the recording's path when it was labelled
    verdict: Verdict | None = None  # in a verdict file, what the entry follows from


@dataclass(frozen=True)
class AnnotationTable:
    """The entries of one file."""

    entries: list[TableEntry]
    header: list[str] = field(default_factory=list)
    names_files: bool = False
    is_timed: bool = True
    has_verdicts: bool = False
    unused: tuple[int, ...] = ()  # the columns that the reader ignored


class ReadArguments(TypedDict, total=False):
    """The fields of :class:`ReadOptions`, as keyword arguments."""

    format: str | None
    label_column: str | None
    default_label: Label | None
    classes: Sequence[Label] | None
    distance_unit: str | None
    needs_label_column: bool


@dataclass(frozen=True)
class ReadOptions:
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
class WriteOptions:
    """The options of the two writing functions."""

    path: str
    classes: Sequence[Label] | None = None
    max_frequency: float = UNKNOWN_TOP
    durations: Mapping[str | None, float] | None = None
    columns: ExtraColumns = field(default_factory=dict)
    fields: tuple[str, ...] = ()

    def extra_cells(self, name: str | None, event: Event) -> list[Cell]:
        return [cell(name or "", event) for cell in self.columns.values()]
