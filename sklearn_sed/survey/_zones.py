"""Time zones: reading their names, and choosing one for a summary."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from .._utils import spelled
from ..exceptions import InputError

_OFFSET = re.compile(r"(?:UTC|GMT|Z)? ?(?:([-+])(\d\d?)(?::?([0-5]\d))?)?", re.I)


def to_zone(zone: str | tzinfo | None, parameter: str) -> tzinfo | None:
    """Read ``UTC``, ``UTC+2``, ``-03:30`` or a name such as ``Europe/Oslo``."""
    if zone is None or isinstance(zone, tzinfo):
        return zone
    with suppress(ValueError, KeyError, OSError, AttributeError):
        return fixed_zone(zone.strip()) or ZoneInfo(zone.strip())
    raise InputError(
        f"{spelled(parameter)} must be like UTC, UTC+2, UTC-3:30 or Europe/Oslo, got {zone!r}."
    )


def fixed_zone(text: str) -> tzinfo | None:
    """Read an offset from UTC, such as ``Z``, ``UTC+2`` or ``-0330``; None for other text."""
    if not text or not (match := _OFFSET.fullmatch(text)):
        return None
    offset = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
    return timezone(-offset if match[1] == "-" else offset)


def with_zone(time: datetime, zone: tzinfo | None) -> datetime:
    """Give a time without a zone the offset that `zone` has then."""
    if zone is None or time.tzinfo is not None:
        return time
    # A fixed offset, since a recorder doesn't put its clock forward within a recording.
    return time.replace(tzinfo=timezone(zone.utcoffset(time) or timedelta()))


def summary_zone(
    starts: Mapping[str, datetime], wanted: tzinfo | None, recorders: tzinfo | None
) -> tzinfo | None:
    """Return the zone to count in, and refuse to mix zones unless the user chose one."""
    examples = {start.tzinfo: name for name, start in starts.items()}
    known = [f"{name} is in {zone}" for zone, name in examples.items() if zone]
    if None in examples and (wanted or known):
        contrast = f", but {known[0]}" if known else ""
        raise InputError(
            f"The time zone of {examples[None]} is unknown{contrast}. Say what its recorder's "
            f"clock was set to with {spelled('recorder_timezone')}."
        )
    if wanted:
        return wanted
    # One zone with summer time explains two offsets.
    for zone in filter(None, [recorders, *examples]):
        if all(s.astimezone(zone).utcoffset() == s.utcoffset() for s in starts.values()):
            return zone
    if known:
        raise InputError(
            f"{' and '.join(known[:2])}. Choose the zone of the summary with {spelled('timezone')}."
        )
    return None
