"""Comparing the length that a WAV, AIFF or similar header declares with what the file holds.

libsndfile reads the shorter of the two, and reports no error.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from typing import BinaryIO, Literal, NamedTuple

from .._utils import PathLike
from ._header import truncated, unreadable

ByteOrder = Literal["little", "big"]


class _ChunkFormat(NamedTuple):
    order: ByteOrder
    first_chunk: int = 12
    name_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    counted_head: int = 0  # bytes of a chunk's header that its size includes


class Extent(NamedTuple):
    """The bytes that hold samples."""

    offset: int
    size: int
    order: ByteOrder


_LAYOUTS = {
    **dict.fromkeys([b"RIFF", b"RF64", b"BW64"], _ChunkFormat("little")),
    **dict.fromkeys([b"RIFX", b"FORM"], _ChunkFormat("big")),
    b"riff": _ChunkFormat("little", 40, 16, 8, 8, 24),  # Wave64
    b"caff": _ChunkFormat("big", 8, 4, 8, 1),
}
_CHUNK_NAME = re.compile(rb"[\w ]{4}")
# Metadata that may itself be cut, and tags that editors append without a chunk around them.
_TRAILER = re.compile(rb"\0?(LIST|guan|wamd|iXML|bext|id3 |ID3[ \2-\4]|APETAGEX)")
_ID3V1_BYTES = 128
_MAX_METADATA = 2**20


def undeclared_samples(file: BinaryIO, name: str) -> Extent | None:
    """Return the extent of all samples if the header declares too few. Raise if truncated."""
    total = file.seek(0, os.SEEK_END)
    layout = _LAYOUTS.get(magic := _read(file, 0, 4))
    declared = _in_chunks(file, layout) if layout else _in_plain_header(file, magic)
    if declared is None:
        return None
    offset, size, order = declared
    present = Extent(offset, total - offset, order)
    end = offset + size
    # A recorder that splits its files at 2 or 4 GiB writes real sizes that look like placeholders.
    has_trailer = layout is not None and end < total and _metadata_follows(file, layout, end, total)
    if _is_placeholder(size) and not has_trailer:
        return present if present.size > size or size >= 2**62 else None
    # Some writers count the padding, the chunk's head or the whole header as samples.
    if size - present.size in (0, 1, 8, offset - 8, offset):
        return None
    if size > present.size:
        raise truncated(name)
    if _read(file, end, 4) == magic:
        raise unreadable(name, "it is several files joined end to end")
    if has_trailer:
        return None
    return present if size == 0 or not _is_padding(file, end, total) else None


def read_wav_chunks(path: PathLike, names: Collection[bytes]) -> dict[bytes, bytes]:
    """Return the chunks of metadata with these names; none if it is another kind of file."""
    found: dict[bytes, bytes] = {}
    with open(path, "rb") as file:
        layout = _LAYOUTS.get(file.read(4))
        for name, offset, size in _chunks(file, layout) if layout else []:
            if name in names and size <= _MAX_METADATA:
                found[name] = found.get(name, b"") + _read(file, offset, size)
    return found


def _chunks(
    file: BinaryIO, layout: _ChunkFormat, start: int = 0
) -> Iterator[tuple[bytes, int, int]]:
    """Yield the name, offset and size of each chunk's content."""
    position, head_bytes = start or layout.first_chunk, layout.name_bytes + layout.size_bytes
    total, long_size = file.seek(0, os.SEEK_END), None
    while position + head_bytes <= total:
        head = _read(file, position, head_bytes)
        if head[0] == 0 or not head[:4].isascii():
            return
        position += head_bytes
        size = max(0, int.from_bytes(head[layout.name_bytes :], layout.order) - layout.counted_head)
        if head[:4] == b"ds64":  # RF64 keeps the real size of the data here
            long_size = int.from_bytes(_read(file, position + 8, 8), "little")
        elif head[:4] == b"data" and long_size is not None and size == 2**32 - 1:
            size = long_size
        yield head[:4], position, size
        position += size + -size % layout.alignment


def _in_chunks(file: BinaryIO, layout: _ChunkFormat) -> Extent | None:
    for name, offset, size in _chunks(file, layout):
        if name in (b"data", b"SSND"):
            lead = 4 if layout is _LAYOUTS[b"caff"] else 0
            if name == b"SSND":
                lead = 8 + int.from_bytes(_read(file, offset, 4), "big")
            return Extent(offset + lead, max(0, size - lead), layout.order)
    return None


def _in_plain_header(file: BinaryIO, magic: bytes) -> Extent | None:
    if magic in (b".snd", b"dns."):
        order: ByteOrder = "big" if magic == b".snd" else "little"
        offset, size = (int.from_bytes(_read(file, at, 4), order) for at in (4, 8))
        return Extent(offset, size, order)
    if magic == b"NIST":
        text = _read(file, 0, 1024)
        field = rb"(sample_count|channel_count|sample_n_bytes) -\w+ (\d+)"
        counts = [int(count) for _, count in re.findall(field, text)]
        if len(counts) == 3 and text[8:16].strip().isdigit() and b"shorten" not in text:
            return Extent(int(text[8:16]), counts[0] * counts[1] * counts[2], "little")
    return None


def _is_placeholder(size: int) -> bool:
    """Programs that write to a pipe declare about the largest size that there is room for."""
    return size >= 2**62 or any(-8 <= limit - size <= 2**16 for limit in (2**31, 2**32))


def _metadata_follows(file: BinaryIO, layout: _ChunkFormat, end: int, total: int) -> bool:
    if _TRAILER.match(_read(file, end, 9)):
        return True
    # Writers disagree on whether a chunk of odd size is padded.
    for start in {end, end + -end % layout.alignment}:
        for name, offset, size in _chunks(file, layout, start):
            if _CHUNK_NAME.fullmatch(name) and offset + size <= total + 1:
                return True
            break
    return False


def _is_padding(file: BinaryIO, end: int, total: int) -> bool:
    """Whether only a few stray bytes, an old tag or unused space follow the samples."""
    if total - end >= _ID3V1_BYTES and _read(file, total - _ID3V1_BYTES, 3) == b"TAG":
        total -= _ID3V1_BYTES
    starts = range(end, total, _MAX_METADATA)
    blocks = (_read(file, start, min(_MAX_METADATA, total - start)) for start in starts)
    return total - end < 16 or not any(block.strip(b"\0") for block in blocks)


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)
