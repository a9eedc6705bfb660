"""Opening a recording with the decoder that reads all of it."""

from __future__ import annotations

import os
from collections.abc import Iterable

import numpy as np

from .._core import Recording, as_list
from .._utils import MAX_CHANNELS, MAX_SAMPLE_RATE, UNDECODABLE, PathLike
from ..exceptions import AudioError, InputError, MissingFileError
from . import _sndfile
from ._header import Audio, unreadable


def open_audio(source: PathLike | Recording | Audio, name: str | None = None) -> Audio:
    """Read the header of a recording; `name` is what errors call one in memory."""
    if isinstance(source, Audio):
        return source
    if isinstance(source, Recording):
        size = source.samples.shape[-1]
        name = source.name or name or "the recording"
        return Audio(source, name, source.sample_rate, source.n_channels, size)
    name = os.fspath(source)
    if not os.path.isfile(name):
        raise MissingFileError(f"{name} is not a file. Check the path.")
    if advice := UNDECODABLE.get(os.path.splitext(name)[1].lower()):
        raise AudioError(f"{name} is in a format that can't be decoded. {advice}")
    try:
        # Absolute, because workers may have another working directory.
        audio = _probe(os.path.abspath(name), name)
    except OSError as error:
        raise unreadable(name, error.strerror or str(error)) from None
    if audio is None or audio.n_samples <= 0:
        raise AudioError(f"{name} holds no samples. Replace or remove it.")
    if audio.n_channels > MAX_CHANNELS or audio.sample_rate > MAX_SAMPLE_RATE:
        raise AudioError(
            f"{name} has {audio.n_channels} channels at {audio.sample_rate} Hz; the limits are "
            f"{MAX_CHANNELS} and {MAX_SAMPLE_RATE}. Were the samples written transposed?"
        )
    return audio


def open_recordings(X: Iterable[PathLike | Recording | Audio]) -> list[Audio]:
    """Read the header of each item of X."""
    recordings = []
    for index, item in enumerate(as_list(X, "X")):
        if isinstance(item, np.ndarray) and item.dtype.kind in "OU" and item.shape == (1,):
            item = item[0]  # a table with one column
        if not isinstance(item, str | os.PathLike | Recording | Audio):
            raise InputError(
                f"recording {index} is a {type(item).__name__}. Each item of X is a path or a "
                "Recording(samples, sample_rate)."
            )
        recordings.append(open_audio(item, f"recording {index}"))
    return recordings


def _probe(path: str, name: str) -> Audio | None:
    status = os.stat(path)
    if status.st_size == 0:
        return None
    if audio := _sndfile.probe(path, name):
        return audio
    from . import _ffmpeg

    return _ffmpeg.probe(path, name, (status.st_size, status.st_mtime_ns))
