"""Computing a costly stream, such as an embedding, only where a detector asks for it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ._blocks import Block
from ._buffer import Outputs
from ._frontend import Frontend
from ._signals import runs
from ._stages import Deferred, Extractor, Leveler


class DeferredFrontend(Frontend):
    """Keeps the audio as it came. Its values are only frame numbers, for `frames`."""

    def __init__(self, extractor: Extractor, leveler: Leveler, sample_rate: int) -> None:
        super().__init__(extractor, leveler, sample_rate)
        self._chunks: list[tuple[int, np.ndarray]] = []  # each with the number of its first sample
        self._n_given = self._n_resampled = self._n_frames = 0

    def cut(self, samples: np.ndarray, last: bool) -> None:
        self._chunks.append((self._n_given, samples))
        self._n_given += samples.shape[1]
        self._n_resampled = self._resampler.count(self._n_given, last)
        self._n_frames = self.extractor.reach.n_frames(self._n_resampled, last)

    def take(self, last: bool) -> Outputs:
        start, self._done = self._done, max(self._done, self._n_frames)
        return {"values": np.arange(start, self._done)} if self._done > start else {}

    def frames(self, numbers: np.ndarray) -> np.ndarray:
        """Return these frames. Each stretch of them is computed once."""
        period = self.extractor.reach.period
        first = numbers.min() // period * period
        is_wanted = np.bincount((numbers - first) // period) > 0
        spans = [
            (first + a * period, min(first + b * period, self._done)) for a, b in runs(is_wanted)
        ]
        computed = np.concatenate([np.arange(*span) for span in spans])
        values = np.concatenate([self.compute(self._block(*span)) for span in spans])
        return values[np.searchsorted(computed, numbers)]

    def forget(self, frame: int) -> None:
        """Drop the audio that no frame from this one on needs."""
        reach = self.extractor.reach
        start = reach.block_start(frame // reach.period * reach.period) * reach.hop
        needed = self._resampler.first_needed(start)
        self._chunks = [(at, part) for at, part in self._chunks if at + part.shape[1] >= needed]

    def _block(self, start: int, stop: int) -> Block:
        reach = self.extractor.reach
        first, last = reach.block_start(start), stop - (reach.period if reach.at_once else 1)
        end = min(self._n_resampled, max(last + reach.after, stop) * reach.hop)
        samples = self._resampler.excerpt(self._read, first * reach.hop, end)
        return Block(samples, slice(start - first, stop - first))

    def _read(self, start: int, stop: int) -> np.ndarray:
        parts = [part[:, max(0, start - at) : max(0, stop - at)] for at, part in self._chunks]
        return self._mixed(np.concatenate(parts, axis=1))


def with_deferred(
    outputs: Outputs,
    deferred: Deferred,
    frontends: Sequence[DeferredFrontend],
    numbers: Sequence[np.ndarray],
) -> Outputs:
    """Finish some windows' outputs. `numbers` has each deferred stream's ``(windows, length)``."""
    logits, needed = outputs.pop("logits"), outputs.pop("needed") > 0
    if (chosen := needed.any(axis=1)).any():
        streams = [f.frames(part[needed]) for f, part in zip(frontends, numbers, strict=True)]
        # A frame that isn't needed has no weight, so any row will do for it.
        rows = (needed.cumsum() - 1).clip(min=0).reshape(needed.shape)
        values = deferred.run(logits[chosen], rows[chosen], streams)
        outputs["values"][chosen] = values * (outputs["values"][chosen] > 0)  # 0 in silence
    return outputs
