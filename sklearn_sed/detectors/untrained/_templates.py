"""Likeness of band levels: normalized cross-correlation with patches cut from the examples."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import fft
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ..._corpus import Corpus, FrameReader, blocks
from ...runtime import SILENCE
from ._examples import Example

_MOST_FRAMES = 256  # of a longer example, the loudest part is kept
_MARGIN = 0.25  # of the example's length on either side, so that its start and end count
_MARGIN_BANDS = 3
_BACKGROUND_FRAMES = 400  # on either side
_RANGE_DB = 50.0  # under the example's peak; anything fainter would be lost in noise elsewhere
_CLEAR_DB = 3.0
# The weight of a patch's steady spectrum, which is mostly its site's and recorder's. What changes
# within the patch has the weight 1.
_STEADY = 0.3


@dataclass(frozen=True, eq=False)
class Template:
    """A patch of ``(frames, bands)`` in dB, whose first band is `low`.

    The sound fills `length` frames, after a margin of `lead` frames.
    """

    levels: np.ndarray
    low: int
    lead: int
    length: int

    @property
    def bands(self) -> slice:
        return slice(self.low, self.low + self.levels.shape[1])

    @cached_property
    def kernel(self) -> np.ndarray:
        """What to correlate levels with. Divided by `_norms`, the result is a cosine."""
        levels = self.levels.astype(float)
        spectrum = levels.mean(axis=0)
        kernel = levels - spectrum + _STEADY**2 * (spectrum - spectrum.mean())
        return kernel / _norms(_running_sums(levels), len(levels), slice(None))[0]


@dataclass(frozen=True, eq=False)
class Templates:
    """The templates of one stream of band levels."""

    most_examples: ClassVar[int] = 30  # of each class
    stream: int
    templates: list[Template]

    @classmethod
    def build(cls, corpus: Corpus, stream: int, examples: list[Example]) -> Self:
        centres = corpus.layout.recipes[stream].band_corners()[1:-1]
        return cls(stream, [_cut(example, stream, centres) for example in examples])

    @property
    def context(self) -> int:
        """The frames on either side that a frame's likeness depends on."""
        return max(len(template.levels) for template in self.templates)

    def with_rejected(self, rejected: list[Example], columns: np.ndarray) -> Self:
        """Append the patch of each span that is most like an example of its class."""
        found = []
        for span in rejected:
            candidates = [self.templates[k] for k in np.flatnonzero(columns == span.column)]
            parts = [span.frames[block] for block in blocks(len(span.frames))]
            scores = np.vstack([self._match(candidates, span.reader, p, False) for p in parts])
            row, index = np.unravel_index(scores.argmax(), scores.shape)
            best = candidates[index]
            start = span.frames[row] - best.lead - best.length // 2
            levels = _levels(span.reader, self.stream, start, start + len(best.levels))
            found.append(replace(best, levels=levels[:, best.bands].astype(np.float32)))
        return replace(self, templates=[*self.templates, *found])

    def similarities(self, reader: FrameReader, frames: np.ndarray) -> np.ndarray:
        """Return, for consecutive frames, each template's best match that covers the frame."""
        return self._match(self.templates, reader, frames, True)

    def agreement(self, indices: np.ndarray) -> float:
        return 1.0

    def _match(
        self, templates: list[Template], reader: FrameReader, frames: np.ndarray, covering: bool
    ) -> np.ndarray:
        """Return ``(frames, templates)``: the matches centred on each frame, or `covering` it."""
        context = self.context
        levels = _levels(reader, self.stream, frames[0] - context, frames[-1] + context + 1)
        levels -= levels.mean()
        size = fft.next_fast_len(len(levels), real=True)
        spectra, sums = fft.rfft(levels, size, axis=0), _running_sums(levels)
        result = np.empty((len(frames), len(templates)))
        for index, template in enumerate(templates):
            norms = _norms(sums, len(template.levels), template.bands)
            kernel = fft.rfft(template.kernel, size, axis=0).conj()
            products = np.einsum("ij,ij->i", spectra[:, template.bands], kernel)
            scores = fft.irfft(products, size)[: len(norms)] / norms  # by the patch's first frame
            if covering:
                scores = maximum_filter1d(scores, template.length, origin=template.length % 2 - 1)
            first = context - template.lead - template.length // 2
            result[:, index] = scores[first : first + len(frames)]
        return result


