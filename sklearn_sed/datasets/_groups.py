"""Which recordings belong together, and so must stay in one fold."""

from __future__ import annotations

import os
import re
from pathlib import PurePosixPath
from typing import Any

from ..exceptions import AnnotationError, InputError
from ..io._columns import matching
from ..io._grid import read_rows
from ..io._names import NameIndex
from ..io._pairing import Annotation


def find_groups(groups: Any, names: list[str], annotations: dict[int, Annotation]) -> list[str]:
    """Return each recording's group; `names` are paths within the audio folder."""
    if groups is None:
        return names
    if not isinstance(groups, str | os.PathLike | re.Pattern):
        raise InputError(
            f"groups must be 'subfolder', a column's name, a pattern or a file, got {groups!r:.60}."
        )
    if groups == "subfolder":
        found = [name.partition("/")[0] if "/" in name else "" for name in names]
    elif isinstance(groups, re.Pattern):
        found = _from_pattern(groups, names)
    elif isinstance(groups, str) and any(
        a.columns.named(groups) is not None for a in annotations.values()
    ):
        found = [_from_column(groups, n, annotations.get(i)) for i, n in enumerate(names)]
    elif isinstance(groups, os.PathLike) or os.path.isfile(groups):
        found = _from_file(groups, names)
    elif re.search(r"[()\[\\^$*+]", groups):
        found = _from_pattern(groups, names)
    else:
        raise InputError(
            f"groups={groups!r} is not 'subfolder', a column of the annotations, a file, or a "
            "pattern such as '^(.+?)_'."
        )
    for name, group in zip(names, found, strict=True):
        if not group:
            raise InputError(f"groups={groups!r} gives {name} no group. Every recording needs one.")
    return found


def _from_pattern(pattern: Any, names: list[str]) -> list[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"groups={pattern!r} is not a valid pattern: {error}.") from None
    matches = [compiled.search(PurePosixPath(n).name) or compiled.search(n) for n in names]
    return [match[min(1, compiled.groups)] if match else "" for match in matches]


def _from_column(column: str, name: str, annotation: Annotation | None) -> str:
    if annotation is None:
        return ""
    position = annotation.columns.named(column)
    values = sorted({entry.row.get(position) for entry in annotation.entries} - {""})
    if len(values) > 1:
        raise AnnotationError(f"{annotation.path}: {name} has more than one {column}: {values}.")
    return values[0] if values else ""


def _from_file(path: Any, names: list[str]) -> list[str]:
    """Read a table of two columns: filename, and the group."""
    rows = read_rows(
        path, lambda rows: any(len(r.cells) > 1 and matching(r, "filename") for r in rows)
    )
    header = next((row for row in rows if len(row.cells) > 1 and matching(row, "filename")), None)
    if header is None or len(header.cells) != 2:
        raise AnnotationError(f"{path} needs two columns: filename, and the group.")
    column, index, found = matching(header, "filename")[0], NameIndex(names), [""] * len(names)
    for row in rows[rows.index(header) + 1 :]:
        where, group = f"{path}, row {row.number}", row.get(1 - column)
        if len(row.cells) > 2:
            raise AnnotationError(f"{where}: {len(row.cells)} cells where 2 are expected.")
        if (position := index.find(row.get(column), where)) is not None:
            if found[position] not in ("", group):
                raise AnnotationError(f"{where}: {names[position]} already has another group.")
            found[position] = group
    return found
