"""From chunks of audio to one stream's finished frames."""

from __future__ import annotations

import numpy as np

from ..exceptions import InputError
from ._blocks import Block, Blocks
from ._buffer import FrameBuffer, Outputs
from ._resampling import Resampler
from ._stages import Downmix, Extractor, Leveler


class Frontend:
    """Resamples, computes features, and subtracts the background level."""

    def __init__(self, extractor: Extractor, leveler: Leveler, sample_rate: int) -> None:
        self.extractor, self.leveler = extractor, leveler
        self.frame_rate = extractor.sample_rate / extractor.reach.hop
        self._blocks, self.features = Blocks(extractor.reach), FrameBuffer()
        self._resampler, self._done = Resampler(sample_rate, extractor.sample_rate), 0
        self._downmix: Downmix | None = None
        self._state: np.ndarray | None = None  # of the downmix

    def lookahead(self, later: float) -> float:
        """Return how far past a frame the audio must reach to compute `later` seconds past it."""
        reach = self.extractor.reach
        frames = max(reach.start, reach.after + self.leveler.reach.after + later * self.frame_rate)
        return frames / self.frame_rate + self._resampler.delay

    def cut(self, samples: np.ndarray, last: bool) -> Block | None:
        """Take more samples, and return the next block to compute, if there is one."""
        extractor, reach, samples = self.extractor, self.extractor.reach, self._mixed(samples)
        self._downmix = extractor.downmix if len(samples) > 1 else None
        if len(samples) == 1 or self._downmix:
            self._blocks.reach = reach._replace(before=reach.before - extractor.downmix_frames)
        self._blocks.add(self._resampler.push(samples, last))
        return self._blocks.take(last=last) if last or self._blocks.ready > 0 else None

    def compute(self, block: Block) -> np.ndarray:
        """Return what `add` takes. Several blocks may be computed at once."""
        if self._downmix:
            return self._downmix.energy(block.samples)[block.keep]
        some = self.extractor.compute_some
        features = some(*block) if some else self.extractor.compute(block.samples)[block.keep]
        if not np.isfinite(features).all():
            raise InputError("The featurizer returned NaN or infinite values.")
        return features

    def add(self, values: np.ndarray) -> None:
        """Take each computed block in turn."""
        if self._downmix:
            if self._state is None:
                self._state = np.zeros((values.shape[1], 0, self._downmix.width), np.float32)
            values, self._state = self._downmix.merge(values, self._state)
        self.features.append({"values": values})

    def _mixed(self, samples: np.ndarray) -> np.ndarray:
        if self.extractor.averages_samples and len(samples) > 1:
            return (sum(samples[1:], samples[0]) / len(samples))[None]
        return samples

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
