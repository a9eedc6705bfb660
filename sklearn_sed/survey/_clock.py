"""When a recording began, from what its recorder wrote into it or into its name."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import PurePath
from typing import NamedTuple
from zoneinfo import ZoneInfo

from .._audio import read_wav_chunks
from .._utils import PathLike, spelled
from ..exceptions import InputError

# Song Meters write $ once GPS has set the clock, and triggered files add parts of a second.
NAME_STAMP = re.compile(
    r"(?<!\d)(\d{4})(\d\d)(\d\d)[_$T-](\d\d)(\d\d)(\d\d)(?:_(\d{3}|\d{6})$)?(?!\d)(Z$)?"
)
_HEXADECIMAL = re.compile(r"(5[89A-F]|6[0-9A-F])[0-9A-F]{6}")  # Unix time, 2016 to 2029
_COMPRESSED_TIME = re.compile(r"\d{8}_\d{6}T$")
_GUANO_STAMP = re.compile(
    rb"^\s*Timestamp\s*:\s*(\d{4})-(\d\d)-(\d\d)[T ](\d\d):(\d\d):(\d\d)(?:\.(\d+))?([ !-~]*)", re.M
)
_GUANO_EXPANSION = re.compile(rb"^\s*TE\s*:\s*([1-9]\d{0,3})\b", re.M)
_AUDIOMOTH_COMMENT = re.compile(
    rb"Recorded at (\d\d):(\d\d):(\d\d)(?:\.(\d+))? (\d\d)/(\d\d)/(\d{4})(?: \((UTC[-+\d: ]*)\))?"
)
_OFFSET = re.compile(r"(?:UTC|GMT|Z)? ?(?:([-+])(\d\d?)(?::?([0-5]\d))?)?", re.I)
_FIRST_YEAR = 1980  # a clock that was never set counts from 1970


class Clock(NamedTuple):
    """The start of a recording, and how many of its seconds make one real second."""

    start: datetime
    expansion: int = 1

    def at(self, seconds: float) -> datetime:
        return self.start + timedelta(seconds=seconds / self.expansion)

    def assuming(self, zone: tzinfo | None) -> Clock:
        """Fill in the zone if the recorder didn't say."""
        if zone is None or self.start.tzinfo is not None:
            return self
        # A fixed offset, since a recorder doesn't put its clock forward within a recording.
        offset = timezone(zone.utcoffset(self.start) or timedelta())
        return self._replace(start=self.start.replace(tzinfo=offset))


def start_time(path: PathLike) -> datetime | None:
    """Return the clock time at which a recording began.

    It comes from GUANO metadata, an AudioMoth's header comment, or else the file's name.

    Parameters
    ----------
    path : path
        If there is no such file, only the name is used.

    Returns
    -------
    datetime or None
        Without `tzinfo` if the recorder didn't say its time zone. None if it gave no time.
    """
    clock = read_clock(path)
    return clock.start if clock else None


def read_clock(path: PathLike) -> Clock | None:
    name, chunks = PurePath(path), {}
    if _COMPRESSED_TIME.search(name.stem):
        return None  # an AudioMoth has cut the silences out, so seconds in it are not clock time
    with suppress(OSError):
        chunks = read_wav_chunks(path, (b"guan", b"LIST"))
    guano = chunks.get(b"guan", b"")
    written = [time for time in _in_metadata(guano, chunks.get(b"LIST", b"")) if time]
    start = min(written, key=lambda time: time.tzinfo is None, default=None) or _in_name(name)
    expansion = _GUANO_EXPANSION.search(guano)
    return Clock(start, int(expansion[1]) if expansion else 1) if start else None


def to_zone(zone: str | tzinfo | None, parameter: str) -> tzinfo | None:
    """Read ``UTC``, ``UTC+2``, ``-03:30`` or a name such as ``Europe/Oslo``."""
    if zone is None or isinstance(zone, tzinfo):
        return zone
    with suppress(ValueError, KeyError, OSError, AttributeError):
        return _fixed_zone(zone.strip()) or ZoneInfo(zone.strip())
    raise InputError(
        f"{spelled(parameter)} must be like UTC, UTC+2, UTC-3:30 or Europe/Oslo, got {zone!r}."
    )


def _in_metadata(guano: bytes, comments: bytes) -> Iterator[datetime | None]:
    if match := _GUANO_STAMP.search(guano):
        yield _time(*(part.decode() for part in match.groups(b"")))
    if match := _AUDIOMOTH_COMMENT.search(comments):
        *time, day, month, year, zone = (part.decode() for part in match.groups(b""))
        yield _time(year, month, day, *time, zone)


def _in_name(name: PurePath) -> datetime | None:
    # Eight decimal digits are more often a serial number, unless named as an AudioMoth would.
    if _HEXADECIMAL.fullmatch(name.stem) and (not name.stem.isdigit() or name.suffix == ".WAV"):
        return datetime.fromtimestamp(int(name.stem, 16), UTC)
    match = NAME_STAMP.search(name.stem)
    return _time(*match.groups("")) if match else None


def _time(*parts: str) -> datetime | None:
    """Join the digits of year to second, those of a fraction, and the zone."""
    *whole, fraction, zone = parts
    year, month, day, hour, minute, second = map(int, whole)
    with suppress(ValueError):
        micro = int(fraction[:6].ljust(6, "0"))
        time = datetime(year, month, day, hour, minute, second, micro, _fixed_zone(zone.strip()))
        return time if _FIRST_YEAR <= year < 2200 else None
    return None


def _fixed_zone(text: str) -> tzinfo | None:
    if not text or not (match := _OFFSET.fullmatch(text)):
        return None
    offset = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
    return timezone(-offset if match[1] == "-" else offset)
