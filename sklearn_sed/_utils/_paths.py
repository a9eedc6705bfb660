"""Finding files, and writing them completely or not at all."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..exceptions import MissingFileError

PathLike = str | os.PathLike[str]


def find_files(folder: str | os.PathLike[str], suffixes: frozenset[str]) -> list[Path]:
    """List the visible files with one of the suffixes, in and below a folder."""
    if not os.path.isdir(folder):
        raise MissingFileError(f"{folder} is not a folder. Check the path.")
    found, visited = [], set()
    for parent, children, names in os.walk(folder, followlinks=True):
        visited.add(os.path.realpath(parent))
        children[:] = [
            child
            for child in children
            if not child.startswith(".") and os.path.realpath(Path(parent, child)) not in visited
        ]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block ends without an error."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield temporary
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)
