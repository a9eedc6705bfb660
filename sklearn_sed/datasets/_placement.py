"""Drawing the positions and movements of a scene's sources."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._core import Event
from ..geometry import to_vector

_DEGREES_PER_STEP = 5


@dataclass(frozen=True)
class Placement:
    """The settings of ``make_soundscapes`` that place a source."""

    has_directions: bool
    moving: float
    azimuth_only: bool
    facing: float | None  # the middle of the half plane that holds the sources; None is all around
    distances: tuple[float, float] | None

    def place(self, event: Event, track: int, rng: np.random.Generator) -> tuple[Event, np.ndarray]:
        """Return the event with its place, and the directions to render it from."""
        azimuth, height = rng.uniform(-180, 180), rng.uniform(-45, 45)
        if not self.has_directions:
            return event, to_vector([azimuth], [height])
        height, elevation = (0.0, None) if self.azimuth_only else (height, height)
        if self.distances:
            event = replace(event, distance=rng.uniform(*self.distances))
        if rng.random() >= self.moving or event.duration < 0.5:
            azimuth = float(self._mirrored(np.array(azimuth)))
            still = replace(event, azimuth=azimuth, elevation=elevation, track=track)
            return still, to_vector([azimuth], [height])
        speed = rng.choice([-1, 1]) * rng.uniform(10, 40)
        times = np.arange(0, event.duration, 0.1)
        headings = self._mirrored(_wrapped(azimuth + speed * (times + 0.05)))
        path = tuple((event.onset + t, a, elevation) for t, a in zip(times, headings, strict=True))
        sweep = speed * event.duration
        stops = azimuth + np.linspace(0, sweep, 2 + int(abs(sweep) / _DEGREES_PER_STEP))
        return replace(event, track=track, trajectory=path), to_vector(
            self._mirrored(stops), height
        )

    def _mirrored(self, azimuth: np.ndarray) -> np.ndarray:
        """Reflect into the half plane, so that a moving source turns back at its edge."""
        if self.facing is None:
            return azimuth
        aside = np.degrees(np.arcsin(np.sin(np.radians(azimuth - self.facing))))
        return _wrapped(self.facing + aside)


def facing_of(positions: np.ndarray | None) -> float | None:
    """Return the azimuth that a line of microphones faces: frontward, or else left.

    An array that can tell all azimuths apart gives None.
    """
    if positions is None:
        return None
    _, extents, axes = np.linalg.svd((positions - positions.mean(axis=0))[:, :2])
    if extents[1] > 1e-3 * extents[0] or extents[0] == 0:
        return None
    normal = round(float(np.degrees(np.arctan2(axes[1, 1], axes[1, 0]))), 6)
    return 90 - (90 - normal) % 180


def _wrapped(azimuth: np.ndarray) -> np.ndarray:
    return (azimuth + 180) % 360 - 180
