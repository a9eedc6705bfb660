"""Whether an MP3, Ogg or FLAC file is whole, and whether libsndfile would read all of it."""

from __future__ import annotations

import mmap
import os
import re
from functools import cache
from typing import BinaryIO

from ._header import truncated

_KBPS = {
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}
_RATE_DIVISORS = {0xFA: 1, 0xF2: 2, 0xE2: 4}  # MPEG 1, 2 and 2.5, each with layer III
_MP3_SYNC = re.compile(rb"\xff[\xfa\xfb\xf2\xf3\xe2\xe3]")
_LENGTH_HEADER = re.compile(rb"(?:Xing|Info)\0\0\0[\3\7\13\17](.{4})(.{4})", re.DOTALL)
_ID3V1_BYTES = 128
_OGG_PAGE = b"OggS\0"
_OGG_FIRST_PAGE = b"OggS\0\2"
_OGG_LAST = 4
_FLAC_FRAME = re.compile(rb"\xff\xf8(?=(.).(.{4}))", re.DOTALL)  # its coding, and its number
_FLAC_TAIL = 2**18  # bytes; enough for three frames


def mp3_length(file: BinaryIO, name: str, claimed: int) -> int | None:
    """Return the number of samples, or None if only FFmpeg can tell.

    `claimed` is libsndfile's figure: from a length header, or guessed from the first frame.
    """
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = _after_tags(data, 0)
        if not _frame_bytes(data[start : start + 3]):
            return None
        header = _LENGTH_HEADER.search(data[start : start + 60])
        declared, size = (int.from_bytes(part) for part in header.groups()) if header else (0, 0)
        if header and len(data) - start - size in (0, _ID3V1_BYTES):
            return claimed
        count, end = _count_frames(data, start)
        if end > len(data) or count < declared:
            raise truncated(name)
        if header:  # more frames than declared are files that were joined
            return claimed if count <= declared + 1 else None
        length = count * (1152 if data[start + 1] & 8 else 576)
        has_other_header = re.search(b"Xing|Info|VBRI", data[start : start + 60])
        return length if length <= claimed and not has_other_header else None


def ogg_is_plain(file: BinaryIO, name: str) -> bool:
    """Refuse a cut file, and tell whether one stream runs from the first byte to the last."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        last = data.rfind(_OGG_PAGE)
        head = data[last : last + 27]
        if last < 0 or len(head) < 27 or not head[5] & _OGG_LAST:
            raise truncated(name)
        end = last + 27 + head[26] + sum(data[last + 27 : last + 27 + head[26]])
        if end > len(data):
            raise truncated(name)
        return data.find(_OGG_FIRST_PAGE, 1) < 0


def flac_last_frames(path: str) -> range:
    """Return the samples of the last full frame, by its number, and of a short one after it."""
    with open(path, "rb") as file:
        head = file.read(12)
        file.seek(max(0, file.seek(0, os.SEEK_END) - _FLAC_TAIL))
        found = _FLAC_FRAME.findall(file.read())
    frames = {(coding, ord(number.decode(errors="replace")[0])) for coding, number in found}
    block = int.from_bytes(head[8:10]) if head.startswith(b"fLaC") else 0
    # Three in a row, since samples may look like the head of a frame.
    numbers = [k for coding, k in frames if all((coding, j) in frames for j in range(k)[-2:])]
    return range(max(numbers) * block, (max(numbers) + 2) * block) if numbers else range(0)


def _count_frames(data: mmap.mmap, position: int) -> tuple[int, int]:
    """Return the number of frames, and where the last one should end."""
    count = 0
    while True:
        while size := _frame_bytes(data[position : position + 3]):
            count, position = count + 1, position + size
        following = _next_frame(data, _after_tags(data, position))
        if following is None:
            return count, position
        position = following


def _next_frame(data: mmap.mmap, position: int) -> int | None:
    """Find three frames in a row, since a tag's picture may hold what looks like one."""
    while match := _MP3_SYNC.search(data, position):
        start = end = match.start()
        for _ in range(3):
            size = _frame_bytes(data[end : end + 3])
            end += size
        if size:
            return start
        position = start + 1
    return None


def _frame_bytes(head: bytes) -> int:
    return _size_of(head[1], head[2]) if len(head) == 3 and head[0] == 0xFF else 0


@cache
def _size_of(version: int, rates: int) -> int:
    divisor = _RATE_DIVISORS.get(version & 0xFE)
    rate = (44_100, 48_000, 32_000, 0)[rates >> 2 & 3]
    kbps = _KBPS[divisor == 1][rates >> 4]
    if not (divisor and rate and kbps):
        return 0
    return (144_000 if divisor == 1 else 72_000) * kbps * divisor // rate + (rates >> 1 & 1)


def _after_tags(data: mmap.mmap, position: int) -> int:
    while len(head := data[position : position + 10]) == 10 and head.startswith(b"ID3"):
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:])))
        position += size + (20 if head[5] & 0x10 else 10)
    return position
