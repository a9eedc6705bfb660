"""When each recording began: its header and its name, checked against each other."""

from __future__ import annotations

import re
import warnings
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import NamedTuple

from .._utils import PathLike, check_choice, spelled
from ._metadata import Metadata, read_metadata
from ._stamps import Stamp, TimeFormat, find_stamp
from ._zones import to_zone, with_zone

_TRIGGERED_NAME = re.compile(r"\d{8}_\d{6}T$")
_PIECE = re.compile(
    r"(?P<stem>.*?)(?:[-_. ]?(?P<word>part|piece|seg|segment|chunk)[-_ ]?|[-_. ](?=\d{3,4}$))"
    r"(?P<number>\d{1,4})",
    re.I,
)
_TOLERANCE = timedelta(seconds=60)  # a recorder may name a file a little before or after it begins


class Clock(NamedTuple):
    """The start of a recording, and how many of its seconds make one real second."""

    start: datetime
    expansion: int = 1

    def at(self, seconds: float) -> datetime:
        return self.start + timedelta(seconds=seconds / self.expansion)


class TimeInfo(NamedTuple):
    """What is known of a recording's time. With a `conflict`, its `clock` is only a guess."""

    clock: Clock | None
    stamp: Stamp | None
    metadata: Metadata
    conflict: str | None = None  # a message for the user


def start_time(path: PathLike, *, time_format: str | None = None) -> datetime | None:
    """Return the clock time at which a recording began.

    It comes from GUANO metadata, an AudioMoth's header comment, the file's name, or a Broadcast
    WAV header. If header and name disagree, you get the header's time and a warning.

    Parameters
    ----------
    path : path
        If there is no such file, only the name is used.
    time_format : str, optional
        A :meth:`~datetime.datetime.strptime` pattern for the time in the name, such as
        ``"%d-%m-%Y_%H%M"``.

    Returns
    -------
    datetime or None
        Without `tzinfo` if the recorder didn't say its time zone. None if it gave no time.
    """
    reader = ClockReader(time_format)
    info = reader.read({"": Path(path)}, {"": 0.0})[""]
    if info.conflict:
        warnings.warn(info.conflict, stacklevel=2)
    return info.clock.start if info.clock else None


class ClockReader:
    """Reads a survey's clocks together, since only that shows which files are pieces of one."""

    def __init__(
        self,
        time_format: str | None = None,
        clock: str | None = None,
        recorder_timezone: str | tzinfo | None = None,
    ) -> None:
        check_choice(clock, spelled("clock"), [None, "header", "name"])
        self.format = None if time_format is None else TimeFormat(time_format)
        self.trusted, self.zone = clock, to_zone(recorder_timezone, "recorder_timezone")

    def __repr__(self) -> str:
        return repr([self.format and self.format.text, self.trusted, str(self.zone)])

    def read(
        self, paths: Mapping[str, Path], durations: Mapping[str, float]
    ) -> dict[str, TimeInfo]:
        infos = {name: self._read_one(path) for name, path in paths.items()}
        if self.trusted is None:
            infos |= _with_copied_headers(infos, paths)
            infos |= _with_day_first(infos, paths)
        for numbers in _numbered_pieces(infos, paths):
            infos |= self._end_to_end(numbers, infos, paths, durations)
        return infos

    def _read_one(self, path: Path) -> TimeInfo:
        metadata = read_metadata(path)
        stamp = (self.format and self.format.find(path)) or find_stamp(path)
        if _TRIGGERED_NAME.search(path.stem):  # its silences were cut out, so it has no clock
            return TimeInfo(None, stamp, metadata)
        named = stamp.time if stamp else None
        header, conflict = metadata.start, None
        if self.trusted == "header" or not named:
            header = header or metadata.origination
        start = header or named
        if header and named:
            if self.trusted == "name":
                start = with_zone(named, self.zone or header.tzinfo)
            elif agreed := self._agreed(header, named):
                start = agreed
            elif self.trusted is None:
                conflict = (
                    f"{path} begins at {header} by its header, but at {named} by its name. To "
                    f"say which is right, set {spelled('clock')} to header or name."
                )
        clock = Clock(with_zone(start, self.zone), metadata.expansion) if start else None
        return TimeInfo(clock, stamp, metadata, conflict)

    def _agreed(self, header: datetime, named: datetime) -> datetime | None:
        """Return the time that both mean, with the zone of whichever has one."""
        known = header.tzinfo or named.tzinfo
        for zone in filter(None, [known, self.zone, UTC]):  # what one without a zone may be in
            first, second = with_zone(header, zone), with_zone(named, zone)
            if abs(first - second) <= _TOLERANCE:
                if not first.microsecond and first == second.replace(microsecond=0):
                    first = first.replace(microsecond=second.microsecond)
                return first.astimezone(known) if known else first.replace(tzinfo=None)
        return None

    def _end_to_end(
        self,
        numbers: dict[str, int],
        infos: Mapping[str, TimeInfo],
        paths: Mapping[str, Path],
        durations: Mapping[str, float],
    ) -> dict[str, TimeInfo]:
        """Time numbered files that claim one start, if they are surely the pieces of one file."""
        names = sorted(numbers, key=numbers.__getitem__)
        first, lowest = infos[names[0]], numbers[names[0]]
        clocks = [clock for name in names if (clock := infos[name].clock)]
        ends = [clock.at(durations[name]) for clock, name in zip(clocks, names, strict=True)]
        if all(end <= clock.start for end, clock in zip(ends, clocks[1:], strict=False)):
            return {}  # they don't overlap, so the numbers may be milliseconds
        is_whole = [numbers[name] for name in names] == list(range(lowest, lowest + len(names)))
        is_whole &= lowest <= 1 and all(durations[name] for name in names[:-1])
        piece = _PIECE.fullmatch(paths[names[0]].stem)
        # Otherwise 001 and 002 could be two recorders, or two channels.
        if is_whole and (lowest == 0 or (piece and piece["word"]) or first.metadata.start):
            clock, placed = clocks[0], {}
            if clock.start.microsecond == 1000 * lowest:  # the number was read as milliseconds
                clock = clock._replace(start=clock.start.replace(microsecond=0))
            for name in names:
                placed[name] = infos[name]._replace(clock=clock)
                clock = clock._replace(start=clock.at(durations[name]))
            return placed
        conflict = (
            f"{paths[names[0]]} and {paths[names[1]].name} begin in the same second. If they are "
            "pieces of one recording, name each by its start, or number all of them from 000. "
            f"If they are simultaneous, set {spelled('clock')} to name."
        )
        return {} if self.trusted else {n: infos[n]._replace(conflict=conflict) for n in names}


