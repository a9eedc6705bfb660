"""Matching the file names in annotations with files on disk."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from .._utils import AUDIO_SUFFIXES
from ..exceptions import AnnotationError

_FOLDER_END = re.compile(r"[/\\]")
# What tools and people put between a recording's name and the extension of its annotation.
_ADDITION = re.compile(
    r"(\.Table\.?\d+|\.Band\.Limited\.Energy\.Detector|\.BirdNET)?"
    r"(\.selections|\.selection\.table|\.results(\.kaleidoscope|\.r)?|\.kaleidoscope"
    r"|[._ -](audacity|raven|annotations?|labels?|events|detections|predictions))?$",
    re.IGNORECASE,
)
# Folders that say what kind of file they hold, and not where it was recorded.
_BY_KIND = re.compile(
    r"(.*[ _-])?(labels?|annot(ation)?s?|selections?|tables?|meta(data)?|txt|csv|textgrids?|raven"
    r"|audacity|audios?|wavs?|flacs?|sounds?|recs?|recordings?|clips|data|mic|foa|stereo)"
    r"([ _-](files|dev|eval))?"
)
_NUMBER = re.compile(r"\d+")
Parts = tuple[str, ...]


class NameIndex:
    """Finds a recording by name, whatever the letter case, audio extension or leading folders."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._by_whole: dict[Parts, list[int]] = defaultdict(list)
        self._by_tail: dict[Parts, list[int]] = defaultdict(list)
        for index, parts in enumerate(map(_parts, self.names)):
            self._by_whole[parts].append(index)
            for start in range(len(parts)):
                self._by_tail[parts[start:]].append(index)

    def find(self, name: str, where: str) -> int | None:
        """Return the one recording that `name` means, or None.

        Either may have more leading folders than the other, but not different ones.
        """
        found = self.candidates(name)
        if len(found) > 1:
            file_name = _FOLDER_END.split(name)[-1]
            found = [i for i in found if self.names[i].endswith(file_name)] or found
        if len(found) > 1:
            raise AnnotationError(
                f"{where}: {name!r} could be {self.names[found[0]]} or {self.names[found[1]]}. "
                "Give its subfolder and extension."
            )
        return found[0] if found else None

    def candidates(self, name: str) -> list[int]:
        """Return the recordings that share the most of their path with `name`."""
        wanted = _parts(name)
        shorter = (self._by_whole.get(wanted[start:]) for start in range(1, len(wanted)))
        same = self._by_whole.get(wanted) or self._by_tail.get(wanted)
        return same or next(filter(None, shorter), [])

    def find_owner(self, annotation: str) -> int | None:
        """Return the recording of a file such as ``a.txt`` or ``a.Table.1.selections.txt``."""
        for name in dict.fromkeys([_stem(annotation), recording_name(annotation)]):
            if (index := self.find(name, annotation)) is not None:
                return index
            if (index := self.find_by_site(name)) is not None:
                return index
        return None

    def find_by_site(self, name: str) -> int | None:
        """Return the one recording with this file name in folders that don't contradict its path.

        Folders such as ``audio`` and ``labels`` are ignored, so site1/labels finds site1/audio.
        """
        places, stem = _places(name), _parts(name)[-1]
        lists = [self._by_place.get((stem, place), []) for place in places]
        inside = min(lists, key=len, default=self._by_tail.get((stem,), []))
        found = [i for i in inside if places <= _places(self.names[i])]
        around = {i for part in [self._by_place.get((stem, ""), []), *lists] for i in part}
        found = found or [i for i in around if _places(self.names[i]) <= places]
        return found[0] if len(found) == 1 else None

    def knows_folder(self, path: str) -> bool:
        """Whether a path runs through a folder of the recordings, or one numbered like it."""
        return not self._folders.isdisjoint(_NUMBER.sub("0", place) for place in _places(path))

    @cached_property
    def _by_place(self) -> dict[tuple[str, str], list[int]]:
        found = defaultdict(list)
        for index, name in enumerate(self.names):
            for place in _places(name) or [""]:
                found[_parts(name)[-1], place].append(index)
        return found

    @cached_property
    def _folders(self) -> set[str]:
        return {_NUMBER.sub("0", place) for _, place in self._by_place}


def recording_name(annotation: str) -> str:
    """Return the name of an annotation file without its extension and its tool's additions."""
    stem = _stem(annotation)
    return _ADDITION.sub("", stem, count=1) or stem


def same_file(a: str, b: str) -> bool:
    """Whether two names can be spellings of one path."""
    first, second = _parts(a), _parts(b)
    depth = min(len(first), len(second))
    return first[-depth:] == second[-depth:]


def base_name(path: str) -> str:
    """Return the last part of a path from any system."""
    return _FOLDER_END.split(path)[-1]


def is_audio_name(cell: str) -> bool:
    stem, dot, extension = cell.rpartition(".")
    return bool(stem) and dot + extension.lower() in AUDIO_SUFFIXES


def _stem(name: str) -> str:
    return name.rpartition(".")[0] if "." in base_name(name)[1:] else name


def _parts(name: str) -> Parts:
    text = " ".join(unicodedata.normalize("NFC", name).casefold().split())
    if is_audio_name(text):
        text = text.rpartition(".")[0]
    return tuple(part for part in _FOLDER_END.split(text) if part not in ("", ".", "..")) or ("",)


def _places(name: str) -> set[str]:
    """Return the folders of a path that may be sites; of ``site1_labels``, that is ``site1``."""
    kinds = ((part, _BY_KIND.fullmatch(part)) for part in _parts(name)[:-1])
    return {(kind[1] or "")[:-1] if kind else part for part, kind in kinds} - {""}
