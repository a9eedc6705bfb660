"""Reading files and in-memory recordings alike, block by block."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from types import ModuleType

import numpy as np
import soxr

from .._core import Recording
from ..exceptions import AudioError
from . import _sndfile
from ._header import Audio, truncated

BLOCK_VALUES = 2**19
_MAX_AMPLITUDE = 1e12  # powers of larger samples overflow float32
_FINGERPRINT_STRIDE = 61


class Reader:
    """Iterates over ``(channels, n)`` blocks at a chosen rate, and fingerprints what it reads."""

    def __init__(self, audio: Audio, sample_rate: int, *, mono: bool) -> None:
        self.audio, self.sample_rate, self.mono = audio, sample_rate, mono
        self.n_channels = 1 if mono else audio.n_channels
        self.n_samples = round(audio.n_samples * sample_rate / audio.sample_rate)
        self._hash = hashlib.sha256(f"{audio.n_samples} {audio.sample_rate}".encode())

    @property
    def fingerprint(self) -> str:
        """The same for the same samples, whatever the file's name. Read all blocks first."""
        return self._hash.hexdigest()[:24]

    def __iter__(self) -> Iterator[np.ndarray]:
        blocks = self._checked_blocks()
        if self.sample_rate == self.audio.sample_rate:
            yield from blocks
            return
        resampler = soxr.ResampleStream(self.audio.sample_rate, self.sample_rate, self.n_channels)
        for block in blocks:
            yield resampler.resample_chunk(np.ascontiguousarray(block.T)).T
        yield resampler.resample_chunk(np.zeros((0, self.n_channels), np.float32), last=True).T

    def _checked_blocks(self) -> Iterator[np.ndarray]:
        position = 0
        for block in _native_blocks(self.audio):
            rate = self.audio.sample_rate
            check_amplitude(block, self.audio.name, position / rate, rate)
            sparse = block[:, -position % _FINGERPRINT_STRIDE :: _FINGERPRINT_STRIDE]
            self._hash.update(sparse.T.tobytes())
            position += block.shape[1]
            if self.mono and len(block) > 1:
                # Adding rows is far faster than mean() on interleaved channels.
                block = (sum(block[1:], block[0]) / len(block))[None]
            yield block


def check_amplitude(block: np.ndarray, name: str, seconds: float, sample_rate: int) -> None:
    """Refuse samples that can't be sound. The block begins `seconds` into its recording."""
    if not -_MAX_AMPLITUDE < block.min() <= block.max() < _MAX_AMPLITUDE:
        seconds += int(np.argmin((np.abs(block) < _MAX_AMPLITUDE).all(axis=0))) / sample_rate
        raise AudioError(
            f"{name} has NaN, infinite or absurdly large samples, first at {seconds:.2f} s. "
            "Repair or remove the recording."
        )


def read_excerpts(audio: Audio, starts: np.ndarray, length: int) -> np.ndarray:
    """Read ``(len(starts), channels, length)`` samples at the native rate, zeros past the end."""
    if audio.whole is not None:
        return read_excerpts(audio.whole, starts, length)[:, audio.channel, None]
    excerpts = np.zeros((len(starts), audio.n_channels, length), np.float32)
    rows = [row for row, start in enumerate(starts) if start < audio.n_samples and length]
    spans = [(int(starts[row]), min(int(starts[row]) + length, audio.n_samples)) for row in rows]
    if isinstance(audio.source, Recording):
        parts = [np.atleast_2d(audio.source.samples)[:, start:stop] for start, stop in spans]
    else:
        parts = _decoder(audio).excerpts(audio, spans)
    for row, (start, stop), part in zip(rows, spans, parts, strict=True):
        if part.shape[1] < stop - start:
            raise truncated(audio.name)
        excerpts[row, :, : stop - start] = part
    return excerpts


def _native_blocks(audio: Audio) -> Iterator[np.ndarray]:
    if audio.whole is not None:
        yield from (block[audio.channel, None] for block in _native_blocks(audio.whole))
        return
    size = BLOCK_VALUES // audio.n_channels
    if isinstance(audio.source, Recording):
        samples = np.atleast_2d(audio.source.samples)
        for start in range(0, audio.n_samples, size):
            yield samples[:, start : start + size]
        return
    missing = audio.n_samples
    for block in _decoder(audio).blocks(audio, size):
        missing -= block.shape[1]
        yield block
    if missing:
        raise truncated(audio.name)


def _decoder(audio: Audio) -> ModuleType:
    if not audio.needs_ffmpeg:
        return _sndfile
    from . import _ffmpeg

    return _ffmpeg
