"""A file that only one process may write, and that is synced to disk after every change."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from .._utils import atomic_path
from ..exceptions import InputError

_Signature = tuple[int, int, int] | None  # inode, size and modification time, if the file exists


class LockedFile:
    """Holds an operating-system lock, which is released even if the process is killed."""

    def __init__(self, path: Path) -> None:
        if path.is_dir():
            raise InputError(f"{path} is a folder; give the name of a file.")
        self.path = path
        self._seen: _Signature | Literal["unread"] = "unread"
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
        """Whether another program has touched the file since it was last written or read."""
        if not self._lock.is_locked:
            raise InputError(f"{self.path} was closed. Open it again.")
        return self._signature() != self._seen

    def mark_seen(self) -> None:
        self._seen = self._signature()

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
        """Remove the last `count` bytes."""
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

    def _signature(self) -> _Signature:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
