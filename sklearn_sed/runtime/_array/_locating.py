"""Choosing an event's source among the sounds around it, and following that source."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..._core import LABEL_RATE, Event, Label
from .._signals import moving_mean
from .._thresholding import Decoding
from .._tracks import Place, describe_place
from ._evidence import BACKGROUND_CELLS, ArrayAudio, Evidence, GrowingEvidence
from ._geometry import Geometry

# Sources that are heard in these cells, before the onset and after the offset, are likely others.
_BEFORE, _AFTER = (-7, -2), (2, 5)
_CONTEXT_PENALTY = 0.5
_LEAST_KEPT = 0.2  # of a direction's votes, since a detection may be only a part of its sound
#: Seconds of audio, before an event and after it, that its direction depends on.
LOOKBACK, LOOKAHEAD = BACKGROUND_CELLS / LABEL_RATE + 0.2, _AFTER[1] / LABEL_RATE + 0.2
_OVERLAPPED_WEIGHT = 0.2  # of a cell in which another event is going on
_ONSET_SHARE, _ONSET_CELLS = 0.5, 4  # the first cells' extra weight, against that of all cells
_TURN_COST, _JUMP_COST = 0.05, 5.0  # for a degree, and for any angle; a usual cell gives 0.5
_SMOOTHING = 3  # cells on either side
_PIECE_CELLS = 600  # a longer event is followed in pieces, to bound memory
_RECENT_CELLS = 15  # in which an event in progress is followed
_YOUNG_CELLS = 5  # until then, such an event's onset and frequency bounds are still settling

# Says for each of some times within an event whether another event is going on.
Overlaps = Callable[[Event, np.ndarray], np.ndarray]


def overlaps_of_events(events: Sequence[Event]) -> Overlaps:
    onsets, offsets = np.sort([[e.onset for e in events], [e.offset for e in events]], axis=1)
    return lambda _, t: np.searchsorted(onsets, t, "right") - np.searchsorted(offsets, t) > 1


def overlaps_of_scores(
    values: np.ndarray,
    frame_rate: float,
    classes: Sequence[Label],
    settings: Mapping[Label, Decoding],
    origin: int = 0,
) -> Overlaps:
    """Use frame scores from the frame `origin` on. A stream has them before the events end."""
    thresholds = np.array([settings[label].threshold for label in classes])

    def overlaps(event: Event, times: np.ndarray) -> np.ndarray:
        frames = np.rint(times * frame_rate).astype(int) - origin
        is_active = values.take(frames, axis=0, mode="clip") > thresholds
        return np.delete(is_active, classes.index(event.label), axis=1).any(axis=1)

    return overlaps


def locate_event(geometry: Geometry, audio: ArrayAudio, event: Event, overlaps: Overlaps) -> Event:
    """Return the event with a direction or a trajectory, unless its audio can give none."""
    event = replace(event, azimuth=None, elevation=None, trajectory=None)
    vectors = np.zeros((0, 3))
    if not _is_faulty(geometry, audio, event):
        evidence = Evidence(geometry, audio, event)
        cells = np.arange(evidence.n_cells)
        times = event.onset + cells / LABEL_RATE
        weights = _cell_weights(event, cells, overlaps)
        pieces = np.array_split(cells, 1 + len(cells) // _PIECE_CELLS)
        vectors = np.vstack([_follow(geometry, evidence, p, weights[p]) for p in pieces])
    if not vectors.any():
        warnings.warn(
            f"Some events in {audio.name} get no direction: a channel is silent there, or all "
            "are copies of one.",
            stacklevel=2,
        )
        return event
    return replace(event, **_place(geometry, times, vectors))


class OngoingSource:
    """Gives the current direction of one class's events in progress."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry, self._onset = geometry, 0.0
        self._evidence: GrowingEvidence | None = None
        self._place: Place = {}

    def locate(self, audio: ArrayAudio, event: Event, overlaps: Overlaps) -> Event:
        """Return the event with the direction at its offset, unless its audio can give none."""
        geometry, evidence = self._geometry, self._evidence
        is_other = abs(event.onset - self._onset) * LABEL_RATE > _YOUNG_CELLS
        if evidence is None or is_other or evidence.n_cells <= _YOUNG_CELLS:
            if _is_faulty(geometry, audio, event):
                return event
            self._evidence = evidence = GrowingEvidence(geometry, audio, event)
            self._onset = event.onset
        elif int((event.offset - self._onset) * LABEL_RATE) == evidence.n_cells:
            return replace(event, **self._place)
        evidence.grow(audio, event.offset)
        cells = np.arange(max(0, evidence.n_cells - _RECENT_CELLS), evidence.n_cells)
        latest = _follow(geometry, evidence, cells, _cell_weights(event, cells, overlaps))[-1:]
        self._place = _place(geometry, np.zeros(1), latest) if latest.any() else {}
        return replace(event, **self._place)


