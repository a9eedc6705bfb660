"""Giving each recording its detections, and no other recording's."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import TypeVar

from .._core import Events, EventsLike, to_events
from .._utils import PathLike, find_files, spelled
from ..exceptions import AnnotationError, InputError
from ..io import NameIndex, detect_format, name_key, read_event_table, read_events, respell
from ._names import spell_paths
from ._origins import check_origins
from ._sites import without_dates

Name = TypeVar("Name", bound=PathLike)
Detections = PathLike | Mapping[Name, EventsLike]

_WITHOUT_EMPTY_ROWS = ("raven", "kaleidoscope")
TABLE_SUFFIXES = frozenset([".txt", ".csv", ".tsv", ".ann"])
# Folders that say what they hold, and not where it was recorded.
_BY_CONTENT = re.compile(
    r"\.{0,2}|audios?|wavs?|flacs?|sounds?|recs?|recordings?|clips|input"
    r"|labels?|annotations?|selections?|tables?|detections?|results?|output|raven|audacity",
    re.I,
)


def match_detections(detections: Detections[Name], paths: Mapping[str, Path]) -> dict[str, Events]:
    """Return the events of each recording that `detections` lists."""
    spellings = spell_paths(paths)
    exact = {**{text: name for name, text in spellings.items()}, **{name: name for name in paths}}
    index, where = NameIndex(list(paths)), "the detections"
    table: Mapping[str, EventsLike]
    if isinstance(detections, Mapping):
        table = {str(name): events for name, events in detections.items()}
    elif not isinstance(detections, str | os.PathLike):
        raise InputError(f"detections must be a path or {{name: events}}, got {detections!r:.60}.")
    elif os.path.isdir(detections):
        table = _read_folder(detections, index, paths)
    else:
        table, where = read_event_table(detections), str(detections)
    found: dict[str, Events] = {}
    for text, events in table.items():
        if (name := exact.get(text)) is None:
            position = index.find(text, where)
            if position is None or _is_elsewhere(text, paths[index.names[position]]):
                raise _without_recording(f"{text} is in {where}, but not among the recordings.")
            name = index.names[position]
        if name in found:
            raise AnnotationError(f"{name} is in {where} under two names. Keep one.")
        if events is not None:
            found[name] = to_events(events, name)
            if not found[name].is_complete:
                raise InputError(f"{name} is only partly labelled in {where}, so can't be counted.")
    if not isinstance(detections, Mapping):
        check_origins(detections, [paths[name] for name in found])
    return found


def check_lists_silent_recordings(detections: Detections[Name]) -> None:
    """Refuse a table that lacks some recordings, if its format leaves out those without events."""
    if isinstance(detections, Mapping) or os.path.isdir(detections):
        return
    if (format := detect_format(detections)) in _WITHOUT_EMPTY_ROWS:
        raise InputError(
            f"{detections} lacks some recordings, and a {format} table doesn't say whether they "
            f"had no events or were not analysed. Set {spelled('unlisted')} to silent or skipped."
        )


def _read_folder(
    folder: PathLike, index: NameIndex, paths: Mapping[str, Path]
) -> dict[str, Events]:
    table, strays = {}, []
    for path in find_files(folder, TABLE_SUFFIXES):
        text = path.relative_to(folder).as_posix()
        position = index.find_owner(text)
        if position is None or _is_elsewhere(text, paths[index.names[position]]):
            strays.append(path)
        elif (name := index.names[position]) in table:
            raise AnnotationError(f"{folder} holds two files for {name}. Keep one.")
        else:
            table[name] = read_events(path)
    if stray := next(filter(_holds_events, strays), None):
        raise _without_recording(f"{stray} holds detections, but none of the recordings has them.")
    if not table:
        raise AnnotationError(f"No file in {folder} is named after one of the recordings.")
    return dict(zip(table, respell(list(table.values())), strict=True))


def _holds_events(path: Path) -> bool:
    """Notes, recorders' logs and summaries don't."""
    with suppress(InputError):
        return len(read_events(path)) > 0
    return False


def _is_elsewhere(text: str, recording: Path) -> bool:
    """Whether a name leads through other folders than the recording with that file name lies in.

    Recorders on one schedule give their files the same names, so only the folders tell them apart.
    """
    listed = PureWindowsPath(text)  # takes both kinds of slash
    places = _places(listed.parent.parts[bool(listed.anchor) :])
    for path in (os.path.abspath(recording), os.path.realpath(recording)):
        actual = _places(Path(path).parent.parts)
        # The survey may have moved, so of a full path only the innermost folder must be the same.
        if places[-1:] in ([], actual[-1:]) if listed.anchor else set(places) <= set(actual):
            return False
    return True


def _places(folders: Iterable[str]) -> list[object]:
    names = (without_dates(folder) for folder in folders)
    return [name_key(name) for name in names if not _BY_CONTENT.fullmatch(name)]


def _without_recording(problem: str) -> AnnotationError:
    return AnnotationError(
        f"{problem} Give the folder that the detections came from, with all its recordings and "
        "the same subfolders."
    )
