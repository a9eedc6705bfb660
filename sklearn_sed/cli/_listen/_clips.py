"""Saving the audio of live events."""

from __future__ import annotations

import itertools
import math
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import soundfile

from ..._core import Event
from ..._utils import safe_name
from .._console import note

LONGEST_CLIP = 3600.0  # seconds; of a longer event, the end is kept
_SEGMENT_SECONDS = 30
_SEGMENT_MEMORY = 2**26  # bytes; a larger segment, of many channels, goes to disk
_COPIED_VALUES = 2**20  # at once
_MAX_WAV_BYTES = 4 * 10**9
_SUBTYPES = {"int16": "PCM_16", "int32": "PCM_32", "float32": "FLOAT"}


def clock_time(began: datetime, event: Event) -> datetime:
    """Return the onset in the local zone as it is then, since summer time may have changed."""
    return (began + timedelta(seconds=event.onset)).astimezone()


class _Segment(NamedTuple):
    first: int  # the number of its first sample
    file: tempfile.SpooledTemporaryFile[bytes]  # interleaved samples


class ClipRecorder:
    """Keeps the audio that events may still need, and writes a WAV file for each that ends.

    Recent audio is in memory. Older audio is kept only while a long event needs it, in temporary
    files. A failure to write is a warning, since an alarm must outlive a full disk.
    """

    def __init__(
        self, folder: Path, sample_rate: int, channels: int, context: float, latency: float
    ) -> None:
        """`latency` is the seconds after its offset within which an event is saved."""
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()  # refuse a read-only folder before any event
        self._folder, self._rate, self._channels = folder, sample_rate, channels
        self._context, self._latency = context, latency
        self._segments: deque[_Segment] = deque()
        self._dtype, self._n_samples, self._began = np.dtype("float32"), 0, datetime.now()
        self._is_failing = False

    def add(self, chunk: np.ndarray) -> None:
        """Take the next ``(channels, n)`` samples."""
        if not self._n_samples:
            self._dtype, self._began = chunk.dtype, datetime.now().astimezone()
        segments, first = self._segments, self._n_samples
        self._n_samples += chunk.shape[1]
        if not segments or first - segments[-1].first >= _SEGMENT_SECONDS * self._rate:
            folder = str(self._folder)
            file = tempfile.SpooledTemporaryFile(_SEGMENT_MEMORY, dir=folder)  # noqa: SIM115
            segments.append(_Segment(first, file))
        try:
            segments[-1].file.seek(0, 2)
            segments[-1].file.write(chunk.T.tobytes())
        except OSError as error:
            self._drop(len(segments), error)

    def forget(self, open_onset: float) -> None:
        """Free old audio. `open_onset` is that of the earliest event that hasn't ended."""
        # An event's final onset may lie before the announced one, so keep some more.
        margin = self._context + _SEGMENT_SECONDS / 2
        recent = self._n_samples / self._rate - self._latency
        needed = max(min(open_onset, recent), recent - LONGEST_CLIP) - margin
        self._drop(self._count_before(needed))
        for index in range(old := self._count_before(recent - margin)):
            try:
                self._segments[index].file.rollover()
            except OSError as error:
                self._drop(old, error)
                break

    def save(self, event: Event) -> dict[str, str | float]:
        """Write a clip, and return its path and the time of its first sample, if there is one."""
        onset = max(event.onset - self._context, event.offset - LONGEST_CLIP)
        held_from = self._segments[0].first if self._segments else self._n_samples
        first = max(math.floor(round(onset * self._rate, 3)), held_from)
        stop = math.ceil(round((event.offset + self._context) * self._rate, 3))
        if first >= (stop := min(stop, self._n_samples)):
            return {}
        path = None
        try:
            path, file = self._create(event)
            with file:
                self._write(file, first, stop)
        except (OSError, soundfile.LibsndfileError) as error:
            if path:
                path.unlink(missing_ok=True)
            self._warn(error)
            return {}
        self._is_failing = False
        return {"clip": str(path), "clip_from": round(first / self._rate, 7)}

    def close(self) -> None:
        self._drop(len(self._segments))

    def _count_before(self, time: float) -> int:
        """Return how many segments end by this time. The newest never counts."""
        later = itertools.islice(self._segments, 1, None)
        return sum(segment.first <= time * self._rate for segment in later)

    def _drop(self, count: int, cause: OSError | None = None) -> None:
        for _ in range(count):
            with suppress(OSError):  # it flushes first, which may fail again
                self._segments.popleft().file.close()
        if cause:
            self._warn(cause)

    def _warn(self, error: Exception) -> None:
        if not self._is_failing:
            note(f"Warning: audio can't be saved in {self._folder} ({error}). Is the disk full?")
        self._is_failing = True

    def _create(self, event: Event) -> tuple[Path, BinaryIO]:
        """Open a new file in the class's folder, named after the time of the onset."""
        folder = self._folder / safe_name(str(event.label))
        folder.mkdir(parents=True, exist_ok=True)
        stem, number = f"{clock_time(self._began, event):%Y%m%d_%H%M%S}", 1
        while True:
            path = folder / (f"{stem}_{number}.wav" if number > 1 else f"{stem}.wav")
            with suppress(FileExistsError):
                return path, path.open("xb", buffering=0)
            number += 1

    def _write(self, file: BinaryIO, first: int, stop: int) -> None:
        size = (stop - first) * self._channels * self._dtype.itemsize
        coding = self._rate, self._channels, _SUBTYPES[self._dtype.name]
        container = "WAV" if size <= _MAX_WAV_BYTES else "RF64"
        with soundfile.SoundFile(file.fileno(), "w", *coding, format=container, closefd=False) as f:
            for block in self._read(first, stop):
                f.write(block)

    def _read(self, first: int, stop: int) -> Iterator[np.ndarray]:
        """Yield ``(n, channels)`` samples."""
        width, step = self._channels * self._dtype.itemsize, _COPIED_VALUES // self._channels
        ends = [*(segment.first for segment in self._segments), self._n_samples][1:]
        for (begin, file), end in zip(self._segments, ends, strict=True):
            for start in range(max(first, begin), min(stop, end), step):
                file.seek((start - begin) * width)
                data = file.read(min(step, min(stop, end) - start) * width)
                yield np.frombuffer(data, self._dtype).reshape(-1, self._channels)
