"""Pairing recordings with their annotations: one table, or a file for each recording."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from .._core import Events
from .._utils import find_files, spelled
from ..exceptions import AnnotationError
from ._grid import NoTableError, TextFile
from ._header import find_column, key
from ._known import gather
from ._names import NameIndex, base_name, recording_name, same_file
from ._read import by_filename, read_table
from ._strays import is_about_other_things, is_log, mentions
from ._table import AnnotationTable, ReadArguments, ReadOptions, TableEntry
from ._verdicts import Verdict
from .formats import ANNOTATION_SUFFIXES

_NOT_FILE_COLUMNS = (
    "id",
    "eventid",
    "channel",
    "annotator",
    "tier",
    "type",
    "note",
    "notes",
    "comment",
)


@dataclass
class Annotation:
    """The rows that one file has about one recording."""

    path: Path
    table: AnnotationTable
    entries: list[TableEntry] = field(default_factory=list)

    @property
    def events(self) -> Events:
        return gather(self.entries)

    @property
    def marked(self) -> Events:
        """The events, with all audio outside them and the reviewed spans taken as unknown."""
        return gather(self.entries, only_marked=True)

    @property
    def verdicts(self) -> list[Verdict]:
        return [entry.verdict for entry in self.entries if entry.verdict]

    def column(self, name: str) -> list[str] | None:
        """Return the recording's cells in a column, or None if there is no such column."""
        position = find_column(self.table.header, name)
        return None if position is None else [entry.row.get(position) for entry in self.entries]


def pair_annotations(
    names: list[str], source: Path, **arguments: Unpack[ReadArguments]
) -> dict[int, Annotation]:
    """Return annotations by position in `names`, from a file or all those below a folder."""
    index, options = NameIndex(names), ReadOptions(**arguments)
    if source.is_dir():
        return _pair_folder(index, source, options)
    table, owner = read_table(TextFile(source), options), index.find_owner(source.name)
    if owner is None and len(names) == 1 and not (table.names_files and table.entries):
        owner = 0
    return _split(source, table, index, owner)


def read_annotations(
    source: Path, only_marked: bool = False, **arguments: Unpack[ReadArguments]
) -> dict[str, Events]:
    """Return events by recording, from a file or a folder, without pairing them with audio."""
    found: dict[str, Events] = {}
    tags: dict[str, Events] = {}
    is_folder, options = source.is_dir(), ReadOptions(**arguments)
    for path in find_files(source, ANNOTATION_SUFFIXES) if is_folder else [source]:
        try:
            table = read_table(TextFile(path), options)
        except NoTableError:
            if not is_folder:
                raise
            continue
        listed = by_filename(table.entries, only_marked)
        if not table.names_files or (is_folder and not listed):
            if not is_folder:
                _check_one_recording(path, table)
            name = path.relative_to(source).as_posix() if is_folder else path.name
            listed = {recording_name(name): listed.get("", Events())}
        if table.is_timed and (repeated := found.keys() & listed.keys()):
            raise AnnotationError(f"{path} and another file both annotate {min(repeated)}.")
        (found if table.is_timed else tags).update(listed)
    return found or tags


def _pair_folder(index: NameIndex, folder: Path, options: ReadOptions) -> dict[int, Annotation]:
    """Pair the files of a folder that may also hold logs, notes and tables of other things."""
    read: list[tuple[AnnotationTable, dict[int, Annotation]]] = []
    errors: list[tuple[AnnotationError, set[int]]] = []  # and the recordings that they concern
    logs: list[tuple[Path, AnnotationTable]] = []
    for path in find_files(folder, ANNOTATION_SUFFIXES):
        owner = index.find_owner(path.relative_to(folder).as_posix())
        source = TextFile(path)
        try:
            table = read_table(source, options)
        except NoTableError as error:
            if owner is not None and path.suffix.lower() != ".json":  # a recorder's sidecar
                errors.append((error, {owner}))
            elif mentions(source, index):
                errors.append((error, set()))
            continue
        except AnnotationError as error:
            if owner is not None:
                raise
            concerned = mentions(source, index)
            errors.append((error, set() if concerned and is_log(source) else concerned))
            continue
        if owner is None and is_about_other_things(table, index):
            continue
        if owner is None and is_log(source):
            logs.append((path, table))
        else:
            read.append((table, _split(path, table, index, owner)))

    # If there are no other annotations, the files that look like logs are labels in mm:ss.
    read = read or [(table, _split(path, table, index, None)) for path, table in logs]
    found = _merge_files([listed for table, listed in read if table.is_timed], index)
    # Use tags only for recordings without timed labels; otherwise they just summarize those.
    untimed = [listed for table, listed in read if not table.is_timed]
    found |= _merge_files(
        [{i: a for i, a in listed.items() if i not in found} for listed in untimed], index
    )
    for failure, concerned in errors:
        if not found or not concerned <= found.keys():
            raise failure
    return found


def _merge_files(files: list[dict[int, Annotation]], index: NameIndex) -> dict[int, Annotation]:
    found: dict[int, Annotation] = {}
    for position, annotation in (item for listed in files for item in listed.items()):
        if position in found:
            raise AnnotationError(
                f"{index.names[position]} is annotated in both {found[position].path} and "
                f"{annotation.path}. Name the one to use as {spelled('annotations')}, or both to "
                "merge them."
            )
        found[position] = annotation
    return found


def _split(
    path: Path, table: AnnotationTable, index: NameIndex, owner: int | None
) -> dict[int, Annotation]:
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
    listed: dict[int, Annotation] = {}
    for entry in table.entries:
        name = (entry.full_path if has_paths else None) or entry.filename or ""
        if name not in positions:
            where = f"{path}, row {entry.row.number}"
            # A file named after its recording may list it under a path from another computer.
            is_owner = owner is not None and same_file(base_name(index.names[owner]), name)
            position = owner if is_owner and not positions else index.find(name, where)
            if position is None and name == entry.full_path:
                position = index.find_by_site(name)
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
        listed.setdefault(positions[name], Annotation(path, table)).entries.append(entry)
    return listed


def _check_one_recording(path: Path, table: AnnotationTable) -> None:
    """Refuse an unused first column that may name recordings, whose events would be mixed up."""
    cells = {entry.row.get(0) for entry in table.entries}
    is_names = all(cell and " " not in cell and not cell.isdecimal() for cell in cells)
    if (
        0 in table.unused
        and len(cells) > 1
        and is_names
        and key(table.header[0]) not in _NOT_FILE_COLUMNS
    ):
        raise AnnotationError(
            f"{path}: the column {table.header[0]!r} may name recordings, such as {min(cells)!r}. "
            "If it does, rename it to filename; if not, move it behind the times."
        )