def _with_copied_headers(
    infos: Mapping[str, TimeInfo], paths: Mapping[str, Path]
) -> dict[str, TimeInfo]:
    """Pieces that kept the header of the whole file take their time from their names."""
    groups: dict[object, dict[str, datetime]] = defaultdict(dict)
    for name, (clock, stamp, metadata, _) in infos.items():
        if clock and stamp and metadata.start:
            key = paths[name].parent, stamp.prefix, stamp.time.tzinfo is None, metadata.checksum
            groups[key][name] = stamp.time
    changed = {}
    for times in groups.values():
        earliest = min(times, key=times.__getitem__)
        # The first piece ties the names to the header's clock, if it agrees with the header.
        clock, *_, conflict = infos[earliest]
        for name, time in times.items():
            if clock and not conflict and time > times[earliest]:
                later = clock._replace(start=clock.start + (time - times[earliest]))
                changed[name] = infos[name]._replace(clock=later, conflict=None)
    return changed


def _with_day_first(
    infos: Mapping[str, TimeInfo], paths: Mapping[str, Path]
) -> dict[str, TimeInfo]:
    """Flag six-digit dates that lie years apart as YYMMDD, but close together as DDMMYY."""
    dates = {
        name: stamp.time.date()
        for name, (_, stamp, metadata, _) in infos.items()
        if stamp and stamp.has_short_year and not metadata.start
    }
    try:
        swapped = [d.replace(year=2000 + d.day, day=d.year - 2000) for d in dates.values()]
    except ValueError:
        return {}
    if not dates or max(swapped) - min(swapped) >= (max(dates.values()) - min(dates.values())) / 2:
        return {}
    conflict = (
        f"The dates in names such as {paths[next(iter(dates))]} may begin with the day or the "
        f"year. Give {spelled('time_format')}, such as %d%m%y_%H%M%S or %y%m%d_%H%M%S."
    )
    return {name: infos[name]._replace(conflict=conflict) for name in dates}


def _numbered_pieces(
    infos: Mapping[str, TimeInfo], paths: Mapping[str, Path]
) -> list[dict[str, int]]:
    """Group files that begin in one second, and whose names differ only in a final number."""
    groups: dict[object, dict[str, int]] = defaultdict(dict)
    for name, path in paths.items():
        clock = infos[name].clock
        if clock and (piece := _PIECE.fullmatch(path.stem)):
            key = path.parent, piece["stem"], path.suffix, clock.start.replace(microsecond=0)
            groups[key][name] = int(piece["number"])
    return [numbers for numbers in groups.values() if len(numbers) > 1]
