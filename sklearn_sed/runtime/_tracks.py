"""From directions by frame to sources, each with a continuous track."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np

from .._core import LABEL_RATE
from .._utils import TOLERANCE
from ..geometry import angle_between, to_angles
from ._excerpt import ScoreExcerpt
from ._signals import moving_mean, runs

# Time is counted in cells, which are the 100 ms of a label's frame.
STATIC_SPREAD = 5.0  # degrees; a source that strays less from its mean gets no trajectory
STATIC_RATIO = 1.3  # likewise, between its farthest and nearest distance
GATE = 30.0  # degrees within which a candidate continues a track
PATIENCE = 10  # cells that a track waits for its next candidate
SMOOTHING = 4  # cells on either side
SHORTEST = 5  # cells; a briefer change of direction or count is taken for noise
FAINT_SHARE = 0.02
EXTRA_SHARE = 0.13  # of the evidence, that a second or third source needs
EXTRA_PROBABILITY = 0.2
RECENT = 20  # cells in which the sources of an event in progress are told apart
CURRENT = 3  # cells whose mean is the current direction of a class with one source


class Place(TypedDict, total=False):
    """The fields of an `Event` that say where its source is."""

    azimuth: float
    elevation: float | None
    distance: float | None
    trajectory: tuple[tuple[float, ...], ...]
    track: int


Source = tuple[int, int, Place]  # with its first frame, and the one after its last


def locate(excerpt: ScoreExcerpt, column: int, start: int, stop: int) -> list[Source]:
    """Return the sources in a run of active frames."""
    if not excerpt.has_directions:
        return [(start, stop, {})]
    cells, edges = _cells(excerpt, start, stop)

    def row_times(first: int, last: int) -> np.ndarray:
        onset = excerpt.start_time(edges[first])
        return np.append(onset, cells[first + 1 : last] / LABEL_RATE)

    if "peaks" not in excerpt.outputs:
        vectors = excerpt.between("directions", start, stop)[:, column].astype(float)
        vectors = np.add.reduceat(vectors, edges[:-1] - start)
        return [(start, stop, describe_place(row_times(0, len(cells)), vectors))]
    peaks = _peaks_by_cell(excerpt, column, edges)
    if not peaks[:, 0, :2].any():  # so faint that no direction was looked for
        return [(start, stop, {})]
    found: list[Source] = []
    ends: dict[int, int] = {}  # the cell from which each track number is free again
    for first, last, track in _sources(np.nan_to_num(peaks)):
        place = _describe_path(row_times(first, last), track.path(first, last), peaks)
        place["track"] = next(n for n in range(len(ends) + 1) if ends.get(n, 0) <= first)
        ends[place["track"]] = last
        found.append((edges[first], edges[last], place))
    return found


def locate_ongoing(excerpt: ScoreExcerpt, column: int, start: int, stop: int) -> list[Source]:
    """Return the sources at the end of a run, each with its place there.

    Only the latest frames are read, so a source that is in all of them begins with the run.
    """
    if not excerpt.has_directions:
        return [(start, stop, {})]
    per_cell, one_row = excerpt.frame_rate / LABEL_RATE, np.zeros(1)
    if "peaks" not in excerpt.outputs:
        first = max(start, stop - math.ceil(CURRENT * per_cell))
        vectors = excerpt.between("directions", first, stop)[:, column].astype(float)
        return [(start, stop, describe_place(one_row, vectors.sum(axis=0, keepdims=True)))]
    _, edges = _cells(excerpt, max(start, stop - math.ceil(RECENT * per_cell)), stop)
    peaks = _peaks_by_cell(excerpt, column, edges)
    found: list[Source] = []
    for first, last, track in _sources(np.nan_to_num(peaks)):
        if last == len(peaks):
            place = _describe_path(one_row, track.path(last - 1, last), peaks)
            place["track"] = len(found)
            found.append((edges[first] if first else start, stop, place))
    return found


def _cells(excerpt: ScoreExcerpt, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells of some frames, and the frames at which those cells begin and end."""
    times = np.arange(start, stop) / excerpt.frame_rate
    cells, firsts = np.unique(np.floor((times + TOLERANCE) * LABEL_RATE), return_index=True)
    return cells, start + np.append(firsts, stop - start)


def _peaks_by_cell(excerpt: ScoreExcerpt, column: int, edges: np.ndarray) -> np.ndarray:
    middles = (edges[:-1] + edges[1:]) // 2
    return excerpt.outputs["peaks"][middles - excerpt.origin, column].astype(float)


def _describe_path(times: np.ndarray, path: np.ndarray, peaks: np.ndarray) -> Place:
    has_elevation, has_distance = ~np.isnan(peaks[0, 0, [2, 5]])
    return describe_place(times, path[:, :3], path[:, 3] if has_distance else None, has_elevation)


