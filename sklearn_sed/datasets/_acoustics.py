"""Simulated sound propagation: in a free field, around a head, or in a room."""

from __future__ import annotations

from types import ModuleType

import numpy as np
from scipy.signal import fftconvolve

from ..geometry import SPEED_OF_SOUND, aperture

# W, Y, Z, X of a plane wave are 1, y, z, x.
_AMBISONIC_AXES = [1, 2, 0]
EARS = np.array([[0, 0.0875, 0], [0, -0.0875, 0]])
_CRITICAL_DISTANCE = 2.0  # metres at which reverberation is as loud as the direct sound


class FreeField:
    """Plane waves on an array of omnidirectional microphones, or, without one, in ambisonics."""

    def __init__(self, positions: np.ndarray | None, rate: int) -> None:
        self.positions = None if positions is None else positions - positions.mean(axis=0)
        self.rate = rate
        self.width = 0.0 if positions is None else aperture(positions)
        self.n_channels = 4 if positions is None else len(positions)

    def response(self, direction: np.ndarray, distance: float) -> tuple[np.ndarray, int]:
        """Return ``(channels, n)`` impulse responses, and the sample where direct sound arrives."""
        if self.positions is None:
            return np.r_[1, direction[_AMBISONIC_AXES]][:, None], 0
        lead = 32 + int(self.width / SPEED_OF_SOUND * self.rate)
        delays = -self.positions @ direction / SPEED_OF_SOUND * self.rate
        taps = np.arange(-lead, lead + 1) - delays[:, None]
        return np.sinc(taps) * np.cos(np.pi / 64 * taps.clip(-32, 32)) ** 2, lead

    def play(self, sound: np.ndarray, directions: np.ndarray, distance: float) -> np.ndarray:
        """Render a sound that passes through `directions` at evenly spaced times."""
        stops = np.linspace(0, len(sound) - 1, len(directions))
        parts = []
        for index, direction in enumerate(directions):
            response, lead = self.response(direction, distance)
            fade = np.interp(np.arange(len(sound)), stops, np.arange(len(stops)) == index)
            first, last = np.flatnonzero(fade)[[0, -1]]
            part = fftconvolve((sound * fade)[None, first : last + 1], response, axes=1)
            parts.append((max(0, first - lead), part[:, max(0, lead - first) :]))
        wet = np.zeros((self.n_channels, max(start + part.shape[1] for start, part in parts)))
        for start, part in parts:
            wet[:, start : start + part.shape[1]] += part
        return wet


class Head(FreeField):
    """Two ears on a rigid sphere (Brown and Duda, 1998). It sounds the same front and back."""

    def __init__(self, rate: int) -> None:
        super().__init__(EARS, rate)

    def response(self, direction: np.ndarray, distance: float) -> tuple[np.ndarray, int]:
        transit = EARS[0, 1] / SPEED_OF_SOUND
        angle = np.arccos(np.clip(np.array([[1], [-1]]) * direction[1], -1, 1))  # from each ear
        delay = transit * np.where(angle < np.pi / 2, -np.cos(angle), angle - np.pi / 2)
        treble = 1.05 + 0.95 * np.cos(angle * 180 / 150)
        lead = 32 + int(transit * self.rate)
        s = 2j * np.pi * np.fft.rfftfreq(8 * lead, 1 / self.rate)
        shadow = (1 + treble * s * transit / 2) / (1 + s * transit / 2)
        return np.fft.irfft(shadow * np.exp(-s * (delay + lead / self.rate))), lead


class Reverberant(FreeField):
    """Direct sound that gets quieter with distance, plus diffuse reverberation at a fixed level."""

    def __init__(self, direct: FreeField, rng: np.random.Generator) -> None:
        super().__init__(direct.positions, direct.rate)
        self.direct, self.rng, decay_time = direct, rng, rng.uniform(0.25, 0.6)
        time = np.arange(round(decay_time * self.rate)) / self.rate
        envelope = 10 ** (-3 * time / decay_time) * (time > 0.005)
        # In a diffuse field, each figure of eight gets a third of the power.
        power = np.array([1, 1 / 3, 1 / 3, 1 / 3]) if self.positions is None else 1
        power = power * np.ones(self.n_channels) / _CRITICAL_DISTANCE**2
        self.envelope = np.outer(np.sqrt(power), envelope / np.linalg.norm(envelope))

    def play(self, sound: np.ndarray, directions: np.ndarray, distance: float) -> np.ndarray:
        dry = self.direct.play(sound, directions, distance) / distance
        tail = self.envelope * self.rng.standard_normal(self.envelope.shape)
        wet = fftconvolve(sound[None], tail, axes=1)
        wet[:, : dry.shape[1]] += dry[:, : wet.shape[1]]
        return wet


class Room(FreeField):
    """A random shoebox room, by pyroomacoustics' image-source method."""

    def __init__(
        self,
        positions: np.ndarray | None,
        rate: int,
        rng: np.random.Generator,
        farthest: float | None = None,
    ) -> None:
        super().__init__(positions, rate)
        self.pra = _pyroomacoustics()
        # Large enough for a source two metres beyond the array, in any direction that we draw.
        self.size = rng.uniform([5.5, 5.5, 3.6], [10, 9, 4.5]) + 3 * self.width
        self.centre = self.size / 2 + rng.uniform(-1, 1, 3) * [0.5, 0.5, 0.1]
        self.absorption, order = self.pra.inverse_sabine(rng.uniform(0.25, 0.6), self.size)
        self.order = min(order, 15)
        # Labelled distances count from the array's centre, and the room grows to hold them.
        self.clearance = self.width if farthest is None else 0.0
        growth = max(1.0, (farthest or 0) / 2)
        self.size, self.centre = growth * self.size, growth * self.centre

    def response(self, direction: np.ndarray, distance: float) -> tuple[np.ndarray, int]:
        pra, distance = self.pra, distance + self.clearance
        material = pra.Material(self.absorption)
        room = pra.ShoeBox(self.size, fs=self.rate, materials=material, max_order=self.order)
        room.add_source(self.centre + distance * direction)
        if self.positions is None:
            patterns = pra.directivities
            eights = [patterns.FigureEight(axis) for axis in np.eye(3)[_AMBISONIC_AXES]]
            places = np.tile(self.centre[:, None], 4)
            room.add_microphone_array(places, directivity=[patterns.Omnidirectional(), *eights])
        else:
            room.add_microphone_array((self.centre + self.positions).T)
        room.compute_rir()
        length = max(len(channel[0]) for channel in room.rir)
        response = np.array([np.pad(c[0], (0, length - len(c[0]))) for c in room.rir])
        filter_delay = pra.constants.get("frac_delay_length") // 2
        return response, filter_delay + round(distance / SPEED_OF_SOUND * self.rate)


def _pyroomacoustics() -> ModuleType:
    try:
        import pyroomacoustics
    except ImportError:
        raise ImportError(
            "Simulated rooms need pyroomacoustics: pip install pyroomacoustics, or set rooms=False."
        ) from None
    return pyroomacoustics
