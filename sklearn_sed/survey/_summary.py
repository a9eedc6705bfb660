"""Counting detections and recorded time by site and hour or day."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import Label, sorted_labels
from .._utils import check_choice, expand, object_array, spelled
from ..exceptions import InputError
from ..io import name_key
from ._recordings import Survey, Surveyed, load_survey

if TYPE_CHECKING:
    import pandas as pd

PERIODS = ("hour", "day", "hour_of_day")
_MAX_ROWS = 5_000_000
_EDGE = 1e-6  # seconds; clock times are no finer


def summarize(
    detections: Any,
    recordings: Any,
    *,
    by: str = "hour",
    sites: Any = None,
    classes: Iterable[Label] = (),
    timezone: str | tzinfo | None = None,
    recorder_timezone: str | tzinfo | None = None,
    start_times: Mapping[str, datetime] | None = None,
    unlisted: str | None = None,
) -> pd.DataFrame:
    """Count detections by site, period and class, beside the time that was recorded.

    An event counts in the period of its onset. Its seconds, and those of a recording, are split
    among the periods that they cross.

    Parameters
    ----------
    detections : path, or dict of Events by file name
        What ``sklearn-sed detect`` wrote: a table, or a folder with a file for each recording.
    recordings : path or list of paths
        Folders or files. A recording's name is its path below the folder that holds them all.
    by : {"hour", "day", "hour_of_day"}, default="hour"
        ``"hour_of_day"`` pools the days.
    sites : str or dict, optional
        A pattern whose first group finds the site in a name, or sites by name. By default the
        first subfolder, or else the recorder's name before the date.
    classes : list, optional
        Classes to list even if they were never detected.
    timezone : str or tzinfo, optional
        The zone of the summary, such as ``"Europe/Oslo"``. By default that of the recordings.
    recorder_timezone : str or tzinfo, optional
        What the clock was set to, such as ``"UTC+2"``, for recordings that don't say.
    start_times : dict of datetime by name, optional
        Used in place of :func:`start_time`.
    unlisted : {"skipped", "silent"}, optional
        Whether a recording that `detections` lacks was not analysed, or had no events. By
        default not analysed; for a Raven table you must choose.

    Returns
    -------
    DataFrame
        ``site``, the period under the name of `by`, ``label``, ``count``, ``seconds``,
        ``count_per_hour``, ``recorded_seconds``, ``analysed_seconds``, ``skipped_recordings``
        and ``status``, for each period from a site's first recording to its last. The first
        three numbers are missing where no audio was analysed.
    """
    check_choice(by, spelled("by"), PERIODS)
    survey = load_survey(
        detections,
        recordings,
        sites=sites,
        timezone=timezone,
        recorder_timezone=recorder_timezone,
        start_times=start_times,
        unlisted=unlisted,
    )
    if survey.lost:
        message = f"Left out, having neither readable audio nor a time: {', '.join(survey.lost)}."
        warnings.warn(message, stacklevel=2)
    return tabulate(survey, by, classes)


def tabulate(survey: Survey, by: str, classes: Iterable[Label] = ()) -> pd.DataFrame:
    import pandas as pd

    sites: dict[str, list[Surveyed]] = {}
    for item in survey.recordings.values():
        sites.setdefault(item.site, []).append(item)
    heard = {event.label for item in survey.recordings.values() for event in item.events or ()}
    keys = set(map(name_key, heard))
    unheard = [label for label in classes if name_key(label) not in keys]
    # Without any class, the recorded time is still worth listing.
    labels: list[Any] = sorted_labels([*heard, *unheard]) or [None]
    tables, room = [], _MAX_ROWS
    for site, items in sorted(sites.items()):
        edges = _edges(items, survey.zone or UTC, by)
        periods = pd.to_datetime(edges[:-1].astype(np.int64), unit="s", utc=True)
        periods = periods.tz_convert(survey.zone)
        rows = np.arange(len(periods))
        if by == "hour_of_day":
            rows, periods = periods.hour.to_numpy(), pd.RangeIndex(24)
        if (room := room - len(periods) * len(labels)) < 0:
            raise InputError(
                f"The summary would pass the limit of {_MAX_ROWS:,} rows at {site}, which runs "
                f"from {periods[0]} to {periods[-1]}. Check its clock, or set {spelled('by')} "
                "to day or hour_of_day."
            )
        place = {"site": site, by: periods.repeat(len(labels))}
        tables.append(pd.DataFrame(place | _totals(items, edges, rows, len(periods), labels)))
    return pd.concat(tables, ignore_index=True).astype({"count": "Int64"})


def _edges(items: list[Surveyed], zone: tzinfo, by: str) -> np.ndarray:
    """Return the Unix times that bound the periods, which follow the zone's summer time."""
    start = min(_start(item) for item in items)
    stop = max(_start(item) + max(item.duration / item.clock.expansion, 1e-3) for item in items)
    first, last = (datetime.fromtimestamp(edge, zone).date() for edge in (start, stop))
    days = [first + timedelta(day) for day in range((last - first).days + 2)]
    edges = np.array([datetime.combine(day, time(), zone).timestamp() for day in days])
    if by != "day":
        edges = np.arange(edges[0], edges[-1] + 3600, 3600)
    low, high = np.searchsorted(edges, [start + _EDGE, stop - _EDGE])
    return edges[low - 1 : high + 1]