@dataclass(eq=False)
class _Track:
    """Candidates from about one direction, as rows of (cell, x, y, z, share, distance)."""

    rows: list[list[float]] = field(default_factory=list)
    heading: tuple[float, ...] = (0.0, 0.0, 0.0)

    def add(self, cell: int, x: float, y: float, z: float, share: float, distance: float) -> None:
        self.rows.append([cell, x, y, z, share, distance])
        a, b, c = self.heading
        self.heading = (0.7 * a + share * x, 0.7 * b + share * y, 0.7 * c + share * z)

    def closeness(self, x: float, y: float, z: float) -> float:
        a, b, c = self.heading
        return (a * x + b * y + c * z) / (math.hypot(a, b, c) + 1e-12)

    def shares(self, n_cells: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the cells that the track spans, and its smoothed share of the evidence in each."""
        table = np.array(self.rows)
        seen = table[:, 0].astype(int)
        first, last = max(0, seen[0] - 1), min(n_cells, seen[-1] + 2)
        dense = np.bincount(seen - first, table[:, 4], last - first)
        return np.arange(first, last), moving_mean(dense, SMOOTHING)

    def path(self, first: int, last: int) -> np.ndarray:
        """Return a smoothed unit vector and distance for each cell."""
        table = np.array(self.rows)
        weights = table[:, 4:5] ** 2 + 1e-9
        means = moving_mean(table[:, [1, 2, 3, 5]] * weights, 2) / moving_mean(weights, 2)
        return np.transpose([np.interp(np.arange(first, last), table[:, 0], v) for v in means.T])


def _link(peaks: np.ndarray) -> list[_Track]:
    """Let each candidate, the strongest first, continue the nearest free track."""
    tracks: list[_Track] = []
    alive: list[_Track] = []
    gate = math.cos(math.radians(GATE))
    for cell, candidates in enumerate(peaks.tolist()):
        alive = [track for track in alive if cell - track.rows[-1][0] <= PATIENCE]
        for rank, (x, y, z, share, _, distance) in enumerate(candidates):
            if rank and share < FAINT_SHARE:
                continue
            near = [(t.closeness(x, y, z), t) for t in alive if t.rows[-1][0] < cell]
            closeness, track = max(near, key=lambda pair: pair[0], default=(-1.0, None))
            if track is None or closeness < gate:
                track = _Track()
                tracks.append(track)
                alive.append(track)
            track.add(cell, x, y, z, share, distance)
    return tracks


def _sources(peaks: np.ndarray) -> list[tuple[int, int, _Track]]:
    """Choose, in each cell, as many of the strongest tracks as there are sources."""
    n_cells, tracks = len(peaks), _link(peaks)
    counts = 1 + (moving_mean(peaks[:, 1:, 4], SMOOTHING) > EXTRA_PROBABILITY).sum(axis=1)
    spans = [track.shares(n_cells) for track in tracks]
    cell, share = (np.concatenate(parts) for parts in zip(*spans, strict=True))
    # A track's mean share counts too, so that two equally likely directions, such as front and
    # back for a pair of microphones, don't alternate.
    means = np.array([shares.sum() / max(len(shares), PATIENCE) for _, shares in spans])
    sizes = [len(shares) for _, shares in spans]
    order = np.lexsort((-share - np.repeat(means, sizes), cell))
    rank = np.empty(len(cell), int)
    rank[order] = np.arange(len(cell)) - np.searchsorted(cell[order], cell[order])
    chosen = (rank == 0) | ((rank < counts[cell]) & (share > EXTRA_SHARE))
    by_track = zip(tracks, spans, np.split(chosen, np.cumsum(sizes)[:-1]), strict=True)
    found = [
        ([cells[first], cells[last - 1] + 1], track)
        for track, (cells, _), is_chosen in by_track
        for first, last in runs(is_chosen, 2, SHORTEST)
    ]
    found.sort(key=lambda source: source[0][0])
    found = found or [([0, n_cells], tracks[means.argmax()])]
    # The class is active throughout, so extend the sources over the cells that none of them has.
    latest = found[0][0]
    latest[0] = 0
    for span, _ in found[1:]:
        latest[1] = max(latest[1], span[0])
        latest = span if span[1] > latest[1] else latest
    latest[1] = n_cells
    return [(first, last, track) for (first, last), track in found]


def describe_place(
    times: np.ndarray,
    vectors: np.ndarray,
    distances: np.ndarray | None = None,
    has_elevation: bool = True,
) -> Place:
    """Return a source's mean place or, if it moves, a trajectory with a row for each cell."""
    mean = vectors.sum(axis=0)
    changes_distance = distances is not None and distances.max() > STATIC_RATIO * distances.min()
    if angle_between(vectors, mean).max() <= STATIC_SPREAD and not changes_distance:
        azimuth, elevation = map(float, to_angles(mean))
        return {
            "azimuth": azimuth,
            "elevation": elevation if has_elevation else None,
            "distance": None if distances is None else distances.mean(),
        }
    azimuths, elevations = to_angles(vectors)
    columns = [times, azimuths, elevations if has_elevation else elevations * np.nan]
    rows = np.column_stack(columns if distances is None else [*columns, distances])
    return {"trajectory": tuple(map(tuple, rows.tolist()))}
