"""Counting detections and recorded time by site and by hour or day."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import TYPE_CHECKING

import numpy as np

from .._core import Event, Label, sorted_labels
from .._utils import PathLike, check_choice, expand, object_array, spelled
from ..exceptions import InputError
from ._detections import Detections, Name
from ._recordings import Survey, SurveyRecording, load_survey
from ._sites import Sites
from ._verdicts import Verdicts, judged_detections, with_true_shares
from ._zones import with_zone

if TYPE_CHECKING:
    import pandas as pd

PERIODS = ("hour", "day", "hour_of_day")
_MAX_ROWS = 5_000_000
_EPSILON = 1e-6  # seconds, the resolution of clock times
_QUARTER_HOUR = 900  # seconds; every zone's offset, and every change of it, is a multiple


def summarize(
    detections: Detections[Name],
    recordings: PathLike | Iterable[PathLike],
    *,
    by: str = "hour",
    sites: Sites = None,
    classes: Iterable[Label] = (),
    timezone: str | tzinfo | None = None,
    recorder_timezone: str | tzinfo | None = None,
    time_format: str | None = None,
    clock: str | None = None,
    start_times: Mapping[str, datetime] | None = None,
    unlisted: str | None = None,
    verdicts: Verdicts | None = None,
) -> pd.DataFrame:
    """Count detections by site, period and class, beside the time that was recorded.

    An event counts in the period of its onset. Its seconds, and those of a recording, are split
    among the periods that they cross. The flat line of a dead microphone counts as not recorded.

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
        Classes to list even if they were never detected. One that ``detect`` could not report,
        because the model lacks it or the thresholds dropped it, is ``"not analysed"``.
    timezone : str or tzinfo, optional
        The zone of the summary, such as ``"Europe/Oslo"``. By default that of the recordings.
    recorder_timezone : str or tzinfo, optional
        What the clock was set to, such as ``"UTC+2"``, for recordings that don't say.
    time_format : str, optional
        A `strptime` pattern for the time in a name, such as ``"%d-%m-%Y_%H%M"``.
    clock : {"header", "name"}, optional
        Which to believe where the two give different times. By default that is an error.
    start_times : dict of datetime by name, optional
        Used in place of :func:`start_time`.
    unlisted : {"skipped", "silent"}, optional
        Whether a recording that `detections` lacks was not analysed, or had no events. By
        default not analysed; for a Raven table you must choose.
    verdicts : path, or iterable of Verdict, optional
        On some of these detections, or on others by the same model and settings.

    Returns
    -------
    DataFrame
        ``site``, the period under the name of `by`, ``label``, ``count``, ``seconds``,
        ``count_per_hour``, ``recorded_seconds``, ``analysed_seconds``, ``skipped_recordings``
        and ``status``, for each period from a site's first recording to its last. The first
        three numbers are missing where no audio was analysed. With `verdicts`, also the expected
        ``true_share`` of each count, and its 95% interval, ``true_share_low`` to
        ``true_share_high``.
    """
    check_choice(by, spelled("by"), PERIODS)
    survey = load_survey(
        detections,
        recordings,
        classes,
        sites=sites,
        timezone=timezone,
        recorder_timezone=recorder_timezone,
        time_format=time_format,
        clock=clock,
        start_times=start_times,
        unlisted=unlisted,
    )
    judged = None if verdicts is None else judged_detections(survey, verdicts)
    return tabulate(survey, by, judged)


def tabulate(survey: Survey, by: str, judged: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return the summary. `judged` is from `judged_detections`, for the true shares."""
    import pandas as pd

    sites: dict[str, list[SurveyRecording]] = {}
    for item in survey.recordings.values():
        sites.setdefault(item.site, []).append(item)
    heard = {event.label for item in survey.recordings.values() for event in item.events or ()}
    # Without any class, the recorded time is still worth listing.
    labels: list[Label | None] = [*sorted_labels([*heard, *survey.unheard])] or [None]
    is_searched = np.array([label not in survey.not_searched for label in labels])
    tables, rows_left, first_row = [], _MAX_ROWS, 0
    counted_in = {}  # by site, the summary's row for each detection
    for site, items in sorted(sites.items()):
        edges = _edges(items, survey.zone or UTC, by)
        periods = pd.to_datetime(edges[:-1].astype(np.int64), unit="s", utc=True)
        periods = periods.tz_convert(survey.zone)
        rows = np.arange(len(periods))
        if by == "hour_of_day":
            rows, periods = periods.hour.to_numpy(), pd.RangeIndex(24)
        if (rows_left := rows_left - len(periods) * len(labels)) < 0:
            raise InputError(
                f"The summary would pass the limit of {_MAX_ROWS:,} rows at {site}, which runs "
                f"from {periods[0]} to {periods[-1]}. Check its clock, or set {spelled('by')} "
                "to day or hour_of_day."
            )
        place = {"site": site, by: periods.repeat(len(labels))}
        totals, cells = _totals(items, edges, rows, len(periods), labels, is_searched)
        counted_in[site] = first_row + cells
        first_row += len(totals["label"])
        tables.append(pd.DataFrame(place | totals))
    summary = pd.concat(tables, ignore_index=True).astype({"count": "Int64"})
    return summary if judged is None else with_true_shares(summary, judged, counted_in)


