"""What a recorder wrote into the header of a WAV file."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from .._audio import read_wav_chunks
from .._utils import PathLike
from ._stamps import to_time

_TIME = r"(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?:\.(?P<fraction>\d+))?"
_GUANO_TIME = re.compile(
    rf"^\s*Timestamp\s*:\s*(?P<year>\d{{4}})-(?P<month>\d\d)-(?P<day>\d\d)[T ]{_TIME}"
    r"(?P<zone>[ !-~]*)",
    re.M,
)
_GUANO_EXPANSION = re.compile(r"^\s*TE\s*:\s*([1-9]\d{0,3})\b", re.M)
_AUDIOMOTH_TIME = re.compile(
    rf"Recorded at {_TIME} (?P<day>\d\d)/(?P<month>\d\d)/(?P<year>\d{{4}})"
    r"(?: \((?P<zone>UTC[-+\d: ]*)\))?"
)
_AUDIOMOTH_TRIGGER = re.compile("Amplitude threshold|Frequency trigger")
# OriginationDate and OriginationTime follow 320 bytes of text, and allow several separators.
_BROADCAST_TIME = re.compile(
    r"\A.{320}(?P<year>\d{4})\D(?P<month>\d\d)\D(?P<day>\d\d)"
    r"(?P<hour>\d\d)\D(?P<minute>\d\d)\D(?P<second>\d\d)",
    re.DOTALL,
)


class Metadata(NamedTuple):
    start: datetime | None  # from GUANO or an AudioMoth's comment
    origination: datetime | None  # Broadcast WAV's time, which editors set when they save a file
    expansion: int  # seconds of audio for each real second
    is_triggered: bool  # the recorder listened throughout, but kept only what was loud
    checksum: int  # of the text; equal in pieces that were cut from one file


def read_metadata(path: PathLike) -> Metadata:
    """A file that is missing, or isn't a WAV file, has none."""
    names, chunks = (b"guan", b"LIST", b"bext"), {}
    with suppress(OSError):
        chunks = read_wav_chunks(path, names)
    guano, comment, broadcast = (chunks.get(name, b"").decode("latin-1") for name in names)
    times = filter(None, [_time(_GUANO_TIME, guano), _time(_AUDIOMOTH_TIME, comment)])
    expansion = _GUANO_EXPANSION.search(guano)
    return Metadata(
        start=min(times, key=lambda time: time.tzinfo is None, default=None),
        origination=_time(_BROADCAST_TIME, broadcast),
        expansion=int(expansion[1]) if expansion else 1,
        is_triggered=bool(_AUDIOMOTH_TRIGGER.search(comment)),
        checksum=hash((guano, comment)),
    )


def _time(pattern: re.Pattern[str], text: str) -> datetime | None:
    match = pattern.search(text)
    return to_time(match.groupdict("")) if match else None
