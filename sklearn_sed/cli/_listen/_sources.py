"""Live audio, as ``(channels, n)`` chunks."""

from __future__ import annotations

import math
import os
import queue
import stat
import sys
from collections.abc import Iterable, Iterator
from io import BufferedReader
from typing import cast

import numpy as np

from ..._utils import check_choice
from ...exceptions import AudioError, InputError
from ...survey import is_flat
from .._console import note
from ._raw_format import FormatCheck

DTYPES = {"int16": "<i2", "int32": "<i4", "float32": "<f4"}
_READ_BYTES = 2**20
_BLOCK_SECONDS = 0.025
_BACKLOG_SECONDS = 60
_DEAD_SECONDS = 5  # of a flat line, before the warning
_TIMEOUT_SECONDS = 5  # a working microphone delivers many blocks in this time


def is_piped(if_unknown: bool) -> bool:
    """Whether standard input carries data. A terminal doesn't, nor does a service's /dev/null."""
    try:
        return not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)
    except (AttributeError, OSError):
        return if_unknown  # closed, or replaced by a program that calls this one


def read_pipe(channels: int, dtype: str) -> Iterator[np.ndarray]:
    """Yield interleaved samples as soon as they arrive."""
    check_choice(dtype, "--dtype", DTYPES)
    pipe = cast("BufferedReader", sys.stdin.buffer)
    size, rest, is_first = channels * np.dtype(dtype).itemsize, b"", True
    check = FormatCheck(dtype, channels)
    while data := pipe.read1(_READ_BYTES):
        if is_first and data.startswith((b"RIFF", b"RF64", b"fLaC", b"OggS", b"FORM")):
            raise AudioError(
                "Standard input holds an audio file, but listen reads raw samples. Use detect for "
                "a file, arecord -t raw, or ffmpeg -f s16le."
            )
        data, is_first = rest + data, False
        whole = len(data) // size * size
        rest = data[whole:]
        check.add(data[:whole])
        yield np.frombuffer(data[:whole], DTYPES[dtype]).reshape(-1, channels).T
    if is_first:
        raise AudioError("Standard input is empty. For the microphone, give --device default.")
    check.check_next()
    if rest:
        note("Warning: the input ended inside a sample. Are --channels and --dtype right?")


def in_pieces(chunks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    """Split chunks at multiples of `size` samples, so that a backlog is heard as live audio is."""
    position = 0
    for chunk in chunks:
        cuts = range(size - position % size, chunk.shape[1], size)
        position += chunk.shape[1]
        yield from np.split(chunk, cuts, axis=1)


def warn_if_dead(chunks: Iterable[np.ndarray], name: str, rate: int) -> Iterator[np.ndarray]:
    """Pass the chunks on, and say when the signal becomes a flat line and when it is back."""
    position = flat_since = 0
    is_dead = False

    def warn() -> None:
        note(
            f"Warning: {name} has given no signal since {flat_since / rate:.0f} s. Is the "
            "microphone dead, muted or unplugged? Nothing can be detected."
        )

    for chunk in chunks:
        for start in range(0, chunk.shape[1], rate):
            part = chunk[:, start : start + rate]
            scale = np.iinfo(part.dtype).max + 1 if part.dtype.kind == "i" else 1
            position += part.shape[1]
            if not is_flat(part / scale):
                if is_dead:
                    note(f"The signal is back at {position / rate:.0f} s.")
                flat_since, is_dead = position, False
            elif not is_dead and position - flat_since >= _DEAD_SECONDS * rate:
                is_dead = True
                warn()
        yield chunk
    if position and not flat_since and not is_dead:  # it was brief, and flat throughout
        warn()


class Microphone:
    def __init__(self, device: str | None, sample_rate: int | None, channels: int) -> None:
        try:
            import sounddevice
        except ImportError:
            raise InputError(
                "A microphone needs sounddevice: pip install sounddevice. Or pipe raw samples in."
            ) from None
        except OSError as error:
            raise InputError(f"{error}. On Debian, install libportaudio2.") from None
        self._library, self.channels = sounddevice, channels
        self._device: int | str | None = int(device) if device and device.isdecimal() else device
        self._device = None if device == "default" else self._device
        try:
            found = sounddevice.query_devices(self._device, "input")
        except (ValueError, sounddevice.PortAudioError) as error:
            raise self._failure(error) from None
        self.name, self.sample_rate = found["name"], sample_rate or int(found["default_samplerate"])

    def __iter__(self) -> Iterator[np.ndarray]:
        # The sound card's thread only queues blocks, so a slow model loses no audio.
        blocks: queue.SimpleQueue[tuple[np.ndarray, bool]] = queue.SimpleQueue()

        def on_block(samples: np.ndarray, _count: int, _time: object, status: object) -> None:
            blocks.put((samples.T.copy(), bool(status)))

        try:
            with self._library.InputStream(
                device=self._device,
                samplerate=self.sample_rate,
                channels=self.channels,
                dtype="float32",
                blocksize=math.ceil(_BLOCK_SECONDS * self.sample_rate),
                callback=on_block,
            ):
                while True:
                    yield self._next(blocks)
        except self._library.PortAudioError as error:
            raise self._failure(error) from None

    def _next(self, blocks: queue.SimpleQueue[tuple[np.ndarray, bool]]) -> np.ndarray:
        if blocks.qsize() * _BLOCK_SECONDS > _BACKLOG_SECONDS:
            raise AudioError(
                f"Detection has fallen {_BACKLOG_SECONDS} s behind the microphone. Raise "
                "--interval, or use a smaller model."
            )
        try:
            samples, overflowed = blocks.get(timeout=_TIMEOUT_SECONDS)
        except queue.Empty:
            raise AudioError(f"{self.name} has stopped delivering audio. Unplugged?") from None
        if overflowed:
            note("Warning: the sound card dropped some audio, so later times are a little early.")
        return samples

    def _failure(self, error: Exception) -> AudioError:
        return AudioError(
            f"The microphone can't be opened ({error}). Check --device, --sample-rate and "
            "--channels; python -m sounddevice lists the devices."
        )