def _edges(items: list[SurveyRecording], zone: tzinfo, by: str) -> np.ndarray:
    """Return the Unix times at which the local clock begins a new hour or day."""
    import pandas as pd

    start = min(_start(item) for item in items)
    stop = max(_start(item) + max(item.duration / item.clock.expansion, 1e-3) for item in items)
    day_before = datetime.fromtimestamp(start, zone).date() - timedelta(1)
    first = datetime.combine(day_before, time(), zone).timestamp()
    grid = np.arange(first, stop + 2 * 86_400, _QUARTER_HOUR).astype(np.int64)
    local = pd.to_datetime(grid, unit="s", utc=True).tz_convert(zone).tz_localize(None)
    seconds = local.to_numpy().astype("datetime64[s]").astype(np.int64)
    if by == "day":  # a clock that goes back across midnight doesn't begin the day twice
        is_new = np.diff(np.maximum.accumulate(seconds // 86_400)) > 0
    else:  # a clock that goes back repeats an hour, or half of one
        is_new = (np.diff(seconds // 3600) != 0) | (np.diff(seconds) != _QUARTER_HOUR)
    edges = grid[1:][is_new].astype(float)
    low, high = np.searchsorted(edges, [start + _EPSILON, stop - _EPSILON])
    return edges[low - 1 : high + 1]


def _start(item: SurveyRecording) -> float:
    """An unknown zone is counted like UTC, which has no summer time."""
    return with_zone(item.clock.start, UTC).timestamp()


def _totals(
    items: list[SurveyRecording],
    edges: np.ndarray,
    rows: np.ndarray,
    n_rows: int,
    labels: list[Label | None],
    is_searched: np.ndarray,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the columns of one site, and the row in which each detection is counted.

    `rows` says which row each period adds to.
    """
    origins, edges = np.array([_start(item) for item in items]) - edges[0], edges - edges[0]
    scales = np.array([1 / item.clock.expansion for item in items])
    is_skipped = np.array([item.events is None for item in items])

    def split(spans: list[tuple[int, float, float]]) -> tuple[np.ndarray, ...]:
        """Cut (recording, start, stop) rows at the edges, as `_split` does."""
        table = np.array(spans).reshape(-1, 3)
        source = table[:, 0].astype(int)
        starts, stops = origins[source] + scales[source] * table[:, 1:].T
        span, period, length = _split(starts, stops, edges)
        return span, source[span], rows[period], length

    def per_cell(row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.bincount(row, weights, n_rows).round(6).repeat(len(labels))

    _, source, row, length = split([(i, *s) for i, item in enumerate(items) for s in item.live])
    recorded, analysed = per_cell(row, length), per_cell(row, length * ~is_skipped[source])
    # An unreadable recording is skipped in the period of its start. A dead one is not skipped.
    extents = [item.live if item.duration else [(0.0, 0.0)] for item in items]
    _, source, row, _ = split([(i, s[0][0], s[-1][1]) for i, s in enumerate(extents) if s])
    skipped = per_cell(row, is_skipped[source])

    columns = {label: column for column, label in enumerate(labels)}
    found = [(i, event) for i, item in enumerate(items) for event in item.events or ()]
    column = np.array([columns[event.label] for _, event in found], int)
    span, _, row, length = split([(i, *_recorded_part(event, items[i])) for i, event in found])
    cells = row * len(labels) + column[span]
    first_cells = cells[np.diff(span, prepend=-1) > 0]
    count = np.bincount(first_cells, minlength=len(recorded))
    seconds = np.bincount(cells, length, len(recorded)).round(6)

    has_recordings = (skipped > 0) | (analysed > 0)
    analysed = analysed * np.tile(is_searched, n_rows)
    where_known = np.where(analysed > 0, 1.0, np.nan)
    states = object_array(["not recorded", "not analysed", "nothing heard", "heard"])
    state = np.select([count + seconds > 0, analysed > 0, has_recordings], [3, 2, 1])
    return {
        "label": np.tile(object_array(labels), n_rows),
        "count": count * where_known,
        "seconds": seconds * where_known,
        "count_per_hour": 3600 * count / (analysed * where_known),
        "recorded_seconds": recorded,
        "analysed_seconds": analysed,
        "skipped_recordings": skipped.astype(int),
        "status": states[state],
    }, first_cells


def _recorded_part(event: Event, item: SurveyRecording) -> tuple[float, float]:
    """Clip an event that overhangs the end of its recording, or a dead stretch of it."""
    start, stop = next((span for span in item.live if event.onset < span[1]), item.live[-1])
    onset = min(max(event.onset, start), stop - 2 * _EPSILON * item.clock.expansion)
    return onset, min(event.offset, stop)


def _split(starts: np.ndarray, stops: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, ...]:
    """Cut spans at the edges. Return each piece's span, period and length."""
    first = (np.searchsorted(edges, starts + _EPSILON) - 1).clip(0, len(edges) - 2)
    span, period = expand(first, np.maximum(np.searchsorted(edges, stops - _EPSILON), first + 1))
    length = np.minimum(stops[span], edges[period + 1]) - np.maximum(starts[span], edges[period])
    return span, period, length.clip(0)