def _start(item: Surveyed) -> float:
    """An unknown zone is counted like UTC, which has no summer time."""
    return item.clock.assuming(UTC).start.timestamp()


def _totals(
    items: list[Surveyed], edges: np.ndarray, rows: np.ndarray, n_rows: int, labels: list[Any]
) -> dict[str, np.ndarray]:
    """Return the columns of one site; `rows` says which row each period adds to."""
    columns = {label: column for column, label in enumerate(labels)}
    starts, edges = np.array([_start(item) for item in items]) - edges[0], edges - edges[0]
    scales = np.array([1 / item.clock.expansion for item in items])
    stops = starts + scales * [item.duration for item in items]
    is_skipped = np.array([item.events is None for item in items])
    owner, period, length = _split(starts, stops, edges)
    recorded, analysed, skipped = (
        np.bincount(rows[period], weights, n_rows).round(6).repeat(len(labels))
        for weights in (length, length * ~is_skipped[owner], is_skipped[owner])
    )

    found = [(i, e) for i, item in enumerate(items) for e in item.events or ()]
    source, column = np.array([(i, columns[e.label]) for i, e in found], int).reshape(-1, 2).T
    times = np.array([(e.onset, e.offset) for _, e in found]).reshape(-1, 2).T
    onsets, offsets = starts[source] + scales[source] * times
    # An event may overhang its recording a little, but nothing was heard out there.
    onsets = np.minimum(onsets, stops[source] - 2 * _EDGE)
    owner, period, length = _split(onsets, np.minimum(offsets, stops[source]), edges)
    cells = rows[period] * len(labels) + column[owner]
    count = np.bincount(cells[np.diff(owner, prepend=-1) > 0], minlength=len(recorded))
    seconds = np.bincount(cells, length, len(recorded)).round(6)

    where_known = np.where(analysed > 0, 1.0, np.nan)
    states = object_array(["not recorded", "not analysed", "nothing heard", "heard"])
    state = np.select([count + seconds > 0, analysed > 0, skipped > 0], [3, 2, 1])
    return {
        "label": np.tile(object_array(labels), n_rows),
        "count": count * where_known,
        "seconds": seconds * where_known,
        "count_per_hour": 3600 * count / (analysed * where_known),
        "recorded_seconds": recorded,
        "analysed_seconds": analysed,
        "skipped_recordings": skipped.astype(int),
        "status": states[state],
    }


def _split(starts: np.ndarray, stops: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, ...]:
    """Cut spans at the edges. Return each piece's span, period and length."""
    first = (np.searchsorted(edges, starts + _EDGE) - 1).clip(0, len(edges) - 2)
    owner, period = expand(first, np.maximum(np.searchsorted(edges, stops - _EDGE), first + 1))
    length = np.minimum(stops[owner], edges[period + 1]) - np.maximum(starts[owner], edges[period])
    return owner, period, length.clip(0)
