"""Giving each recording its annotation, from one table or from files of its own."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._core import Events
from .._utils import find_files, spelled
from ..exceptions import AnnotationError
from ._grid import NoTableError, Source
from ._header import find_column, key
from ._known import gather
from ._names import NameIndex, base_name, recording_name, same_file
from ._read import by_filename, read_table
from ._strays import is_about_other_things, is_log, mentions
from ._table import Entry, Reading, Table
from .formats import ANNOTATION_SUFFIXES

_NO_FILES = ("id", "eventid", "channel", "annotator", "tier", "type", "note", "notes", "comment")


@dataclass
class Annotation:
    """The rows that one file has about one recording."""

    path: Path
    table: Table
    entries: list[Entry] = field(default_factory=list)

    @property
    def events(self) -> Events:
        return gather(self.entries)

    @property
    def marked(self) -> Events:
        """The same, if nothing is known beyond what the rows say."""
        return gather(self.entries, only_marked=True)

    def column(self, name: str) -> list[str] | None:
        """Return the recording's cells in a column, or None if there is no such column."""
        position = find_column(self.table.header, name)
        return None if position is None else [entry.row.get(position) for entry in self.entries]


def pair_annotations(names: list[str], source: Path, **options: Any) -> dict[int, Annotation]:
    """Return annotations by position in `names`, from a file or all those below a folder."""
    index, reading = NameIndex(names), Reading(**options)
    if source.is_dir():
        return _pair_folder(index, source, reading)
    table, owner = read_table(Source(source), reading), index.find_owner(source.name)
    if owner is None and len(names) == 1 and not (table.names_files and table.entries):
        owner = 0
    return _split(source, table, index, owner)


def read_annotations(source: Path, **options: Any) -> dict[str, Events]:
    """Return events by recording, from a file or a folder, where there is no audio to go by."""
    found: dict[str, Events] = {}
    tags: dict[str, Events] = {}
    is_folder, reading = source.is_dir(), Reading(**options)
    for path in find_files(source, ANNOTATION_SUFFIXES) if is_folder else [source]:
        try:
            table = read_table(Source(path), reading)
        except NoTableError:
            if not is_folder:
                raise
            continue
        own = by_filename(table.entries)
        if not table.names_files or (is_folder and not own):
            if not is_folder:
                _check_one_recording(path, table)
            name = path.relative_to(source).as_posix() if is_folder else path.name
            own = {recording_name(name): own.get("", Events())}
        if table.is_timed and (repeated := found.keys() & own.keys()):
            raise AnnotationError(f"{path} and another file both annotate {min(repeated)}.")
        (found if table.is_timed else tags).update(own)
    return found or tags


def _pair_folder(index: NameIndex, folder: Path, reading: Reading) -> dict[int, Annotation]:
    """Pair the files of a folder that may also hold logs, notes and tables of other things."""
    read: list[tuple[Table, dict[int, Annotation]]] = []
    faults: list[tuple[AnnotationError, set[int]]] = []  # and the recordings that they concern
    logs: list[tuple[Path, Table]] = []
    for path in find_files(folder, ANNOTATION_SUFFIXES):
        owner = index.find_owner(path.relative_to(folder).as_posix())
        source = Source(path)
        try:
            table = read_table(source, reading)
        except NoTableError as error:
            if owner is not None and path.suffix.lower() != ".json":  # a recorder's sidecar
                faults.append((error, {owner}))
            elif mentions(source, index):
                faults.append((error, set()))
            continue
        except AnnotationError as error:
            if owner is not None:
                raise
            concerned = mentions(source, index)
            faults.append((error, set() if concerned and is_log(source) else concerned))
            continue
        if owner is None and is_about_other_things(table, index):
            continue
        if owner is None and is_log(source):
            logs.append((path, table))
        else:
            read.append((table, _split(path, table, index, owner)))

    # With nothing else there, what looks like a log is labels with times in mm:ss.
    read = read or [(table, _split(path, table, index, None)) for path, table in logs]
    found = _once([own for table, own in read if table.is_timed], index)
    # Beside timed labels, a table of files and species is only their summary.
    untimed = [own for table, own in read if not table.is_timed]
    found |= _once([{i: a for i, a in own.items() if i not in found} for own in untimed], index)
    for fault, concerned in faults:
        if not found or not concerned <= found.keys():
            raise fault
    return found


def _once(files: list[dict[int, Annotation]], index: NameIndex) -> dict[int, Annotation]:
    found: dict[int, Annotation] = {}
    for position, annotation in (item for own in files for item in own.items()):
        if position in found:
            raise AnnotationError(
                f"{index.names[position]} is annotated in both {found[position].path} and "
                f"{annotation.path}. Name the one to use as {spelled('annotations')}, or both to "
                "merge them."
            )
        found[position] = annotation
    return found


def _split(path: Path, table: Table, index: NameIndex, owner: int | None) -> dict[int, Annotation]:
    if owner is not None and not (table.names_files and table.entries):
        return {owner: Annotation(path, table, table.entries)}
    if not table.names_files:
        raise AnnotationError(
            f"{path} has no filename column, and no recording has its name and folder. Name it "
            "after its recording, add that column, or move it away."
        )
    # Paths tell sites apart, unless the recordings have since moved to other folders.
    has_paths = any(map(index.knows_folder, {entry.full_path or "" for entry in table.entries}))
    positions: dict[str, int] = {}
    first_names: dict[int, str] = {}
    own: dict[int, Annotation] = {}
    for entry in table.entries:
        name = (entry.full_path if has_paths else None) or entry.filename or ""
        if name not in positions:
            where = f"{path}, row {entry.row.number}"
            # A recording's own file may name it by the path that it had on another computer.
            is_own = owner is not None and same_file(base_name(index.names[owner]), name)
            position = owner if is_own and not positions else index.find(name, where)
            if position is None:
                raise AnnotationError(
                    f"{where}: there is no recording {name!r}. Add the file, or remove its rows."
                )
            if not same_file(first := first_names.setdefault(position, name), name):
                raise AnnotationError(
                    f"{where}: {name!r} and {first!r} are two recordings, but there is only "
                    f"{index.names[position]}."
                )
            positions[name] = position
        own.setdefault(positions[name], Annotation(path, table)).entries.append(entry)
    return own


def _check_one_recording(path: Path, table: Table) -> None:
    """Refuse a first column of short names, which would merge the recordings that it lists."""
    cells = {entry.row.get(0) for entry in table.entries}
    is_names = all(cell and " " not in cell and not cell.isdecimal() for cell in cells)
    if 0 in table.unused and len(cells) > 1 and is_names and key(table.header[0]) not in _NO_FILES:
        raise AnnotationError(
            f"{path}: the column {table.header[0]!r} may name recordings, such as {min(cells)!r}. "
            "If it does, rename it to filename; if not, move it behind the times."
        )
