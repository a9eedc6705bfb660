"""Reading files and in-memory recordings alike, block by block."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from .._core import Recording
from .._utils import MAX_CHANNELS, MAX_SAMPLE_RATE, find_files
from ..exceptions import AudioError, MissingFileError

AUDIO_SUFFIXES = frozenset(
    [
        ".wav",
        ".wave",
        ".flac",
        ".ogg",
        ".oga",
        ".opus",
        ".mp3",
        ".aif",
        ".aiff",
        ".w64",
        ".rf64",
        ".caf",
    ]
)
BLOCK_VALUES = 2**19
_MAX_AMPLITUDE = 1e12  # powers of larger samples overflow float32
_FINGERPRINT_STRIDE = 61


@dataclass(frozen=True)
class Audio:
    """A recording whose header has been read and checked."""

    source: str | Recording
    name: str
    sample_rate: int
    n_channels: int
    n_samples: int

    @property
    def duration(self) -> float:
        return self.n_samples / self.sample_rate


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which restarts the MP3 decoder and clicks.
        return False


def open_audio(source: str | os.PathLike[str] | Recording, name: str | None = None) -> Audio:
    """Read the header of a recording; `name` is what errors call one in memory."""
    if isinstance(source, Recording):
        size = source.samples.shape[-1]
        name = source.name or name or "the recording"
        return Audio(source, name, source.sample_rate, source.n_channels, size)
    name = os.fspath(source)
    # Absolute, because workers may have another working directory.
    path = os.path.abspath(name)
    with _open_file(path, name) as file:
        if _is_truncated(file.extra_info):
            raise _truncated(name)
        if file.channels > MAX_CHANNELS or file.samplerate > MAX_SAMPLE_RATE:
            raise AudioError(
                f"{name} has {file.channels} channels at {file.samplerate} Hz; the limits are "
                f"{MAX_CHANNELS} and {MAX_SAMPLE_RATE}. Were the samples written transposed?"
            )
        if file.frames > 2**40:  # how libsndfile says that the length is unknown
            raise _truncated(name)
        return Audio(path, name, file.samplerate, file.channels, file.frames)


def find_audio(folder: str | os.PathLike[str]) -> list[Path]:
    """List the audio files in and below a folder, leaving out hidden ones."""
    return find_files(folder, AUDIO_SUFFIXES)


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
            if not -_MAX_AMPLITUDE < block.min() <= block.max() < _MAX_AMPLITUDE:
                first = position + np.argmin((np.abs(block) < _MAX_AMPLITUDE).all(axis=0))
                raise AudioError(
                    f"{self.audio.name} has NaN, infinite or absurdly large samples, first at "
                    f"{first / self.audio.sample_rate:.2f} s. Repair or remove the recording."
                )
            sparse = block[:, -position % _FINGERPRINT_STRIDE :: _FINGERPRINT_STRIDE]
            self._hash.update(sparse.T.tobytes())
            position += block.shape[1]
            if self.mono and len(block) > 1:
                # Adding rows is far faster than mean() on interleaved channels.
                block = (sum(block[1:], block[0]) / len(block))[None]
            yield block


def read_excerpts(audio: Audio, starts: np.ndarray, length: int) -> np.ndarray:
    """Read ``(len(starts), channels, length)`` samples at the native rate, zeros past the end."""
    excerpts = np.zeros((len(starts), audio.n_channels, length), np.float32)
    if isinstance(audio.source, Recording):
        parts = [np.atleast_2d(audio.source.samples)[:, s : s + length] for s in starts]
    else:
        with _open_file(audio.source, audio.name) as file:
            parts = []
            for start in starts:
                file.seek(int(start))
                parts.append(file.read(length, "float32", always_2d=True).T)
    for excerpt, part in zip(excerpts, parts, strict=True):
        excerpt[:, : part.shape[1]] = part
    return excerpts


def _native_blocks(audio: Audio) -> Iterator[np.ndarray]:
    size = BLOCK_VALUES // audio.n_channels
    if isinstance(audio.source, Recording):
        samples = np.atleast_2d(audio.source.samples)
        for start in range(0, audio.n_samples, size):
            yield samples[:, start : start + size]
        return
    with _open_file(audio.source, audio.name) as file:
        missing = audio.n_samples
        while missing > 0 and len(block := _read_block(file, min(size, missing))):
            missing -= len(block)
            yield block.T
        # An MP3 without a length header only has an estimated length.
        if missing > (0.01 * audio.n_samples + 2304 if file.format == "MP3" else 0):
            raise _truncated(audio.name)


def _read_block(file: soundfile.SoundFile, size: int) -> np.ndarray:
    if file.subtype == "PCM_16":  # numpy converts several times faster than libsndfile
        return np.multiply(file.read(size, "int16", always_2d=True), 2.0**-15, dtype=np.float32)
    return file.read(size, "float32", always_2d=True)


@contextmanager
def _open_file(path: str, name: str) -> Iterator[soundfile.SoundFile]:
    if not os.path.isfile(path):
        raise MissingFileError(f"{name} is not a file. Check the path.")
    try:
        with _Stream(path) as file:
            yield file
    except soundfile.LibsndfileError as error:
        raise AudioError(
            f"{name} can't be read as audio ({error.error_string.strip('. ')}). It may be "
            "truncated or damaged: replace it, or convert it to WAV, FLAC, OGG or MP3."
        ) from None


def _is_truncated(log: str) -> bool:
    """libsndfile opens a cut file as a shorter one, and says so only in its log."""
    sizes = re.search(r"^\s*(?:data|SSND)\s*: (\d+) \(should be (\d+)\)", log, re.MULTILINE)
    # Recorders that write to a pipe declare a size near 2 or 4 GiB on purpose.
    if sizes and int(sizes[1]) > int(sizes[2]) + 1:
        return not any(0 <= limit - int(sizes[1]) <= 4096 for limit in (2**31, 2**32))
    return "lacks an end-of-stream bit" in log or "Junk after the last page" in log


def _truncated(name: str) -> AudioError:
    return AudioError(
        f"{name} is truncated: it holds less audio than its header says. Copy it again, or "
        "re-save what is left in an audio editor."
    )
