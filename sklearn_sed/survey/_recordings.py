"""Loading a survey: each recording's site, clock, length and detections."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping
from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple, TypedDict, Unpack

from .._audio import Audio, open_audio
from .._core import Events, Label, check_within
from .._utils import PathLike, check_choice, progress, spelled
from ..exceptions import AudioError, InputError
from ..io import name_key
from ._clock import Clock, ClockReader, TimeInfo
from ._detections import Detections, Name, check_lists_silent_recordings, match_detections
from ._names import find_recordings
from ._searched import not_searched
from ._silence import Span, dead_spans, lies_within, live_spans
from ._sites import Sites, find_sites
from ._zones import summary_zone, to_zone, with_zone


class SurveyOptions(TypedDict, total=False):
    """The parameters of `summarize` that say how to read a survey."""

    sites: Sites
    timezone: str | tzinfo | None
    recorder_timezone: str | tzinfo | None
    time_format: str | None
    clock: str | None
    start_times: Mapping[str, datetime] | None
    unlisted: str | None


class SurveyRecording(NamedTuple):
    site: str
    clock: Clock
    duration: float  # 0 if it can't be read
    events: Events | None  # None if it wasn't analysed
    live: list[Span]  # the seconds in which the microphone worked


class Survey(NamedTuple):
    recordings: dict[str, SurveyRecording]
    zone: tzinfo | None
    unheard: list[Label]  # the listed classes that have no detection
    not_searched: list[Label]  # those of them that could not have had one


def load_survey(
    detections: Detections[Name],
    recordings: PathLike | Iterable[PathLike],
    classes: Iterable[Label] = (),
    **options: Unpack[SurveyOptions],
) -> Survey:
    """Read the headers, clocks and detections, and warn of what is left out."""
    unlisted = options.get("unlisted")
    check_choice(unlisted, spelled("unlisted"), [None, "skipped", "silent"])
    wanted_zone = to_zone(options.get("timezone"), "timezone")
    reader = ClockReader(
        options.get("time_format"), options.get("clock"), options.get("recorder_timezone")
    )
    paths = find_recordings(
        [recordings] if isinstance(recordings, str | os.PathLike) else list(recordings)
    )
    found = match_detections(detections, paths)
    if unlisted is None and len(found) < len(paths):
        check_lists_silent_recordings(detections)
    headers = {
        name: _open(path, is_needed=name in found)
        for name, path in progress(paths.items(), "reading headers")
    }
    durations = {name: audio.duration if audio else 0.0 for name, audio in headers.items()}
    infos = reader.read(paths, durations)
    for name, start in (options.get("start_times") or {}).items():
        if name in infos:
            clock = Clock(with_zone(start, reader.zone), infos[name].metadata.expansion)
            infos[name] = infos[name]._replace(clock=clock, conflict=None)
    clocks = _checked_clocks(infos, paths, durations)
    zone = summary_zone({name: c.start for name, c in clocks.items()}, wanted_zone, reader.zone)
    sites = find_sites(options.get("sites"), paths, infos)

    loaded = {}
    for name, clock in progress(clocks.items(), "checking for dead microphones"):
        audio, events, duration = headers[name], found.get(name), durations[name]
        if events is None and audio and unlisted == "silent":
            events = Events()
        if events is not None:
            check_within(events, duration, name)
        loaded[name] = SurveyRecording(sites[name], clock, duration, events, _live(audio, events))
    _warn_of_dead_microphones(loaded)
    _warn_of_equal_starts(loaded, infos)
    heard = {event.label for item in loaded.values() for event in item.events or ()}
    keys = set(map(name_key, heard))
    unheard = [label for label in classes if name_key(label) not in keys]
    unknown = [] if isinstance(detections, Mapping) else not_searched(detections, unheard)
    return Survey(loaded, zone, unheard, unknown)


def _open(path: Path, *, is_needed: bool) -> Audio | None:
    try:
        return open_audio(path)
    except AudioError:
        if is_needed:
            raise
        return None


def _checked_clocks(
    infos: Mapping[str, TimeInfo], paths: Mapping[str, Path], durations: Mapping[str, float]
) -> dict[str, Clock]:
    """Refuse a readable recording whose time is unknown or in doubt."""
    for name, info in infos.items():
        if durations[name] and info.conflict:
            raise InputError(info.conflict)
        if durations[name] and not info.clock:
            raise InputError(
                f"{paths[name]} has no clock time in its metadata or name. Describe the name with "
                f"{spelled('time_format')}, such as %d-%m-%Y_%H%M, or rename it like "
                "SITE_20240501_053000.wav. Expand an AudioMoth's T.WAV file with its own app."
            )
    clocks = {name: info.clock for name, info in infos.items() if info.clock}
    if not clocks:
        raise InputError(f"None of the recordings, such as {next(iter(paths))}, can be read.")
    if lost := [name for name in paths if name not in clocks]:
        _warn(f"Left out, having neither readable audio nor a time: {', '.join(lost)}.")
    return clocks


def _live(audio: Audio | None, events: Events | None) -> list[Span]:
    """A flat stretch with a detection in it counts as recorded, so that the detection does too."""
    if audio is None:
        return []
    dead = dead_spans(audio)
    if events:
        dead = [span for span in dead if not any(lies_within(event, span) for event in events)]
    spans = live_spans(audio.duration, dead)
    return spans if spans or not events else [(0.0, audio.duration)]


def _warn_of_dead_microphones(recordings: Mapping[str, SurveyRecording]) -> None:
    names = [n for n, r in recordings.items() if r.duration and r.live != [(0.0, r.duration)]]
    if names:
        _warn(
            f"All or part of {len(names)} of the recordings, such as {names[0]}, is a flat line, "
            "as from a dead microphone. That time counts as not recorded."
        )


def _warn_of_equal_starts(
    recordings: Mapping[str, SurveyRecording], infos: Mapping[str, TimeInfo]
) -> None:
    """Such files may be channels of one recorder, but also copies, or pieces of one recording."""
    seen: dict[object, str] = {}
    for name, recording in recordings.items():
        stamp, folder = infos[name].stamp, name.rpartition("/")[0]
        key = recording.site, folder, stamp and stamp.prefix, recording.clock.start
        if (other := seen.setdefault(key, name)) != name:
            _warn(
                f"{other} and {name} begin at the same time, so they count as simultaneous. If "
                "they are pieces of one recording, name each by its start."
            )
            return


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)  # at the call of summarize
