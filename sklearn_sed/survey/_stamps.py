"""The date and time in a recording's file name."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePath
from typing import NamedTuple

from .._utils import spelled
from ..exceptions import InputError
from ._zones import fixed_zone

_FIRST_YEAR = 1980  # a clock that was never set counts from 1970
_START = r"(?!(?<=\d)\d)"  # not in the middle of a number
_YEAR, _SHORT_YEAR = r"(?P<year>(?:19|2[01])\d\d)", r"(?P<year>[0-3]\d)"
_DAY, _TIME = r"(?P<month>\d\d)(?P<day>\d\d)", r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)"
_END = r"""
    (?!\d)
    (?: [._] (?P<fraction> (?<=\.) \d{1,6} (?=[-+Z]|$) | (?:\d{3}|\d{6}) (?=$) ) )?
    (?: [\ _]? (?P<half>[AP]M) (?![A-Za-z]) )?
    # Only offsets that some zone has, so that a counter or a latitude isn't taken for one.
    (?: (?: _ | \ (?=[UG]) )?
        (?P<zone> (?<!_) Z
                | (?:UTC|GMT) (?:[-+]\d\d?(?::?\d\d)?)?
                | \+ (?:0\d|1[0-4]) :? (?:00|30|45)
                | - (?:0[1-9]|1[0-2]) :? [03]0
                | (?<=_) -0000 )
        (?![A-Za-z\d]|\.\d) )?
"""
_STAMPS = [
    re.compile(_START + stamp + _END, re.VERBOSE)
    for stamp in (
        # AudioMoth, Song Meter (with $ once GPS has set the clock), Swift, BAR-LT
        rf"(?:(?<![^\W_])S)? {_YEAR} {_DAY} [-_$T]? {_TIME}",
        # With separators: ISO 8601, OwlSense, Pettersson, BirdNET-Pi (whose colons a copy may lose)
        rf"""{_YEAR} (?P<mark>[-_.]?) (?P<month>\d\d) (?P=mark) (?P<day>\d\d)
            (?: [-_.\ ]{{0,2}} T? | -birdnet- (?:(?P<stream>RTSP_\d+)-)? )
            (?P<hour>\d\d) [-_.:h\uf022\uf03a]? (?P<minute>\d\d) [-_.:m\uf022\uf03a]?
            (?P<second>\d\d)""",
        # SoundTrap, after its serial number
        rf"(?<=\d[._]) {_SHORT_YEAR} {_DAY} {_TIME}",
        # Gliders and handheld recorders
        rf"{_SHORT_YEAR} {_DAY} [-_T] {_TIME}",
    )
]
_HEXADECIMAL = re.compile(r"(5[89A-F]|6[0-9A-F])[0-9A-F]{6}")  # Unix time, 2016 to 2029
_CHANNELS = re.compile(r"_(_[01]_|0\+1)_$")  # a Song Meter's, between its name and the date
_DIRECTIVES = {
    **dict.fromkeys("ymdHIMS", r"\d\d?"),
    **dict.fromkeys("aAbBp", "[a-z]+?"),
    **{"Y": r"\d{4}", "j": r"\d{1,3}", "f": r"\d{1,6}", "z": r"(?:Z|[-+]\d\d:?\d\d)", "%": "%"},
}


class Stamp(NamedTuple):
    """A time in a file name, with the text before and after it."""

    time: datetime
    prefix: str = ""
    rest: str = ""
    has_short_year: bool = False  # two digits, which we assumed to come before the month

    @property
    def recorder(self) -> str:
        return _CHANNELS.sub("", self.prefix).strip("_-. ")


class TimeFormat:
    """A `strptime` pattern to look for in a name. With slashes, it reaches into the folders."""

    def __init__(self, text: str) -> None:
        codes = set(re.findall("%(.?)", text)) if isinstance(text, str) else set()
        has_date = codes & {*"Yy"} and ("j" in codes or ("d" in codes and codes & {*"mbB"}))
        is_repeated = has_date and any(text.count(f"%{code}") > 1 for code in codes - {"%"})
        has_hour = "H" in codes or {*"Ip"} <= codes
        if not (has_date and has_hour) or is_repeated or codes - set(_DIRECTIVES):
            raise InputError(
                f"{spelled('time_format')} needs the year, month, day and hour once each, as in "
                f"%d-%m-%Y_%H%M, and takes only %{' %'.join(_DIRECTIVES)}; got {text!r}."
            )

        def to_regex(part: re.Match[str]) -> str:
            regex = _DIRECTIVES[part[1]] if part[1] else re.escape(part[0])
            # A number that touches another needs its leading zero.
            neighbours = text[max(0, part.start() - 2) : part.start()], text[part.end() :][:2]
            is_packed = any(re.fullmatch("%[YyjmdHIMSf]", other) for other in neighbours)
            return r"\d\d" if is_packed and regex == r"\d\d?" else regex

        self.text, regex = text, re.sub("%(.)|.", to_regex, text)
        self._regex = re.compile(rf"{_START}(?=({regex})(?!\d))", re.I)

    def find(self, path: PurePath) -> Stamp | None:
        name = "/".join(PurePath(os.path.abspath(path)).parts[-1 - self.text.count("/") :])
        for match in self._regex.finditer(name):
            with suppress(ValueError):
                time = datetime.strptime(match[1], self.text)
                if time.year >= _FIRST_YEAR:
                    return Stamp(time, name[: match.start()], name[match.end(1) :])
        return None


def find_stamp(path: PurePath) -> Stamp | None:
    """Read the time in the name of one of the recorders that we know."""
    # Eight decimal digits are more often a serial number, unless named as an AudioMoth would.
    if _HEXADECIMAL.fullmatch(path.stem) and (not path.stem.isdigit() or path.suffix == ".WAV"):
        return Stamp(datetime.fromtimestamp(int(path.stem, 16), UTC))
    for pattern in _STAMPS:
        for match in pattern.finditer(path.stem):
            if time := to_time(fields := match.groupdict("")):
                prefix = path.stem[: match.start()] + fields.get("stream", "")
                return Stamp(time, prefix, path.stem[match.end() :], len(fields["year"]) == 2)
    return None


def to_time(fields: Mapping[str, str]) -> datetime | None:
    """Build a time from a pattern's named groups; None if it is impossible."""
    names = ("year", "month", "day", "hour", "minute", "second")
    year, month, day, hour, minute, second = (int(fields[name]) for name in names)
    year += 2000 if len(fields["year"]) == 2 else 0
    if half := fields.get("half"):
        hour = hour % 12 + (12 if half == "PM" else 0)
    micro = int(fields.get("fraction", "")[:6].ljust(6, "0"))
    with suppress(ValueError):
        zone = fixed_zone(fields.get("zone", "").strip())
        time = datetime(year, month, day, hour, minute, second, micro, zone)
        return time if _FIRST_YEAR <= year < 2200 else None
    return None
