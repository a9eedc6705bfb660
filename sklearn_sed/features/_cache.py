"""Features on disk, one file for each recording, shared safely between processes."""

from __future__ import annotations

import hashlib
import json
import math
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TypedDict

import numpy as np

from .._audio import Audio, Reader
from .._core import Features, Recording
from .._utils import atomic_path
from .._version import __version__
from ..exceptions import MissingFileError
from ._recipe import AudioRecipe

_TRAILER_BYTES = 256


class _Trailer(TypedDict):
    """The JSON that follows the values in a cache file."""

    shape: tuple[int, ...]
    fingerprint: str


class StoredFeatures(Features):
    """Features that map their file on each access, and pickle as its path.

    Holding the maps open would use one file descriptor for each recording.
    """

    _path: Path
    _shape: tuple[int, ...]

    def __init__(self, path: Path, audio: Audio, recipe: AudioRecipe, trailer: _Trailer) -> None:
        vars(self).update(
            _path=path,
            _shape=tuple(trailer["shape"]),
            frame_rate=recipe.frame_rate,
            duration=audio.duration,
            origin=audio.name,
            fingerprint=trailer["fingerprint"],
            recipe=recipe,
            source_rate=audio.sample_rate,
        )

    @property
    def values(self) -> np.ndarray:  # type: ignore[override]
        try:
            return np.memmap(os.fspath(self._path), np.float32, "r", shape=self._shape)
        except FileNotFoundError:
            raise MissingFileError(
                f"The cached features of {self.origin} are gone from {self._path.parent}. "
                "Transform the recording again; on a cluster, every worker needs that folder."
            ) from None

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    def digest(self) -> str:
        return self._path.stem


def cached_features(
    folder: str, key: str, reader: Reader, recipe: AudioRecipe, blocks: Iterable[np.ndarray]
) -> Features:
    """Return stored features, first storing `blocks` if there are none."""
    audio = reader.audio
    name = hashlib.sha256(
        f"{__version__} {key} {_content_hash(audio, folder)}".encode()
    ).hexdigest()
    path = Path(folder, f"{name[:40]}.f32")
    if (trailer := _read_trailer(path)) is None:
        try:
            trailer = _write(path, reader, blocks)
        except PermissionError:
            # Windows can't replace a file that another worker has finished and mapped meanwhile.
            if (trailer := _read_trailer(path)) is None:
                raise
    return StoredFeatures(path, audio, recipe, trailer)


def _write(path: Path, reader: Reader, blocks: Iterable[np.ndarray]) -> _Trailer:
    # Plain writes: through a memory map, a full disk would kill the process.
    with atomic_path(path) as temporary, open(temporary, "wb") as file:
        count = 0
        for block in blocks:
            checked = Features(block, 1.0, origin=reader.audio.name).values
            file.write(np.ascontiguousarray(checked).data)
            count += len(block)
        trailer = _Trailer(shape=(count, *checked.shape[1:]), fingerprint=reader.fingerprint)
        file.write(json.dumps(trailer).encode().ljust(_TRAILER_BYTES))
    return trailer


def _read_trailer(path: Path) -> _Trailer | None:
    """Return a file's trailer, or None if the file is absent or incomplete."""
    try:
        with open(path, "rb") as file:
            size = file.seek(-_TRAILER_BYTES, os.SEEK_END)
            trailer = json.loads(file.read())
        return trailer if size == 4 * math.prod(trailer["shape"]) else None
    except (OSError, ValueError):
        return None


def _content_hash(audio: Audio, folder: str) -> str:
    if audio.whole is not None:
        return f"channel {audio.channel} of {_content_hash(audio.whole, folder)}"
    if isinstance(audio.source, Recording):
        samples = np.ascontiguousarray(audio.source.samples)
        return f"{samples.shape} {audio.sample_rate} {hashlib.sha256(samples.data).hexdigest()}"
    return file_hash(audio.source, folder)


def file_hash(path: str, folder: str | None = None) -> str:
    """Return a file's SHA-256, reading it again only if it has changed.

    A cache `folder` keeps it for later processes, which then needn't read the file at all.
    """
    stat = os.stat(path)
    # Time stamps are coarse: a file written moments ago can change again without a new one.
    is_settled = time.time() - max(stat.st_mtime, stat.st_ctime) > 3
    version = stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    if not is_settled:
        return _hash_file.__wrapped__(path, version)
    if folder is None:
        return _hash_file(path, version)
    name = hashlib.sha256(repr((path, version)).encode()).hexdigest()[:40]
    stored = Path(folder).with_name("checksums") / name
    with suppress(OSError):
        if len(digest := stored.read_bytes()) == 32:
            return digest.hex()
    found = _hash_file(path, version)
    with suppress(OSError), atomic_path(stored) as temporary:  # the folder may be read-only
        temporary.write_bytes(bytes.fromhex(found))
    return found


@lru_cache(maxsize=2**17)
def _hash_file(path: str, version: tuple[int, ...]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
