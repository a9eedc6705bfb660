"""Mixing one scene."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._core import Event, Events, in_time_order
from ._acoustics import FreeField
from ._placement import Placement
from ._synthesis import background

_NOISE_LEVEL = 0.005


@dataclass(frozen=True)
class SceneMixer:
    """The settings of ``make_soundscapes`` that fill a scene with events."""

    duration: float
    polyphony: int
    snr: tuple[float, float]
    same_class: float
    placement: Placement

    def render(
        self,
        draw_sound: Callable[[str | None], tuple[str, np.ndarray]],
        space: FreeField,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, Events]:
        """Fill each of `polyphony` tracks with events that follow one another."""
        rate, size = space.rate, round(self.duration * space.rate)
        samples = background(rng, space.n_channels, size, rate)
        reference_gain = self._reference_gain(space)
        events: list[Event] = []
        for track in range(self.polyphony):
            start = round(rng.uniform(0, min(3, self.duration / 2)) * rate)
            while start < size - 0.2 * rate:
                start, label = self._next_start(events, start, rate, rng)
                label, sound = draw_sound(label)
                sound = sound[: size - start]
                event = Event(start / rate, (start + len(sound)) / rate, label)
                event, directions = self.placement.place(event, track, rng)
                distance = event.distance or rng.uniform(1, 2)
                wet = space.play(sound, directions, distance)[:, : size - start]
                level = (
                    reference_gain * sound.std() if reference_gain else wet[0, : len(sound)].std()
                )
                gain = 10 ** (rng.uniform(*self.snr) / 20) / (level + 1e-12)
                samples[:, start : start + wet.shape[1]] += gain * wet
                events.append(event)
                start += len(sound) + round(rng.uniform(0.5, 4) * rate)
        samples *= min(_NOISE_LEVEL, 0.99 / np.abs(samples).max())
        return samples, in_time_order(events)

    def _reference_gain(self, space: FreeField) -> float | None:
        """Return the gain of a source at the middle of `distances`, where `snr` applies."""
        if self.placement.distances is None:
            return None
        click = np.eye(1, 512, 256)[0]
        middle = float(np.mean(self.placement.distances))
        return float(np.linalg.norm(space.play(click, np.eye(1, 3), middle)[0]))

    def _next_start(
        self, events: list[Event], start: int, rate: int, rng: np.random.Generator
    ) -> tuple[int, str | None]:
        """Return the next sound's start, and its class if it must overlap one of that class."""
        if not self.same_class or rng.random() >= self.same_class:
            return start, None
        ahead = [e for e in events if max(start / rate, e.onset) < e.offset - 0.2]
        if not ahead:
            return start, None
        other = min(ahead, key=lambda event: event.onset)
        time = rng.uniform(other.onset, other.onset + (other.duration - 0.2) / 2)
        return max(start, round(time * rate)), str(other.label)
