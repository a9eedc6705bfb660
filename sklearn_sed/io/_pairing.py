"""Giving each recording its annotation, from one table or from files of its own."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._core import Events
from .._utils import find_files
from ..exceptions import AnnotationError
from ._columns import Columns
from ._event_rows import Entry, gather
from ._grid import NoTableError
from ._names import NameIndex, same_file
from ._read import read_annotation

ANNOTATION_SUFFIXES = frozenset([".txt", ".csv", ".tsv", ".ann", ".lab"])


@dataclass
class Annotation:
    """The rows that one file has about one recording."""

    path: Path
    columns: Columns
    entries: list[Entry] = field(default_factory=list)

    @property
    def events(self) -> Events:
        return gather(self.entries)


def pair_annotations(names: list[str], source: Path, **options: Any) -> dict[int, Annotation]:
    """Return annotations by position in `names`, from a file or all those below a folder."""
    index = NameIndex(names)
    found: dict[int, Annotation] = {}
    is_folder = source.is_dir()
    for path in find_files(source, ANNOTATION_SUFFIXES) if is_folder else [source]:
        owner = index.find_owner(path.relative_to(source).as_posix() if is_folder else path.name)
        if owner is None and not is_folder and len(names) == 1:
            owner = 0
        is_stray = is_folder and owner is None
        try:
            entries, columns = read_annotation(path, **options)
        except NoTableError:
            if is_stray:
                continue  # a README, a recorder's log
            raise
        if is_stray and not columns.header and not any(entry.event for entry in entries):
            continue  # a list of files
        if "filename" in columns.roles and (entries or owner is None):
            own = _split_table(path, columns, entries, index, owner)
        elif owner is not None:
            own = {owner: Annotation(path, columns, entries)}
        else:
            raise AnnotationError(
                f"{path} has no filename column, and no recording has its name. Name it after "
                "its recording, add that column, or move it away."
            )
        for position, annotation in own.items():
            if position in found:
                raise AnnotationError(
                    f"{names[position]} is annotated in both {found[position].path} and {path}. "
                    "Keep one, or name the file or folder to use as annotations."
                )
            found[position] = annotation
    return found


def _split_table(
    path: Path, columns: Columns, entries: list[Entry], index: NameIndex, owner: int | None
) -> dict[int, Annotation]:
    positions: dict[str, int] = {}
    own: dict[int, Annotation] = {}
    for entry in entries:
        name, where = entry.filename or "", f"{path}, row {entry.row.number}"
        if name not in positions:
            # A recording's own file may name it by the path that it had on another computer.
            is_own = owner is not None and same_file(Path(index.names[owner]).name, name)
            is_own &= not positions
            position = owner if is_own else index.find(name, where)
            if position is None:
                raise AnnotationError(
                    f"{where}: there is no recording {name!r}. Add the file, or remove its rows."
                )
            if position in own and not same_file(own[position].entries[0].filename or "", name):
                raise AnnotationError(
                    f"{where}: {name!r} and {own[position].entries[0].filename!r} are two "
                    f"recordings, but there is only {index.names[position]}."
                )
            positions[name] = position
        own.setdefault(positions[name], Annotation(path, columns)).entries.append(entry)
    return own
