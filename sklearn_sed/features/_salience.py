"""Where in frequency, and for how long, each class's sounds stand out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from .._audio import Audio, read_excerpts
from .._core import Event, Events

EDGES = 2.0 ** (np.arange(3, 61) / 3)  # third octaves from 2 Hz to 1 MHz
CENTRES = np.sqrt(EDGES[:-1] * EDGES[1:])
_MOST_EXAMPLES = 16
_BACKGROUNDS = 5
_LONGEST = 2.0  # seconds of an event that are looked at
_MOST_SAMPLES = 2**21  # of a tagged recording
_CLEAR_DB = 3.0  # the least contrast at which a class stands out
_T = TypeVar("_T")


class Salience(NamedTuple):
    """A class's typical length in seconds, and its band and strongest frequency in Hz.

    The defaults stand for unknown values.
    """

    label: str | int
    n_labels: int
    duration: float = 0.0
    low: float = 0.0
    peak: float = np.nan
    high: float = np.inf

    @property
    def has_band(self) -> bool:
        return self.high < np.inf


def class_saliences(recordings: Sequence[Audio], targets: Sequence[Events]) -> list[Salience]:
    """Describe each class that has timed events. Its band is unknown if it never stands out."""
    examples = defaultdict(list)
    for audio, events in zip(recordings, targets, strict=True):
        for event in events:
            examples[event.label].append((audio, event, events))
    found = []
    for label, labelled in examples.items():
        contrasts = np.array([_contrast(*example) for example in _sample(labelled)])
        is_seen = (~np.isnan(contrasts)).sum(axis=0) >= len(contrasts) / 2
        contrast = np.zeros(len(CENTRES))
        contrast[is_seen] = np.nanmedian(contrasts[:, is_seen], axis=0)
        duration = float(np.median([event.duration for _, event, _ in labelled]))
        if contrast.max() < _CLEAR_DB:
            found.append(Salience(label, len(labelled), duration))
        else:
            bands = np.flatnonzero(contrast >= max(contrast.max() / 3, _CLEAR_DB / 1.5))
            band = EDGES[bands[0]], CENTRES[contrast.argmax()], EDGES[bands[-1] + 1]
            found.append(Salience(label, len(labelled), duration, *band))
    return found


def tag_saliences(recordings: Sequence[Audio], targets: Sequence[Events]) -> list[Salience]:
    """Describe each class of tags alone by the most striking sound in each of its recordings."""
    timed = {event.label for events in targets for event in events}
    examples: dict[str | int, list[Audio]] = defaultdict(list)
    for audio, events in zip(recordings, targets, strict=True):
        for label in events.untimed:
            if label not in timed:
                examples[label].append(audio)
    found = []
    for label, tagged in examples.items():
        durations, peaks = np.transpose([_most_striking(audio) for audio in _sample(tagged)[::2]])
        low, peak, high = np.quantile(peaks, [0.25, 0.5, 0.75])
        duration = float(np.median(durations))
        found.append(Salience(label, len(tagged), duration, low / 1.3, peak, high * 1.3))
    return found


def _sample(items: list[_T]) -> list[_T]:
    """Return evenly spaced items, at most `_MOST_EXAMPLES`."""
    return items[:: -(-len(items) // _MOST_EXAMPLES)]


def _contrast(audio: Audio, event: Event, events: Events) -> np.ndarray:
    """Return each band's dB in an event over the nearby background, less a margin for chance."""
    rate = audio.sample_rate
    seconds = min(event.duration or 0.05, _LONGEST)
    length, centre = max(16, round(seconds * rate)), (event.onset + event.offset) / 2
    latest = max(0.0, audio.duration - seconds)
    reach = 10 * max(event.duration, seconds)
    times = np.linspace(max(0, centre - reach), min(latest, centre + reach), 41).clip(0, latest)
    onsets, offsets = np.transpose(
        [(e.onset, e.offset) for e in events if abs(e.onset - centre) < 3 * reach]
    )
    overlaps = np.minimum(times[:, None] + seconds, offsets) - np.maximum(times[:, None], onsets)
    # Ties are broken so that the background excerpts spread over both sides of the event.
    least_labelled = np.argsort(
        overlaps.clip(0).sum(axis=1) + 1e-9 * (np.arange(41) % 8), kind="stable"
    )
    starts = np.r_[np.clip(centre - seconds / 2, 0, latest), times[least_labelled[:_BACKGROUNDS]]]
    excerpts = read_excerpts(audio, (starts * rate).astype(np.int64), length)
    excerpts -= excerpts.mean(axis=2, keepdims=True)
    power = (np.abs(fft.rfft(excerpts * np.hanning(length).astype(np.float32))) ** 2).mean(axis=1)
    bands = np.searchsorted(EDGES, fft.rfftfreq(length, 1 / rate), side="right")
    sums = np.array([np.bincount(bands, row, len(EDGES) + 1)[1:-1] for row in power])
    counts = np.bincount(bands, minlength=len(EDGES) + 1)[1:-1]
    # A floor under the event's peak keeps digital silence from making every band stand out.
    floor = 1e-6 * sums[0].max() + 1e-30
    rise = 10 * np.log10((sums[0] + floor) / (np.median(sums[1:], axis=0) + floor))
    is_resolved = (counts > 0) & (CENTRES * seconds >= 3)
    return np.where(is_resolved, rise - 3 / np.sqrt(np.maximum(counts, 1)), np.nan)


def _most_striking(audio: Audio) -> tuple[float, float]:
    """Return the length and frequency of what rises the most above its band's usual level."""
    length = min(audio.n_samples, _MOST_SAMPLES)
    samples = read_excerpts(audio, np.zeros(1, int), length)[0, 0]
    size = fft.next_fast_len(length, real=True)
    spectrum = fft.rfft((samples - samples.mean()) * np.minimum(1, 1000 * np.hanning(length)), size)
    bins = (EDGES * size / audio.sample_rate).astype(int).clip(0, len(spectrum))
    best = (-np.inf, 0.1, 1000.0)
    for low, high, centre in zip(bins[:-2], bins[2:], EDGES[1:-1], strict=True):
        if high - low < 24:
            continue
        band = spectrum[low:high] * np.hanning(high - low)
        envelope = uniform_filter1d(np.abs(fft.ifft(band, fft.next_fast_len(high - low))) ** 2, 4)
        usual = np.quantile(envelope, 0.3) + 1e-30
        # The maximum of noise grows with the log of its length, so divide by that.
        rise, top = envelope.max() / usual / np.log(len(envelope)), envelope.argmax()
        if rise > best[0]:
            quiet = np.r_[-1, np.flatnonzero(envelope < envelope[top] / 5), len(envelope)]
            width = np.diff(quiet)[np.searchsorted(quiet, top) - 1] - 1
            best = rise, width / len(envelope) * size / audio.sample_rate, centre
    return best[1:]
