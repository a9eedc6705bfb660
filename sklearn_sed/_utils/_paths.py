"""Finding files, and writing them completely or not at all."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..exceptions import MissingFileError

PathLike = str | os.PathLike[str]

# Recycle bins, snapshots and indexes of Windows, macOS, Linux, Android and network drives.
_SYSTEM_FOLDER = re.compile(
    r"\$recycle\.bin|(?-i:RECYCLER|RECYCLED)|system volume information|found\.\d{3}|__macosx"
    r"|network trash folder|lost\+found|lost\.dir|@eadir|[#@]recycle|[#~]snapshot"
    r"|@recently-snapshot|\..*",
    re.IGNORECASE | re.DOTALL,
)


def find_files(folder: PathLike, suffixes: frozenset[str]) -> list[Path]:
    """List the files with these suffixes in and below a folder, except hidden and system ones."""
    if not os.path.isdir(folder):
        raise MissingFileError(f"{folder} is not a folder. Check the path.")
    found, visited = [], set()
    for parent, children, names in os.walk(folder, followlinks=True):
        visited.add(os.path.realpath(parent))
        children[:] = [
            child
            for child in children
            if not _SYSTEM_FOLDER.fullmatch(child)
            and os.path.realpath(Path(parent, child)) not in visited
        ]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block ends without an error."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield temporary
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)
