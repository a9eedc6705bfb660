"""What the recordings of a survey are called in a table."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path, PurePath

from .._audio import find_audio
from .._utils import PathLike
from ..exceptions import InputError, MissingFileError

# Control characters, undecodable bytes, and the spaces that a reader would strip.
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]|\s\Z")


def find_recordings(inputs: Sequence[PathLike]) -> dict[str, Path]:
    """Name each recording by its path below the folder that holds all the inputs."""
    folders, paths = [], []
    for path in map(Path, inputs):
        if not path.exists():
            raise MissingFileError(f"{path} doesn't exist. Check the path.")
        folders.append(os.path.abspath(path if path.is_dir() else path.parent))
        paths += find_audio(path) if path.is_dir() else [path]
    if not paths:
        place = inputs[0] if inputs else "The list of recordings"
        raise InputError(f"{place} holds no audio files, such as WAV, FLAC, MP3 or M4A.")
    return dict(zip(relative_names([*map(os.path.abspath, paths)], folders), paths, strict=True))


def relative_names(paths: list[str], folders: list[str]) -> list[str]:
    """Take absolute paths. Across Windows drives, a name begins with its drive: ``D/may/a.wav``."""
    try:
        start = len(os.path.join(os.path.commonpath(folders), ""))
    except ValueError:
        paths, start = [path.replace(":", "", 1).lstrip(os.path.sep) for path in paths], 0
    return [path[start:].replace(os.path.sep, "/") for path in paths]


def spell_path(path: str | PurePath) -> str:
    """Return a path as any table can hold it: odd bytes as ``%E9``, and ``./`` before a space."""
    text = _UNWRITABLE.sub(lambda m: "".join(f"%{b:02X}" for b in os.fsencode(m[0])), str(path))
    return f"./{text}" if text[:1].isspace() else text


def spell_paths(names: Collection[str]) -> dict[str, str]:
    """Spell each name, and keep them apart even if a file is really called ``%E9.wav``."""
    spellings, taken = {}, set(names)
    for name in names:
        text = spell_path(name)
        while text != name and text in taken:
            text = f"./{text}"
        spellings[name] = text
        taken.add(text)
    return spellings
