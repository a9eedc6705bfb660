"""Labelled scenes, from synthetic sounds or a user's clips."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch

from .._core import Recording
from .._utils import (
    PathLike,
    RandomStateLike,
    check_choice,
    check_count,
    check_number,
    draw_seeds,
    progress,
)
from ..exceptions import InputError
from ..geometry import resolve_positions
from ._acoustics import EARS, FreeField, Head, Reverberant, Room
from ._bunch import dataset
from ._clips import load_clip, split_clips
from ._placement import Placement, facing_of
from ._scene import SceneMixer
from ._synthesis import SOUNDS, synthesize

_PAIRS = {"stereo": np.array([[0, 0.1, 0], [0, -0.1, 0]]), "binaural": EARS}


def make_soundscapes(
    n_recordings: int = 24,
    *,
    duration: float = 10.0,
    sample_rate: int = 16_000,
    n_classes: int = 4,
    polyphony: int = 2,
    snr: tuple[float, float] = (-15.0, 12.0),
    mic_positions: ArrayLike | str | None = None,
    moving: float = 0.25,
    same_class: float = 0.0,
    distances: tuple[float, float] | None = None,
    azimuth_only: bool | None = None,
    n_groups: int = 4,
    sources: PathLike | None = None,
    rooms: bool | None = None,
    random_state: RandomStateLike = 0,
) -> Bunch:
    """Make labelled scenes of overlapping sounds in noise. Nothing is downloaded.

    Parameters
    ----------
    n_recordings : int, default=24
    duration : float, default=10.0
        Seconds in each.
    sample_rate : int, default=16000
    n_classes : int, default=4
        Up to 8 synthetic classes. Ignored with `sources`.
    polyphony : int, default=2
        Most events at once.
    snr : (float, float), default=(-15, 12)
        Range of an event's level above the noise, in dB.
    mic_positions : array of shape (n, 3) or str, optional
        With an array, events have directions. By default mono. The names are "tetrahedral", "foa"
        (first-order ambisonics), "stereo" (a pair 20 cm apart, left first) and "binaural" (ears on
        a spherical head).
    moving : float, default=0.25
        With an array, the share of sources that move.
    same_class : float, default=0.0
        The chance that a sound joins one on another track, as a second source of its class.
        Otherwise that happens only by accident.
    distances : (float, float), optional
        With an array, the range of the sources' distances in metres, which events then carry.
        Far sources are fainter and more reverberant; `snr` holds at the middle of the range.
    azimuth_only : bool, optional
        Keep sources on the horizon, and label no elevation. For a pair or a line of microphones,
        they stay in the half plane that it faces: the front, or the left if it points forward.
        By default only for "stereo" and "binaural".
    n_groups : int, default=4
        Groups share no clip and no room.
    sources : path, optional
        A folder of isolated clips, in one subfolder for each label, to use instead of synthetic
        sounds. Silence around a sound is trimmed.
    rooms : bool, optional
        Simulate rooms, which needs the extra ``rooms``. By default only with `sources`. A head
        gets diffuse reverberation instead.
    random_state : int, default=0

    Returns
    -------
    Bunch
        ``data`` (Recording), ``target``, ``groups`` and ``classes``; with `sources` also
        ``clips``, the files heard in each recording.
    """
    count, rate = (
        check_count(n_recordings, "n_recordings"),
        check_count(sample_rate, "sample_rate", 8000),
    )
    n_groups = min(check_count(n_groups, "n_groups"), count)
    if check_count(n_classes, "n_classes") > len(SOUNDS) and sources is None:
        raise InputError(f"There are {len(SOUNDS)} synthetic classes, not n_classes={n_classes}.")
    name = mic_positions if isinstance(mic_positions, str) else None
    positions = _positions(mic_positions, name)
    azimuth_only = name in _PAIRS if azimuth_only is None else azimuth_only
    distances = None if distances is None else _checked_distances(distances, positions)
    mixer = SceneMixer(
        check_number(duration, "duration", 0.5, 3600),
        check_count(polyphony, "polyphony"),
        snr,
        check_number(same_class, "same_class", 0, 1),
        Placement(
            mic_positions is not None,
            check_number(moving, "moving", 0, 1),
            azimuth_only,
            facing_of(positions) if azimuth_only else None,
            distances,
        ),
    )
    rng = np.random.default_rng(draw_seeds(random_state, 1))
    clips = None if sources is None else split_clips(sources, n_groups, rng)
    in_rooms = sources is not None if rooms is None else rooms

    groups = np.arange(count) % n_groups
    data, target = [], []
    heard: list[list[str]] = [[] for _ in groups]
    for index in progress(range(count), "making scenes"):

        def draw_sound(label: str | None, index: int = index) -> tuple[str, np.ndarray]:
            if clips is None:
                label = list(SOUNDS)[rng.integers(n_classes)] if label is None else label
                return label, synthesize(label, rng, rate)
            by_label = clips[groups[index]]
            label = list(by_label)[rng.integers(len(by_label))] if label is None else label
            path = by_label[label][rng.integers(len(by_label[label]))]
            heard[index].append(str(path))
            return label, load_clip(path, rate, rng)

        space = Head(rate) if name == "binaural" else FreeField(positions, rate)
        if in_rooms and name != "binaural":
            space = Room(positions, rate, rng, distances[1] if distances else None)
        elif in_rooms or distances:
            space = Reverberant(space, rng)
        samples, events = mixer.render(draw_sound, space, rng)
        data.append(
            Recording(samples[0] if mic_positions is None else samples, rate, f"scene {index}")
        )
        target.append(events)
    return dataset(data, target, groups, **({} if clips is None else {"clips": heard}))


def _positions(mic_positions: ArrayLike | str | None, name: str | None) -> np.ndarray | None:
    """Return the microphones' positions, or None for ambisonics."""
    if mic_positions is None:
        return np.zeros((1, 3))
    if name in (None, "tetrahedral"):
        return resolve_positions(mic_positions)
    check_choice(name, "mic_positions", ["tetrahedral", "foa", *_PAIRS])
    return _PAIRS.get(str(name))


def _checked_distances(
    distances: tuple[float, float], positions: np.ndarray | None
) -> tuple[float, float]:
    if np.shape(distances) != (2,):
        raise InputError(f"distances is (nearest, farthest) in metres, got {distances!r}.")
    if positions is not None and len(positions) == 1:
        raise InputError("distances needs an array. Give mic_positions too.")
    radius = 0 if positions is None else np.linalg.norm(positions - positions.mean(0), axis=1).max()
    nearest = check_number(distances[0], "the nearest of distances", radius, above=True)
    return nearest, check_number(distances[1], "the farthest of distances", nearest, 100)