def _is_faulty(geometry: Geometry, audio: ArrayAudio, event: Event) -> bool:
    """Whether a channel is dead in the event's first seconds."""
    first = min(int(event.onset * audio.sample_rate), audio.n_samples - 1)
    seconds = min(max(event.duration, 1 / LABEL_RATE), 5.0)
    stop = min(first + max(2, round(seconds * audio.sample_rate)), audio.n_samples)
    return geometry.is_faulty(audio.read(first, stop))


def _cell_weights(event: Event, cells: np.ndarray, overlaps: Overlaps) -> np.ndarray:
    """Weigh an event's cells, up to its last, by whether it is alone in them."""
    times = event.onset + cells / LABEL_RATE
    middles = (times + np.append(times[1:], event.offset)) / 2
    return np.where(overlaps(event, middles), _OVERLAPPED_WEIGHT, 1.0)


def _place(geometry: Geometry, times: np.ndarray, vectors: np.ndarray) -> Place:
    if not geometry.has_elevation:
        vectors[:, 2] = 0
    return describe_place(times, vectors, None, geometry.has_elevation)


def _follow(
    geometry: Geometry, evidence: Evidence, cells: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return a vector toward the source for each cell, longer where it is heard better."""
    votes = evidence.votes(cells[0], cells[-1] + 1)
    if not votes.any():
        return np.zeros((len(cells), 3))
    usual = np.median(votes.max(axis=1)) + 1e-6 * votes.max()

    def presence(votes: np.ndarray) -> np.ndarray:
        """Scale to below 1, so that a loud moment can't outvote the rest of the event."""
        return votes / (votes.max(axis=1, keepdims=True) + usual)

    contexts = []
    if cells[0] == 0:
        contexts.append(evidence.votes(max(_BEFORE[0], evidence.first_cell), _BEFORE[1]))
        early = np.exp(-cells / _ONSET_CELLS)
        weights = weights * (1 + _ONSET_SHARE * early / early.mean())
    if (end := cells[-1] + 1) == evidence.n_cells:
        contexts.append(evidence.votes(end + _AFTER[0], min(end + _AFTER[1], evidence.stop_cell)))
    heard = presence(votes)
    around = sum(presence(context).mean(axis=0) for context in contexts if len(context))
    gains = np.maximum(heard - _CONTEXT_PENALTY * around, _LEAST_KEPT * heard)
    path, jumps = _best_path(geometry, gains * (weights / weights.mean())[:, None])

    # The votes around the path place the source between the grid's directions.
    near = geometry.neighbours[:, path].T
    shares = np.take_along_axis(heard, near, axis=1) ** 2 + 1e-9
    vectors = (shares[:, :, None] * geometry.directions[near]).sum(axis=1)
    stretches = pairwise([0, *jumps, len(cells)])
    return np.vstack([moving_mean(vectors[start:stop], _SMOOTHING) for start, stop in stretches])


def _best_path(geometry: Geometry, gains: np.ndarray) -> tuple[list[int], list[int]]:
    """Return each cell's direction by Viterbi's algorithm, and the cells at which it jumps.

    A jump is a change of source, as when two calls in a row are detected as one event.
    """
    costs, totals = _TURN_COST * geometry.angles, gains.astype(np.float32)
    for previous, current in pairwise(totals):
        turned = (previous[geometry.neighbours] - costs).max(axis=0)
        current += np.maximum(turned, previous.max() - _JUMP_COST)
    path, jumps = [int(totals[-1].argmax())], []
    for cell in range(len(totals) - 1, 0, -1):
        previous, near = totals[cell - 1], geometry.neighbours[:, path[-1]]
        turned = previous[near] - costs[:, path[-1]]
        if turned.max() >= previous.max() - _JUMP_COST:
            path.append(int(near[turned.argmax()]))
        else:
            path.append(int(previous.argmax()))
            jumps.append(cell)
    return path[::-1], jumps[::-1]
