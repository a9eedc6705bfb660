"""Mel bands whose range and frames follow the labelled sounds."""

from __future__ import annotations

import warnings

from .._audio import Audio, one_channel
from .._core import Events, TargetsLike, check_targets
from .._utils import MAX_SAMPLE_RATE, MemoryLike, check_number
from ._adaptive_rules import (
    AUDIBLE,
    choose_fmax,
    choose_fmin,
    choose_frames,
    choose_rate,
    deciding_classes,
)
from ._bands import band_settings
from ._mel import MelRecipe
from ._salience import Salience, class_saliences, tag_saliences
from ._spectral import SpectralFeaturizer


class AdaptiveBands(SpectralFeaturizer):
    """Mel-band energies in dB, of shape ``(frames, n_mels, 1)``, that suit the labels at `fit`.

    The bands span the frequencies at which the events stand out, and up to two octaves more.
    Frames are 40 ms every 20 ms, but shorter for brief sounds and longer for long, low ones. A
    class with only a few labels doesn't decide for the others. From tags alone it adapts only to
    infrasound and ultrasound. The channels' powers are averaged, without one that only hisses.

    Parameters
    ----------
    n_mels : int, default=64
        Number of bands.
    fmin, fmax, frame_duration, hop_duration, sample_rate : optional
        As in :class:`MelBandEnergy`. Those that aren't given follow the labels.
    channel : int, optional
        Use only this channel, counted from 0. Mono recordings are used as they are.
    n_jobs : int, optional
        Recordings to process in parallel.
    memory : path or joblib.Memory, optional
        Folder that caches each recording's features, which are then memory-mapped.

    Attributes
    ----------
    fmin_, fmax_, frame_duration_, hop_duration_, sample_rate_
        The settings in use.
    """

    frame_duration: float | None  # type: ignore[assignment]
    hop_duration: float | None  # type: ignore[assignment]
    recipe_: MelRecipe

    def __init__(
        self,
        n_mels: int = 64,
        *,
        fmin: float | None = None,
        fmax: float | None = None,
        frame_duration: float | None = None,
        hop_duration: float | None = None,
        sample_rate: int | None = None,
        channel: int | None = None,
        n_jobs: int | None = None,
        memory: MemoryLike = None,
    ) -> None:
        self.n_mels = n_mels
        self.fmin = fmin
        self.fmax = fmax
        self.frame_duration = frame_duration
        self.hop_duration = hop_duration
        self.sample_rate = sample_rate
        self.channel = channel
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

    def _chosen_channels(self, recordings: list[Audio]) -> list[Audio]:
        channel = self._chosen_channel()
        return recordings if channel is None else [one_channel(a, channel) for a in recordings]

    def _plan(self, recordings: list[Audio], y: TargetsLike | None) -> MelRecipe:
        labelled = []
        if y is not None:
            targets = check_targets(
                y, [a.duration for a in recordings], [a.name for a in recordings]
            )
            labelled = _describe_classes(self._chosen_channels(recordings), targets)
            # Hours of background from another recorder must not choose the sample rate.
            recordings = [
                a for a, t in zip(recordings, targets, strict=True) if t.labels
            ] or recordings
        classes = deciding_classes(labelled)
        fmax = (
            choose_fmax(classes)
            if self.fmax is None
            else check_number(self.fmax, "fmax", above=True)
        )
        rate = (
            choose_rate(recordings, classes, fmax) if self.sample_rate is None else self.sample_rate
        )
        rate = int(check_number(rate, "sample_rate", 1, MAX_SAMPLE_RATE))
        fmax = min(fmax, rate / 2) if self.fmax is None else fmax
        fmin = choose_fmin(classes, fmax) if self.fmin is None else self.fmin
        bands = band_settings(rate, self.n_mels, fmin, fmax)
        if self.fmin is None and self.fmax is None and self.sample_rate is None:
            _warn_of_classes_outside(labelled, fmin, fmax)
        frame, hop = choose_frames(classes)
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
            **bands,
        )


def _describe_classes(recordings: list[Audio], targets: list[Events]) -> list[Salience]:
    tagged = tag_saliences(recordings, targets)
    # In the audible range, a recording's most striking sound is too often not the tagged one.
    if not (all(s.high < AUDIBLE[0] for s in tagged) or all(s.low > AUDIBLE[1] for s in tagged)):
        tagged = [Salience(one.label, one.n_labels) for one in tagged]
    return class_saliences(recordings, targets) + tagged


def _warn_of_classes_outside(classes: list[Salience], fmin: float, fmax: float) -> None:
    for one in classes:
        if one.has_band and (one.high < fmin or one.low > fmax):
            warnings.warn(
                f"The class {one.label!r} lies near {one.peak:.0f} Hz, but has too few labels "
                f"({one.n_labels}) to widen the bands, which span {fmin:.0f} to {fmax:.0f} Hz. To "
                "detect it, label more of it, or set fmin and fmax.",
                stacklevel=4,
            )
