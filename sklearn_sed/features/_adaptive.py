"""Mel bands whose range and frames follow the labelled sounds."""

from __future__ import annotations

import math
from typing import Any

from .._audio import Audio
from .._core import check_targets
from .._utils import MAX_SAMPLE_RATE, check_number
from ._bands import band_settings
from ._mel import MelRecipe
from ._rates import usual_rate
from ._salience import Salience, class_saliences, tag_saliences
from ._spectral import SpectralFeaturizer

FRAME, HOP = 0.04, 0.02  # seconds, for all sounds that they suit
MARGIN = 4  # two octaves beyond the labelled sounds, where others may look like them
PERIODS = 5  # of the lowest sound in a frame
AUDIBLE = (100.0, 16_000.0)


class AdaptiveBands(SpectralFeaturizer):
    """Mel-band energies in dB, of shape ``(frames, n_mels, 1)``, that suit the labels at `fit`.

    The bands span the frequencies at which the events stand out, and two octaves more. Frames
    are 40 ms every 20 ms, but shorter for brief sounds and longer for deep ones. From tags alone
    it adapts only to infrasound and ultrasound. The channels' powers are averaged.

    Parameters
    ----------
    n_mels : int, default=64
        Number of bands.
    fmin, fmax, frame_duration, hop_duration, sample_rate : optional
        As in :class:`MelBandEnergy`. Those that aren't given follow the labels.
    n_jobs : int, optional
        Recordings to process in parallel.
    memory : path or joblib.Memory, optional
        Folder that caches each recording's features, which are then memory-mapped.

    Attributes
    ----------
    fmin_, fmax_, frame_duration_, hop_duration_, sample_rate_
        The settings in use.
    """

    def __init__(
        self,
        n_mels: int = 64,
        *,
        fmin: float | None = None,
        fmax: float | None = None,
        frame_duration: Any = None,
        hop_duration: Any = None,
        sample_rate: int | None = None,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.n_mels = n_mels
        self.fmin = fmin
        self.fmax = fmax
        self.frame_duration = frame_duration
        self.hop_duration = hop_duration
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs
        self.memory = memory

    @property
    def fmin_(self) -> float:
        return self.recipe_.fmin

    @property
    def fmax_(self) -> float:
        return self.recipe_.fmax

    @property
    def frame_duration_(self) -> float:
        return self.recipe_.frame_length / self.sample_rate_

    @property
    def hop_duration_(self) -> float:
        return 1 / self.recipe_.frame_rate

    def _plan(self, recordings: list[Audio], y: Any) -> MelRecipe:
        sounds = [] if y is None else _sounds(recordings, y)
        top = MARGIN * max((sound.high for sound in sounds), default=math.inf)
        top = (
            _rounded(top, math.ceil)
            if self.fmax is None
            else check_number(self.fmax, "fmax", above=True)
        )
        rate = _rate(recordings, sounds, top) if self.sample_rate is None else self.sample_rate
        rate = int(check_number(rate, "sample_rate", 1, MAX_SAMPLE_RATE))
        fmax = min(top, rate / 2) if self.fmax is None else top
        bottom = min(fmax / 2, *(sound.low for sound in sounds), math.inf if sounds else 0) / MARGIN
        # Under a thirtieth of the range, the mel scale saves less than a band or two.
        fmin = _rounded(bottom, math.floor) if bottom > fmax / 30 else 0.0
        frame, hop = _frames(sounds)
        if self.frame_duration is not None:
            frame = check_number(self.frame_duration, "frame_duration", 2 / rate, 10)
            hop = min(hop, frame / 2)
        if self.hop_duration is not None:
            hop = check_number(self.hop_duration, "hop_duration", 1 / rate, 10)
            frame = self.frame_duration or max(frame, 2 * hop)
        return MelRecipe(
            rate,
            max(1, round(hop * rate)),
            None,
            frame_length=max(2, round(frame * rate)),
            **band_settings(rate, self.n_mels, fmin if self.fmin is None else self.fmin, fmax),
        )


def _sounds(recordings: list[Audio], y: Any) -> list[Salience]:
    targets = check_targets(y, [a.duration for a in recordings], [a.name for a in recordings])
    # The most striking sound of an ordinary recording is too often not the tagged one.
    ordinary = Salience(0.0, 0.0, math.nan, math.inf)
    tagged = tag_saliences(recordings, targets)
    if not (all(s.high < AUDIBLE[0] for s in tagged) or all(s.low > AUDIBLE[1] for s in tagged)):
        tagged = [ordinary]
    return class_saliences(recordings, targets) + tagged


def _rate(recordings: list[Audio], sounds: list[Salience], top: float) -> int:
    """Return the usual rate; a higher one if a class needs it, a lower one if none does."""
    rate = usual_rate(recordings)
    if needed := max((2 * s.peak for s in sounds if 2 * s.peak > rate), default=0):
        rates = sorted(audio.sample_rate for audio in recordings)
        rate = next((own for own in rates if own > needed), rates[-1])
    return math.ceil(2.5 * top / 50) * 50 if 5 * top <= rate else rate


def _frames(sounds: list[Salience]) -> tuple[float, float]:
    """Return the length and spacing of frames."""
    # Point labels say nothing about length.
    briefest = min((s.duration for s in sounds if s.duration > 0), default=math.inf)
    if briefest < 1.5 * HOP:
        hop = _rounded(briefest / 4, round)
        return 2 * hop, hop
    deepest = min((s.peak for s in sounds if s.peak < AUDIBLE[0]), default=math.inf)
    frame = min(PERIODS / deepest, briefest / 2)
    if frame < 2 * FRAME or any(not s.high < 10 * AUDIBLE[0] for s in sounds):
        return FRAME, HOP
    frame = _rounded(frame, round)
    return frame, max(HOP, frame / 8)


def _rounded(value: float, how: Any) -> float:
    """Round to half octaves, so that the folds of one data set share cached features."""
    return value if math.isinf(value) else 1000 * 2 ** (how(2 * math.log2(value / 1000)) / 2)
