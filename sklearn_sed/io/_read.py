"""Reading annotation files."""

from __future__ import annotations

from collections.abc import Sequence

from .._core import Events, Label
from .._utils import PathLike, check_choice
from ..exceptions import AnnotationError
from ._columns import Columns
from ._dcase import DCASE_FORMATS, read_frames
from ._event_rows import Entry, gather, read_entries
from ._grid import Row

ROW_FORMATS = ("csv", "tsv", "desed", "raven", "audacity", "tut", "sonic_visualiser")
FORMATS = (*ROW_FORMATS, "dcase_2019", *DCASE_FORMATS)


def read_events(
    path: PathLike,
    format: str | None = None,
    *,
    label_column: str | None = None,
    default_label: Label | None = None,
    classes: Sequence[Label] | None = None,
) -> Events:
    """Read the events of one recording.

    Parameters
    ----------
    path : path
        A UTF-8 text file. Its extension doesn't matter.
    format : str, optional
        Needed only for ``"sonic_visualiser"``, ``"dcase_polar"`` and ``"dcase_cartesian"``.
        Raven, Audacity, TUT, DESED, DCASE 2019 and plain tables are known by their content.
    label_column : str, optional
        Which column holds the label, where more than one could.
    default_label : str, optional
        The label of events that have none; otherwise they are an error.
    classes : list, optional
        Names for the class numbers of DCASE frame lists.

    Returns
    -------
    Events
    """
    entries, _ = read_annotation(path, format, label_column, default_label, classes)
    if len(names := {entry.filename for entry in entries}) > 1:
        raise AnnotationError(f"{path} lists {len(names)} recordings. Use read_event_table.")
    return gather(entries)


def read_event_table(
    path: PathLike,
    format: str | None = None,
    *,
    label_column: str | None = None,
    default_label: Label | None = None,
) -> dict[str, Events]:
    """Read a table of many recordings. A row without times is a recording without events.

    Parameters
    ----------
    path, format, label_column, default_label
        As in :func:`read_events`.

    Returns
    -------
    dict of Events
        By file name as the table spells it, in order of first mention.
    """
    entries, columns = read_annotation(path, format, label_column, default_label, None)
    if not columns.roles and not entries:
        raise AnnotationError(f"{path} is empty. A table without events still has its header.")
    if entries and "filename" not in columns.roles:
        raise AnnotationError(
            f"{path} has no filename column. For the events of one recording, use read_events."
        )
    return by_filename(entries)


def read_annotation(
    path: PathLike,
    format: str | None = None,
    label_column: str | None = None,
    default_label: Label | None = None,
    classes: Sequence[Label] | None = None,
) -> tuple[list[Entry], Columns]:
    """Read a file of either kind, keeping each row's other cells."""
    check_choice(format, "format", [None, *FORMATS])
    if format in DCASE_FORMATS:
        events = read_frames(path, str(format), classes)
        return [Entry(Row(0, []), None, event) for event in events], Columns({})
    return read_entries(path, format, label_column, default_label)


def by_filename(entries: list[Entry]) -> dict[str, Events]:
    table: dict[str, list[Entry]] = {}
    for entry in entries:
        table.setdefault(entry.filename or "", []).append(entry)
    return {name: gather(own) for name, own in table.items()}
