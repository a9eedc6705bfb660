"""A file that one process owns, and whose changes are on the disk when a call returns."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .._utils import atomic_path
from ..exceptions import InputError


class OwnedFile:
    """The lock is the operating system's, so a killed process leaves none behind."""

    def __init__(self, path: Path) -> None:
        if path.is_dir():
            raise InputError(f"{path} is a folder; give the name of a file.")
        self.path = path
        self._seen: object = "nothing yet"
        self._lock = FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another review is writing to {path}. Use its page, stop it, or choose another "
                "file for the verdicts."
            ) from None

    def close(self) -> None:
        self._lock.release()

    def has_changed(self) -> bool:
        """Whether the file may differ from what was last written or marked as seen."""
        if not self._lock.is_locked:
            raise InputError(f"{self.path} was closed. Open it again.")
        return self._stamp() != self._seen

    def mark_seen(self) -> None:
        self._seen = self._stamp()

    def read(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def append(self, data: bytes) -> None:
        with open(self.path, "ab", buffering=0) as file:
            size = file.tell()
            try:
                if file.write(data) != len(data):
                    raise OSError(f"the disk that holds {self.path} is full")
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
        self.mark_seen()

    def shorten(self, count: int) -> None:
        with open(self.path, "r+b") as file:
            file.truncate(file.seek(-count, os.SEEK_END))
            os.fsync(file.fileno())
        self.mark_seen()

    def replace(self, data: bytes) -> None:
        with atomic_path(self.path) as temporary, open(temporary, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # Windows and some network drives can't sync a folder
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        self.mark_seen()

    def _stamp(self) -> object:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
