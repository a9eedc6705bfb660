"""The part of a recording's frame scores that a decoder still needs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ._buffer import Outputs


class ScoreExcerpt(NamedTuple):
    """The arrays of `FrameScores` from the frame `origin` on, numbered as in the whole."""

    outputs: Outputs
    origin: int
    frame_rate: float
    duration: float  # seconds of audio so far
    band_edges: np.ndarray | None
    edges: np.ndarray | None = None  # of a whole recording's frames, if they aren't centred

    @property
    def stop(self) -> int:
        return self.origin + len(self.outputs["values"])

    @property
    def has_directions(self) -> bool:
        return "directions" in self.outputs or "peaks" in self.outputs

    def start_time(self, frame: int) -> float:
        """Return the time at which a frame begins, as in `FrameScores.frame_edges`."""
        if self.edges is not None:
            return min(self.edges[frame], self.duration)
        time = (frame - 0.5) / self.frame_rate + (frame == self.stop) / self.frame_rate
        return min(max(time, 0.0), self.duration)

    def between(self, name: str, start: int, stop: int) -> np.ndarray:
        return self.outputs[name][max(0, start - self.origin) : stop - self.origin]
