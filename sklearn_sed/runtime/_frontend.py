"""From chunks of audio to one stream's finished frames."""

from __future__ import annotations

import math
from functools import cache

import numpy as np
import soxr

from ..exceptions import InputError
from ._blocks import Block, Blocks
from ._buffer import FrameBuffer, Outputs
from ._stages import Extractor, Leveler


class Frontend:
    """Resamples, computes features, and subtracts the background level."""

    def __init__(self, extractor: Extractor, leveler: Leveler, sample_rate: int) -> None:
        self.extractor, self.leveler, self.sample_rate = extractor, leveler, sample_rate
        self.frame_rate = extractor.sample_rate / extractor.reach.hop
        self._blocks, self.features = Blocks(extractor.reach), FrameBuffer()
        self._resampler: soxr.ResampleStream | None = None
        self._n_samples = self._done = 0

    def lookahead(self, later: float) -> float:
        """Return how far past a frame the audio must reach to compute `later` seconds past it."""
        reach = self.extractor.reach
        frames = max(reach.start, reach.after + self.leveler.reach.after + later * self.frame_rate)
        delay = _resampling_delay(self.sample_rate, self.extractor.sample_rate)
        return frames / self.frame_rate + delay

    def cut(self, samples: np.ndarray, last: bool) -> Block | None:
        """Take more samples, and return the next block to compute, if there is one."""
        self._blocks.add(self._resampled(samples, last))
        return self._blocks.take(last=last) if last or self._blocks.ready > 0 else None

    def compute(self, block: Block) -> np.ndarray:
        some = self.extractor.compute_some
        features = some(*block) if some else self.extractor.compute(block.samples)[block.keep]
        if not np.isfinite(features).all():
            raise InputError("The featurizer returned NaN or infinite values.")
        return features

    def _resampled(self, samples: np.ndarray, last: bool) -> np.ndarray:
        rate = self.extractor.sample_rate
        self._n_samples += samples.shape[1]
        if self.extractor.averages_samples and len(samples) > 1:
            samples = (sum(samples[1:], samples[0]) / len(samples))[None]
        if rate == self.sample_rate:
            return samples
        if self._resampler is None:
            self._resampler = soxr.ResampleStream(self.sample_rate, rate, len(samples))
        samples = self._resampler.resample_chunk(np.ascontiguousarray(samples.T), last=last).T
        if not last:
            return samples
        # A resampler may round the length the other way.
        missing = round(self._n_samples * rate / self.sample_rate) - self._blocks.n_samples
        return np.pad(samples, [(0, 0), (0, max(0, missing - samples.shape[1]))])[:, :missing]

    def take(self, last: bool) -> Outputs:
        """Return the frames that later audio can't change."""
        reach, features, start = self.leveler.reach, self.features, self._done
        stop = features.stop - (0 if last else reach.after)
        if stop <= start:
            return {}
        outputs = self.leveler.compute(features.held()["values"])
        keep = slice(start - features.first, stop - features.first)
        self._done = stop
        features.forget((stop - reach.before) // reach.period * reach.period)
        return {name: values[keep] for name, values in outputs.items()}


@cache
def _resampling_delay(source: int, target: int) -> float:
    """Measure the resampler's longest delay, in seconds. It varies, as soxr works in blocks."""
    if source == target:
        return 0.0
    resampler, chunk = soxr.ResampleStream(source, target, 1), math.ceil(16 * source / target)
    silence, given, returned, most = np.zeros(chunk, np.float32), 0, 0, 0.0
    while min(given, returned) < 2**15:
        given += chunk
        most = max(most, given / source - returned / target)
        returned += len(resampler.resample_chunk(silence))
    return 1.25 * most  # a margin, since longer audio may meet a worse case
