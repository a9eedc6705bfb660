"""Labelled scenes, from synthetic sounds or a user's clips."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._core import Event, Events, Recording, in_time_order
from .._utils import PathLike, check_count, check_number, draw_seeds, progress
from ..exceptions import InputError
from ..geometry import resolve_positions, to_vector
from ._acoustics import FreeField, Room
from ._bunch import dataset
from ._clips import deal_clips, load_clip
from ._synthesis import SOUNDS, background, synthesize

_NOISE_LEVEL = 0.005
_DEGREES_PER_STEP = 5


def make_soundscapes(
    n_recordings: int = 24,
    *,
    duration: float = 10.0,
    sample_rate: int = 16_000,
    n_classes: int = 4,
    polyphony: int = 2,
    snr: tuple[float, float] = (-15.0, 12.0),
    mic_positions: Any = None,
    moving: float = 0.25,
    n_groups: int = 4,
    sources: PathLike | None = None,
    rooms: bool | None = None,
    random_state: Any = 0,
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
    mic_positions : array of shape (n, 3), "tetrahedral" or "foa", optional
        With an array, or first-order ambisonics, events have directions. By default mono.
    moving : float, default=0.25
        With an array, the share of sources that move.
    n_groups : int, default=4
        Groups share no clip and no room.
    sources : path, optional
        A folder of isolated clips, in one subfolder for each label, to use instead of synthetic
        sounds. Silence around a sound is trimmed.
    rooms : bool, optional
        Simulate rooms, which needs the extra ``rooms``. By default only with `sources`.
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
    plan = _Plan(
        check_number(duration, "duration", 0.5, 3600),
        check_count(polyphony, "polyphony"),
        snr,
        check_number(moving, "moving", 0, 1),
        has_directions=mic_positions is not None,
    )
    if mic_positions is None:
        positions: np.ndarray | None = np.zeros((1, 3))
    else:
        is_ambisonic = isinstance(mic_positions, str) and mic_positions == "foa"
        positions = None if is_ambisonic else resolve_positions(mic_positions)
    rng = np.random.default_rng(draw_seeds(random_state, 1))
    clips = None if sources is None else deal_clips(sources, n_groups, rng)
    in_rooms = sources is not None if rooms is None else rooms

    groups = np.arange(count) % n_groups
    data, target = [], []
    heard: list[list[str]] = [[] for _ in groups]
    for index in progress(range(count), "making scenes"):

        def draw_sound(index: int = index) -> tuple[str, np.ndarray]:
            if clips is None:
                label = list(SOUNDS)[rng.integers(n_classes)]
                return label, synthesize(label, rng, rate)
            own = clips[groups[index]]
            label = list(own)[rng.integers(len(own))]
            path = own[label][rng.integers(len(own[label]))]
            heard[index].append(str(path))
            return label, load_clip(path, rate, rng)

        space = Room(positions, rate, rng) if in_rooms else FreeField(positions, rate)
        samples, events = plan.render(draw_sound, space, rng)
        data.append(
            Recording(samples if plan.has_directions else samples[0], rate, f"scene {index}")
        )
        target.append(events)
    return dataset(data, target, groups, **({} if clips is None else {"clips": heard}))


@dataclass(frozen=True)
class _Plan:
    duration: float
    polyphony: int
    snr: tuple[float, float]
    moving: float
    has_directions: bool

    def render(
        self,
        draw_sound: Callable[[], tuple[str, np.ndarray]],
        space: FreeField,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, Events]:
        """Fill each of `polyphony` tracks with events that follow one another."""
        rate, size = space.rate, round(self.duration * space.rate)
        samples = background(rng, space.n_channels, size, rate)
        events = []
        for track in range(self.polyphony):
            start = round(rng.uniform(0, min(3, self.duration / 2)) * rate)
            while start < size - 0.2 * rate:
                label, sound = draw_sound()
                sound = sound[: size - start]
                event = Event(start / rate, (start + len(sound)) / rate, label)
                event, directions = self._place(event, track, rng)
                wet = space.play(sound, directions, rng.uniform(1, 2))[:, : size - start]
                gain = 10 ** (rng.uniform(*self.snr) / 20) / (wet[0, : len(sound)].std() + 1e-12)
                samples[:, start : start + wet.shape[1]] += gain * wet
                events.append(event)
                start += len(sound) + round(rng.uniform(0.5, 4) * rate)
        samples *= min(_NOISE_LEVEL, 0.99 / np.abs(samples).max())
        return samples, in_time_order(events)

    def _place(
        self, event: Event, track: int, rng: np.random.Generator
    ) -> tuple[Event, np.ndarray]:
        """Return the event with its direction, and the directions to render it from."""
        azimuth, elevation = rng.uniform(-180, 180), rng.uniform(-45, 45)
        if not self.has_directions:
            return event, to_vector([azimuth], [elevation])
        if rng.random() >= self.moving or event.duration < 0.5:
            still = replace(event, azimuth=azimuth, elevation=elevation, track=track)
            return still, to_vector([azimuth], [elevation])
        speed = rng.choice([-1, 1]) * rng.uniform(10, 40)
        times = np.arange(0, event.duration, 0.1)
        headings = (azimuth + speed * (times + 0.05) + 180) % 360 - 180
        path = tuple((event.onset + t, a, elevation) for t, a in zip(times, headings, strict=True))
        sweep = speed * event.duration
        stops = azimuth + np.linspace(0, sweep, 2 + int(abs(sweep) / _DEGREES_PER_STEP))
        return replace(event, track=track, trajectory=path), to_vector(stops, elevation)
