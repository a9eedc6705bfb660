"""Running a detector over frames as they arrive."""

from __future__ import annotations

import numpy as np

from ._stages import Chain
from ._tape import Tape
from ._windows import BATCH_FRAMES, Outputs, WindowSum

_LENGTH_STEP = 32  # frames; a runtime prepares anew for each length that it meets


class FrameRunner:
    """For a detector that judges each frame from its neighbours."""

    def __init__(self, chain: Chain, streams: list[Tape]) -> None:
        self.chain, self.streams, self.done = chain, streams, 0
        self.lookahead = chain.context

    def advance(self, last: bool) -> Outputs:
        """Return the outputs of the frames that later ones can't change."""
        start, stop = self.done, self.streams[0].stop - (0 if last else self.lookahead)
        if stop <= start:
            return {}
        outputs = self._outputs(start, stop, last)
        self.done = stop
        return outputs

    def _outputs(self, start: int, stop: int, last: bool) -> Outputs:
        outputs = self._run(np.arange(start, stop)[None])
        self._forget(stop - self.chain.context)
        return {name: values[0] for name, values in outputs.items()}

    def _run(self, frames: np.ndarray) -> Outputs:
        first, stop = self.streams[0].first, self.streams[0].stop
        return self.chain.run([tape.between(first, stop) for tape in self.streams], frames - first)

    def _forget(self, before: int) -> None:
        for tape in self.streams:
            tape.forget(before)


class WindowRunner(FrameRunner):
    """For a network. Its windows are those that `run_windows` lays over the whole recording."""

    def __init__(self, chain: Chain, streams: list[Tape]) -> None:
        super().__init__(chain, streams)
        assert chain.windows is not None
        self.windows = chain.windows
        # The last window is moved back to end with the audio, which may end at any time.
        self.lookahead = 0 if self.windows.causal else self.windows.length
        self._next = 0  # the start of the first window that isn't complete
        self._finished: list[tuple[int, Outputs]] = []

    def _outputs(self, start: int, stop: int, last: bool) -> Outputs:
        windows, known = self.windows, self.streams[0].stop
        length = windows.length_for(known)
        starts = windows.starts(known, since=self._next)
        complete = (starts + length <= known) & (starts % windows.hop == 0)
        self._finished += self._each(starts[complete], length)
        self._next += windows.hop * int(complete.sum())
        partial = []
        if windows.causal and not complete.all():
            # A causal window is right as far as it goes, and is run again when there is more.
            so_far = -((self._next - known) // _LENGTH_STEP) * _LENGTH_STEP
            partial = self._each(starts[~complete], min(length, so_far))
        elif last:
            partial = self._each(starts[~complete], length)

        total, weights = WindowSum(stop - start, 0), windows.weights(length)
        for first, outputs in self._finished + partial:
            past = max(0, start - first)
            if first < stop:
                rest = {name: values[past:] for name, values in outputs.items()}
                total.add(first + past - start, weights[past:], rest)
        self._finished = [window for window in self._finished if window[0] + length > stop]
        self._forget(min(self._next, known - length))
        return total.result()

    def _each(self, starts: np.ndarray, length: int) -> list[tuple[int, Outputs]]:
        known, size = self.streams[0].stop, max(1, BATCH_FRAMES // length)

        def run(batch: np.ndarray) -> list[tuple[int, Outputs]]:
            frames = batch[:, None] + np.arange(length)
            causal = self.windows.causal
            outputs = self._run(np.minimum(frames, known - 1) if causal else frames % known)
            return [
                (first, {name: values[row] for name, values in outputs.items()})
                for row, first in enumerate(batch.tolist())
            ]

        batches = (starts[k : k + size] for k in range(0, len(starts), size))
        return [window for results in self.chain.apply(run, batches) for window in results]
