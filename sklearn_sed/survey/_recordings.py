"""Joining detections with the recordings that they came from, on one clock."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, NamedTuple

from .._audio import open_audio
from .._core import Events, check_within, to_events
from .._utils import PathLike, check_choice, find_files, progress, spelled
from ..exceptions import AnnotationError, AudioError, InputError
from ..io import NameIndex, detect_format, read_event_table, read_events, respell
from ._clock import Clock, read_clock, to_zone
from ._names import find_recordings, spell_paths
from ._sites import find_sites

_WITHOUT_EMPTY_ROWS = ("raven", "kaleidoscope")


class Surveyed(NamedTuple):
    """One recording. `duration` is 0 if it can't be read, and `events` None if not analysed."""

    site: str
    clock: Clock
    duration: float
    events: Events | None


class Survey(NamedTuple):
    recordings: dict[str, Surveyed]
    zone: tzinfo | None
    lost: list[str]  # unreadable and without a time, so that they belong nowhere


def load_survey(
    detections: Any,
    recordings: Any,
    *,
    sites: Any = None,
    timezone: str | tzinfo | None = None,
    recorder_timezone: str | tzinfo | None = None,
    start_times: Mapping[str, datetime] | None = None,
    unlisted: str | None = None,
) -> Survey:
    """Read the headers, clocks and detections. `summarize` describes the parameters."""
    check_choice(unlisted, spelled("unlisted"), [None, "skipped", "silent"])
    shown, assumed = to_zone(timezone, "timezone"), to_zone(recorder_timezone, "recorder_timezone")
    is_one = isinstance(recordings, str | os.PathLike)
    paths = find_recordings([recordings] if is_one else list(recordings))
    places, found = find_sites(sites, paths), _detections(detections, list(paths))
    if unlisted is None and len(found) < len(paths):
        _check_lists_silent_recordings(detections)
    surveyed, lost = {}, []
    for name, path in progress(paths.items(), "reading headers"):
        events, duration = found.get(name), _duration(path, is_needed=name in found)
        if events is None and duration and unlisted == "silent":
            events = Events()
        if events is not None:
            check_within(events, duration, name)
        given = (start_times or {}).get(name)
        if clock := Clock(given).assuming(given.tzinfo) if given else read_clock(path):
            surveyed[name] = Surveyed(places[name], clock.assuming(assumed), duration, events)
        elif duration:
            raise InputError(
                f"{path} has no clock time in its metadata or name. Name it like "
                "SITE_20240501_053000.wav; expand an AudioMoth's T.WAV file with its own app."
            )
        else:
            lost.append(name)
    if not surveyed:
        raise InputError(f"None of the recordings, such as {lost[0]}, can be read.")
    return Survey(surveyed, _common_zone(surveyed, shown), lost)


def _duration(path: Path, *, is_needed: bool) -> float:
    try:
        return open_audio(path).duration
    except AudioError:
        if is_needed:
            raise
        return 0.0


def _detections(detections: Any, names: list[str]) -> dict[str, Events]:
    spellings = spell_paths(names)
    exact = {**{text: name for name, text in spellings.items()}, **{name: name for name in names}}
    index, where = NameIndex(names), "the detections"
    if isinstance(detections, Mapping):
        table = {os.fspath(name): events for name, events in detections.items()}
    elif not isinstance(detections, str | os.PathLike):
        raise InputError(f"detections must be a path or {{name: events}}, got {detections!r:.60}.")
    elif os.path.isdir(detections):
        table = _read_folder(detections, index)
    else:
        table, where = read_event_table(detections), str(detections)
    found: dict[str, Events] = {}
    for text, events in table.items():
        if (name := exact.get(text)) is None:
            if (position := index.find(text, where)) is None:
                raise AnnotationError(
                    f"{text} is in {where}, but not among the recordings. Give the folder that "
                    "the detections came from."
                )
            name = names[position]
        if name in found:
            raise AnnotationError(f"{name} is in {where} under two names. Keep one.")
        if events is not None:
            found[name] = to_events(events, name)
            if not found[name].is_complete:
                raise InputError(f"{name} is only partly labelled in {where}, so can't be counted.")
    return found


def _read_folder(folder: PathLike, index: NameIndex) -> dict[str, Events]:
    table = {}
    for path in find_files(folder, frozenset([".txt", ".csv", ".tsv", ".ann"])):
        if (position := index.find_owner(path.relative_to(folder).as_posix())) is not None:
            if (name := index.names[position]) in table:
                raise AnnotationError(f"{folder} holds two files for {name}. Keep one.")
            table[name] = read_events(path)
    if not table:
        raise AnnotationError(f"No file in {folder} is named after one of the recordings.")
    return dict(zip(table, respell(list(table.values())), strict=True))


def _check_lists_silent_recordings(detections: Any) -> None:
    if isinstance(detections, Mapping) or os.path.isdir(detections):
        return
    if (format := detect_format(detections)) in _WITHOUT_EMPTY_ROWS:
        raise InputError(
            f"{detections} lacks some recordings, and a {format} table doesn't say whether they "
            f"had no events or were not analysed. Set {spelled('unlisted')} to silent or skipped."
        )


def _common_zone(recordings: dict[str, Surveyed], wanted: tzinfo | None) -> tzinfo | None:
    examples = {item.clock.start.utcoffset(): name for name, item in recordings.items()}
    zones = {name: recordings[name].clock.start.tzinfo for name in examples.values()}
    if (unknown := examples.get(None)) and (wanted or len(examples) > 1):
        known = next((f", but {name} is in {zone}" for name, zone in zones.items() if zone), "")
        raise InputError(
            f"The time zone of {unknown} is unknown{known}. Say what its recorder's clock was "
            f"set to with {spelled('recorder_timezone')}."
        )
    if wanted is None and len(zones) > 1:
        both = " and ".join(f"{name} is in {zone}" for name, zone in list(zones.items())[:2])
        raise InputError(f"{both}. Choose the zone of the summary with {spelled('timezone')}.")
    return wanted or next(iter(zones.values()))
