"""Which files in a folder are recordings."""

from __future__ import annotations

from pathlib import Path

from .._utils import AUDIO_SUFFIXES, UNDECODABLE, PathLike, find_files


def find_audio(folder: PathLike) -> list[Path]:
    """List the recordings in and below a folder, leaving out hidden ones.

    A file that we can't decode is left out only if its converted copy lies beside it.
    """
    paths = find_files(folder, AUDIO_SUFFIXES)
    originals = {path for path in paths if path.suffix.lower() in UNDECODABLE}
    copies = {path.with_suffix("") for path in paths if originals and path not in originals}
    return [path for path in paths if path not in originals or path.with_suffix("") not in copies]
