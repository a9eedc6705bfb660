"""Decoding with libsndfile, which is quick to load and to open a file with."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import soundfile

from ..exceptions import AudioError
from ._chunks import Extent, undeclared_samples
from ._header import Audio, BareSamples, truncated, unreadable
from ._streams import flac_last_frames, mp3_length, ogg_is_plain

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_SAMPLE_BYTES = {
    **dict.fromkeys(["PCM_S8", "PCM_U8", "ULAW", "ALAW"], 1),
    **{"PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8},
}
_UNKNOWN_LENGTH = 2**40
_MP3_FRAME = 1152  # samples; some encoders count the length header as a frame, and overstate by one
_LONGEST_OGG_PAGE = 2**19  # samples
_CUT_IN_LOG = ("VOC", "SVX", "MAT4", "WVE")  # rare formats, whose headers we leave to libsndfile


class _UnseekableFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which restarts the MP3 decoder and clicks.
        return False


class _Tail(io.FileIO):
    """A file that seems to begin at an offset."""

    def __init__(self, path: str, offset: int) -> None:
        super().__init__(path)
        self._offset = offset
        self.seek(0)

    def seek(self, position: int, whence: int = os.SEEK_SET, /) -> int:
        position += self._offset if whence == os.SEEK_SET else 0
        return super().seek(position, whence) - self._offset

    def tell(self) -> int:
        return super().tell() - self._offset


class _FlacOfLength(io.FileIO):
    """A FLAC file whose header seems to declare another length. Seeking needs the right one."""

    def __init__(self, path: str, n_samples: int) -> None:
        super().__init__(path)
        head = self.read(26)  # it ends in 36 bits for the length
        self._head = (int.from_bytes(head) >> 36 << 36 | n_samples).to_bytes(26)
        self.seek(0)

    def readinto(self, buffer: WriteableBuffer, /) -> int:
        start, count = self.tell(), super().readinto(buffer) or 0
        patch = self._head[start : start + count]
        memoryview(buffer)[: len(patch)] = patch
        return count


def probe(path: str, name: str) -> Audio | None:
    """Read the header. Return None for a file that libsndfile can't read, or not to its end."""
    with open(path, "rb") as file:
        magic = file.read(4)
        is_mpeg = magic.startswith(b"ID3") or magic >= b"\xff\xe0"
        if magic == b"OggS" and not ogg_is_plain(file, name):
            return None
        extent = undeclared_samples(file, name)
        try:
            with _UnseekableFile(_native(path)) as sound:
                audio = Audio(path, name, sound.samplerate, sound.channels, sound.frames)
                format, subtype, endian = sound.format, sound.subtype, sound.endian
                is_cut = format in _CUT_IN_LOG and re.search(
                    "truncated|should be", sound.extra_info
                )
        except soundfile.LibsndfileError:
            return None
        if is_cut:
            raise truncated(name)
        if extent is not None:
            return _with_all_samples(audio, extent, subtype, endian)
        if subtype.startswith("MPEG"):
            length = mp3_length(file, name, audio.n_samples) if is_mpeg else None
            return None if length is None else replace(audio, n_samples=length)
        if format == "FLAC":
            audio = _with_flac_length(audio)
        return audio if audio.n_samples < _UNKNOWN_LENGTH else None


def blocks(audio: Audio, size: int) -> Iterator[np.ndarray]:
    """Yield ``(channels, n)`` blocks, up to the length of `audio`."""
    with _opened(audio) as file:
        missing = audio.n_samples
        while missing > 0 and len(block := _read(file, min(size, missing))):
            missing -= len(block)
            yield block.T
        if file.format == "MP3" and 0 < missing <= _MP3_FRAME:
            yield np.zeros((audio.n_channels, missing), np.float32)
        if file.format == "FLAC" and flac_last_frames(str(audio.source)).start >= audio.n_samples:
            raise unreadable(audio.name, "it holds more audio than its header says")


def excerpts(audio: Audio, spans: list[tuple[int, int]]) -> Iterator[np.ndarray]:
    for start, stop in spans:
        # Opened anew, because a second seek in a Vorbis file lands in the wrong place.
        with _opened(audio) as file:
            origin = start
            if file.subtype == "VORBIS":  # so does a seek into its last page
                origin = min(start, audio.n_samples - _LONGEST_OGG_PAGE)
            elif file.format == "MP3":  # a frame borrows bits from earlier ones
                origin = start - 16 * _MP3_FRAME
            origin = file.seek(max(0, origin))
            part = _read(file, stop - origin)[start - origin :].T
            if file.format == "MP3" and start + part.shape[1] >= audio.n_samples - _MP3_FRAME:
                part = np.pad(part, [(0, 0), (0, stop - start - part.shape[1])])
            yield part


def _with_flac_length(audio: Audio) -> Audio:
    """Correct a header that declares exactly twice the samples, as some BAR-LT firmware does."""
    half, is_odd = divmod(audio.n_samples, 2)
    if is_odd or half - 1 not in flac_last_frames(str(audio.source)):
        return audio

    def with_length(length: int) -> Audio:
        return replace(audio, n_samples=length, has_wrong_flac_length=True)

    def reaches(length: int) -> bool:
        with suppress(AudioError):
            return next(excerpts(with_length(length), [(length - 1, length)])).size > 0
        return False

    return with_length(half) if reaches(half) and not reaches(half + 1) else audio


def _with_all_samples(audio: Audio, extent: Extent, subtype: str, endian: str) -> Audio:
    if subtype not in _SAMPLE_BYTES:
        raise unreadable(
            audio.name, f"its header was never finished, and its samples are {subtype}"
        )
    bare = BareSamples(extent.offset, subtype, extent.order.upper() if endian == "FILE" else endian)
    length = extent.size // (_SAMPLE_BYTES[subtype] * audio.n_channels)
    return replace(audio, n_samples=length, bare=bare)


def _read(file: soundfile.SoundFile, size: int) -> np.ndarray:
    if file.subtype == "PCM_16":  # numpy converts several times faster than libsndfile
        return np.multiply(file.read(size, "int16", always_2d=True), 2.0**-15, dtype=np.float32)
    return file.read(size, "float32", always_2d=True)


@contextmanager
def _opened(audio: Audio) -> Iterator[soundfile.SoundFile]:
    path = str(audio.source)
    try:
        with ExitStack() as stack:
            if audio.has_wrong_flac_length:
                corrected = stack.enter_context(_FlacOfLength(path, audio.n_samples))
                yield stack.enter_context(_UnseekableFile(corrected))
                return
            if (bare := audio.bare) is None:
                yield stack.enter_context(_UnseekableFile(_native(path)))
                return
            tail = stack.enter_context(_Tail(path, bare.offset))
            coding = (audio.sample_rate, audio.n_channels, bare.subtype, bare.endian, "RAW")
            yield stack.enter_context(_UnseekableFile(tail, "r", *coding))
    except soundfile.LibsndfileError as error:
        raise unreadable(audio.name, error.error_string) from None


def _native(path: str) -> str | bytes:
    """soundfile can't encode a name with undecodable bytes, and Windows has no such names."""
    return path if sys.platform == "win32" else os.fsencode(path)
