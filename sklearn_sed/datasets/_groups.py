"""Assigning recordings to groups, which cross-validation keeps within one fold."""

from __future__ import annotations

import os
import re
from pathlib import PurePosixPath
from typing import TypeAlias

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from .._utils import PathLike, spelled
from ..exceptions import AnnotationError, InputError
from ..io import Annotation, NameIndex, matching, name_key, read_rows

GroupsLike: TypeAlias = PathLike | re.Pattern[str]


def find_groups(
    groups: GroupsLike | None, names: list[str], annotations: list[list[Annotation]]
) -> list[str]:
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
        a.column(groups) is not None for files in annotations for a in files
    ):
        found = [_from_column(groups, n, annotations[i]) for i, n in enumerate(names)]
    elif isinstance(groups, os.PathLike) or os.path.isfile(groups):
        found = _from_file(groups, names)
    elif re.search(r"[()\[\\^$*+]", groups):
        found = _from_pattern(groups, names)
    else:
        raise InputError(
            f"{spelled('groups')} {groups!r} is not 'subfolder', a column of the annotations, "
            "a file, or a pattern such as '^(.+?)_'."
        )
    for name, group in zip(names, found, strict=True):
        if not group:
            raise InputError(
                f"{spelled('groups')} {groups!r} gives {name} no group. Each needs one."
            )
    first: dict[str, str] = {}
    return [first.setdefault(_key(group), group) for group in found]


def join_groups(groups: list[str], copies: list[list[int]]) -> list[str]:
    """Merge groups that hold copies of one recording, under the first group's name."""
    number = {group: index for index, group in enumerate(dict.fromkeys(groups))}
    links = [(number[groups[same[0]]], number[groups[i]]) for same in copies for i in same]
    if not links:
        return groups
    graph = coo_matrix((np.ones(len(links)), np.transpose(links)), (len(number), len(number)))
    component = connected_components(graph, directed=False)[1]
    first: dict[int, str] = {}
    return [first.setdefault(component[number[group]], group) for group in groups]


def _key(group: str) -> str:
    """Normalize a group's name, so that Site 1, site1 and SITE 1 are equal."""
    return name_key(group).replace(" ", "")


def _from_pattern(pattern: str | re.Pattern[str], names: list[str]) -> list[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"{spelled('groups')} {pattern!r} is no valid pattern: {error}.") from None
    matches = [compiled.search(PurePosixPath(n).name) or compiled.search(n) for n in names]
    return [match[min(1, compiled.groups)] if match else "" for match in matches]


def _from_column(column: str, name: str, annotations: list[Annotation]) -> str:
    cells = [cell for annotation in annotations for cell in annotation.column(column) or []]
    values = sorted({_key(cell): cell for cell in reversed(cells) if cell}.values())
    if len(values) > 1:
        raise AnnotationError(
            f"{annotations[0].path}: {name} has more than one {column}: {values}."
        )
    return values[0] if values else ""


def _from_file(path: PathLike, names: list[str]) -> list[str]:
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
            if _key(found[position]) not in ("", _key(group)):
                raise AnnotationError(f"{where}: {names[position]} already has another group.")
            found[position] = group
    return found
