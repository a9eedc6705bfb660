"""Decoding with libsndfile, which is quick to load and to open a file with."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
import soundfile

from ._chunks import Extent, undeclared_samples
from ._header import Audio, BareSamples, truncated, unreadable
from ._streams import flac_goes_on, mp3_length, ogg_is_plain

_SAMPLE_BYTES = {
    **dict.fromkeys(["PCM_S8", "PCM_U8", "ULAW", "ALAW"], 1),
    **{"PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8},
}
_UNKNOWN_LENGTH = 2**40
_MP3_FRAME = 1152  # some encoders count their length header as one, so the audio ends that early
_LONGEST_OGG_PAGE = 2**19  # samples
_CUT_IN_LOG = ("VOC", "SVX", "MAT4", "WVE")  # rare formats, whose headers we leave to libsndfile


class _Stream(soundfile.SoundFile):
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


def probe(path: str, name: str) -> Audio | None:
    """Read the header. Return None for a file that libsndfile can't read, or not to its end."""
    with open(path, "rb") as file:
        magic = file.read(4)
        is_mpeg = magic.startswith(b"ID3") or magic >= b"\xff\xe0"
        if magic == b"OggS" and not ogg_is_plain(file, name):
            return None
        extent = undeclared_samples(file, name)
        try:
            with _Stream(_native(path)) as sound:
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
        if file.format == "FLAC" and flac_goes_on(str(audio.source), audio.n_samples):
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
            if (bare := audio.bare) is None:
                yield stack.enter_context(_Stream(_native(path)))
                return
            tail = stack.enter_context(_Tail(path, bare.offset))
            coding = (audio.sample_rate, audio.n_channels, bare.subtype, bare.endian, "RAW")
            yield stack.enter_context(_Stream(tail, "r", *coding))
    except soundfile.LibsndfileError as error:
        raise unreadable(audio.name, error.error_string) from None


def _native(path: str) -> str | bytes:
    """soundfile can't encode a name with undecodable bytes, and Windows has no such names."""
    return path if sys.platform == "win32" else os.fsencode(path)
