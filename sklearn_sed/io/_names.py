"""Matching the file names in annotations with files on disk."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath

from ..exceptions import AnnotationError
from ._columns import is_audio_name

_FOLDER_END = re.compile(r"[/\\]")


class NameIndex:
    """Finds a recording by name, whatever the letter case, audio extension or leading folders."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._by_stem: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(self.names):
            self._by_stem[_parts(name)[-1]].append(index)
        self._folders = {part for name in self.names for part in _parts(name)[:-1]}

    def find(self, name: str, where: str) -> int | None:
        """Return the one recording that `name` means, or None.

        Either may have more leading folders than the other, but not different ones.
        """
        wanted, file_name = _parts(name), _FOLDER_END.split(name)[-1]
        ranks = {}
        for index in self._by_stem.get(wanted[-1], []):
            own = self.names[index]
            if same_file(name, own):
                depth = min(len(wanted), len(_parts(own)))
                ranks[index] = (depth, _parts(own) == wanted, own.endswith(file_name))
        top = max(ranks.values(), default=None)
        best = [index for index, rank in ranks.items() if rank == top]
        if len(best) > 1:
            raise AnnotationError(
                f"{where}: {name!r} could be {self.names[best[0]]} or {self.names[best[1]]}. "
                "Give its subfolder and extension."
            )
        return best[0] if best else None

    def find_owner(self, annotation: str) -> int | None:
        """Return the recording of a file such as ``a.txt`` or ``a.Table.1.selections.txt``."""
        path = PurePath(annotation)
        while path.suffix:
            path = path.with_suffix("")
            if (index := self.find(path.as_posix(), annotation)) is not None:
                return index
            # Labels may sit in folders of their own, such as site1/labels beside site1/audio.
            own = [part for part in path.parts[:-1] if part.casefold() in self._folders]
            alike = self._by_stem.get(_parts(path.name)[-1], [])
            inside = [i for i in alike if {p.casefold() for p in own} <= set(_parts(self.names[i]))]
            if len(inside) == 1:
                return inside[0]
            # "site.2.txt" belongs to "site.2.wav", which may be missing, and not to "site.wav".
            if path.suffix[1:].isdigit() and not path.stem.lower().endswith(".table"):
                break
        return None


def same_file(a: str, b: str) -> bool:
    """Whether two names can be spellings of one path."""
    first, second = _parts(a), _parts(b)
    depth = min(len(first), len(second))
    return first[-depth:] == second[-depth:]


def _parts(name: str) -> list[str]:
    text = unicodedata.normalize("NFC", name).casefold()
    if is_audio_name(text):
        text = text.rpartition(".")[0]
    return [part for part in _FOLDER_END.split(text) if part not in ("", ".", "..")] or [""]
