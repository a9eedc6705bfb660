"""A table of recordings' lengths, such as DESED's ``validation_durations.tsv``."""

from __future__ import annotations

from .._utils import PathLike, check_number
from ..exceptions import AnnotationError, InputError
from ._cells import check_one_decimal_mark, to_seconds, unescape
from ._grid import Row, at_row, read_rows
from ._header import NAMES, find_header, matching, scale_of


def read_durations(path: PathLike) -> dict[str, float]:
    """Read a table with the columns ``filename`` and ``duration``.

    Parameters
    ----------
    path : path

    Returns
    -------
    dict of seconds by file name
        For the ``durations`` of :func:`~sklearn_sed.metrics.psds` and other metrics.
    """
    rows = read_rows(path, lambda rows: _find_header(rows) is not None)
    if (start := _find_header(rows)) is None or start + 1 == len(rows):
        raise AnnotationError(
            f"{path} needs the header filename and duration, and a row for each recording."
        )
    header, body = rows[start], rows[start + 1 :]
    names, lengths = (matching(header, role)[0] for role in ("filename", "duration"))
    check_one_decimal_mark(path, [(row, row.get(lengths)) for row in body])
    with at_row(path, header):
        unit = scale_of(header.cells[lengths], "duration")
    durations: dict[str, float] = {}
    for row in body:
        with at_row(path, row):
            if len(row.cells) > len(header.cells) or not row.get(names):
                raise InputError(f"expected a file name and its duration, got {row.cells!r:.200}.")
            name = unescape(row.get(names))
            seconds = check_number(to_seconds(row.get(lengths), "duration", unit), "duration")
            if durations.setdefault(name, seconds) != seconds:
                raise InputError(f"an earlier row gives {name} another duration.")
    return durations


def _find_header(rows: list[Row]) -> int | None:
    return find_header(rows, NAMES["filename"], NAMES["duration"])