def _levels(reader: FrameReader, stream: int, start: int, stop: int) -> np.ndarray:
    """Return ``(frames, bands)`` in dB. Beyond the recording's ends, its outer frames repeat."""
    values = reader.take(stream, np.arange(start, stop).clip(0, reader.length - 1))
    return reader.layout.streams[stream].band_levels(values).astype(float)


def _running_sums(levels: np.ndarray) -> np.ndarray:
    sums = np.zeros((2, len(levels) + 1, levels.shape[1]))
    np.cumsum([levels, levels**2], axis=1, out=sums[:, 1:])
    return sums


def _norms(sums: np.ndarray, width: int, bands: slice) -> np.ndarray:
    """Return each patch's norm, less its mean and with its steady spectrum weighted down."""
    linear, square = sums[:, width:, bands] - sums[:, :-width, bands]
    steady = np.einsum("ij,ij->i", linear, linear) / width
    offset = linear.sum(axis=1) ** 2 / (width * linear.shape[1])
    return np.sqrt(np.maximum(square.sum(axis=1) - steady + _STEADY**2 * (steady - offset), 1e-2))


def _cut(example: Example, stream: int, centres: np.ndarray) -> Template:
    reader, frames, event = example.reader, example.frames, example.event
    start, stop = int(frames[0]), int(frames[-1]) + 1
    first, last = max(0, start - _BACKGROUND_FRAMES), min(reader.length, stop + _BACKGROUND_FRAMES)
    around = _levels(reader, stream, first, last)
    inside = around[start - first : stop - first]
    if inside.max() <= SILENCE or np.ptp(inside) < 0.01:
        raise example.silence_error()
    floor = inside.max() - _RANGE_DB
    rises = np.maximum(inside, floor) - np.maximum(np.quantile(around, 0.3, axis=0), floor)
    bands = _standing_out(rises)
    if event.low_frequency is not None and event.high_frequency is not None:
        low, high = np.searchsorted(centres, [event.low_frequency, event.high_frequency])
        bands = _widened(low, high, len(centres))
    loudness = _mean_level(rises[:, bands], axis=1)
    if len(frames) > 0.9 * reader.length:  # a clip has quiet audio around its sound
        quiet = np.quantile(loudness, 0.1)
        if loudness.max() - quiet > _CLEAR_DB:
            loud = np.flatnonzero(loudness - quiet > (loudness.max() - quiet) / 3)
            start, stop = start + loud[0], start + loud[-1] + 1
            loudness = loudness[loud[0] : loud[-1] + 1]
    if stop - start > _MOST_FRAMES:
        start += int(np.convolve(loudness, np.ones(_MOST_FRAMES), "valid").argmax())
        stop = start + _MOST_FRAMES
    margin = max(2, round(_MARGIN * (stop - start)))
    lead, end = min(margin, start), min(reader.length, stop + margin)
    levels = np.maximum(_levels(reader, stream, start - lead, end)[:, bands], floor)
    return Template(levels.astype(np.float32), int(bands.start), int(lead), int(stop - start))


def _standing_out(rises: np.ndarray) -> slice:
    """Return the bands in which ``(frames, bands)`` rise most over the background, or all."""
    rise = uniform_filter1d(_mean_level(rises, axis=0), 3)
    rise -= min(rise.min(), _CLEAR_DB)  # noise alone rises a little
    if rise.max() < _CLEAR_DB:
        return slice(0, len(rise))
    strong = np.flatnonzero(rise >= rise.max() / 2)
    return _widened(strong[0], strong[-1] + 1, len(rise))


def _mean_level(levels: np.ndarray, axis: int) -> np.ndarray:
    """Average powers that are given in dB."""
    return 10 * np.log10((10 ** (levels / 10)).mean(axis=axis))


def _widened(low: int, high: int, n_bands: int) -> slice:
    return slice(max(0, low - _MARGIN_BANDS), min(n_bands, high + _MARGIN_BANDS))
