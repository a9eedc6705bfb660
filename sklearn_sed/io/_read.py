"""Reading annotation files."""

from __future__ import annotations

from collections.abc import Sequence

from .._core import Events, Label
from .._utils import PathLike, spelled
from ..exceptions import AnnotationError
from ._cells import is_number_row
from ._event_rows import has_header, no_table, without_titles
from ._grid import TextFile
from ._known import gather
from ._spelling import respell
from ._table import AnnotationTable, ReadOptions, TableEntry
from .formats import FORMATS


def read_events(
    path: PathLike,
    format: str | None = None,
    *,
    label_column: str | None = None,
    default_label: Label | None = None,
    classes: Sequence[Label] | None = None,
    distance_unit: str | None = None,
) -> Events:
    """Read what is known about one recording.

    Parameters
    ----------
    path : path
        A text file. Its extension doesn't matter.
    format : str, optional
        Needed only for Sonic Visualiser's files and DCASE's frame lists without a header. The
        others are known by their content; see :doc:`/annotations`.
    label_column : str, optional
        Which column or tier holds the label, where more than one could.
    default_label : str, optional
        The label of events that have none; otherwise they are an error.
    classes : list, optional
        Names for the class numbers of DCASE frame lists.
    distance_unit : {"m", "cm"}, optional
        The unit of the file's distances, where it doesn't say. Events have metres.

    Returns
    -------
    Events
    """
    options = ReadOptions(format, label_column, default_label, classes, distance_unit)
    entries = read_table(TextFile(path), options).entries
    if len(names := {entry.filename for entry in entries}) > 1:
        raise AnnotationError(f"{path} lists {len(names)} recordings. Use read_event_table.")
    return respell([gather(entries)], classes)[0]


def read_event_table(
    path: PathLike,
    format: str | None = None,
    *,
    label_column: str | None = None,
    default_label: Label | None = None,
    distance_unit: str | None = None,
) -> dict[str, Events]:
    """Read a table of many recordings. A row without times is a recording without events.

    Parameters
    ----------
    path, format, label_column, default_label, distance_unit
        As in :func:`read_events`.

    Returns
    -------
    dict of Events
        By file name as the table spells it, in order of first mention.
    """
    source = TextFile(path)
    table = read_table(
        source, ReadOptions(format, label_column, default_label, None, distance_unit)
    )
    if source.is_empty:
        raise AnnotationError(f"{path} is empty. A table without events still has its header.")
    if table.entries and not table.names_files:
        raise AnnotationError(
            f"{path} has no filename column. For the events of one recording, use read_events."
        )
    found = by_filename(table.entries)
    return dict(zip(found, respell(list(found.values())), strict=True))


def detect_format(path: PathLike) -> str | None:
    """Return the format that a file's content shows, if any."""
    return _recognized(TextFile(path), None)


def read_table(source: TextFile, options: ReadOptions) -> AnnotationTable:
    """Read a file of any format, keeping each row's other cells."""
    if source.is_empty:
        return AnnotationTable([])
    if format := _recognized(source, options.format) or options.format:
        return FORMATS[format].code.read(source, options)
    if body := [row for row in without_titles(source.opening())[:1] if is_number_row(row)]:
        frames = [name for name, format in FORMATS.items() if format.numbers_classes]
        raise AnnotationError(
            f"{source.path}, row {body[0].number}: rows of bare numbers are ambiguous. For DCASE "
            f"frame lists, set {spelled('format')} to one of {frames}."
        )
    raise no_table(source)


def by_filename(entries: list[TableEntry], only_marked: bool = False) -> dict[str, Events]:
    table: dict[str, list[TableEntry]] = {}
    for entry in entries:
        table.setdefault(entry.filename or "", []).append(entry)
    return {name: gather(rows, only_marked) for name, rows in table.items()}


def _recognized(source: TextFile, wanted: str | None) -> str | None:
    """Detect the format from the content. That overrides `wanted`, as a folder may mix formats."""
    names = [name for name, format in FORMATS.items() if format.by_content]
    if wanted is not None and has_header(source, "verdictid"):  # `wanted` is for the other labels
        wanted = None
    if wanted is not None and FORMATS[wanted].numbers_classes:
        names = [name for name in names if FORMATS[name].numbers_classes]
    elif wanted is not None and wanted not in names:
        return None
    elif wanted is not None and FORMATS[wanted].module != "plain":  # plain fits any header
        module = FORMATS[wanted].code
        if getattr(module, "accepts", module.recognizes)(source):
            return wanted
    return next((name for name in names if FORMATS[name].code.recognizes(source)), None)
