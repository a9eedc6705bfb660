"""What a detector learns about its input: rate, shapes and statistics."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np

from .._core import Recipe, Streams, n_frames, name_of, same_rate
from ..exceptions import InputError

BLOCK_FRAMES = 4096
# Digital silence lies tens of deviations out, and would swamp a mixture or a batch's statistics.
_CLIP = 10.0


@dataclass(frozen=True, eq=False)
class Layout:
    """The streams seen at `fit`. Means and scales have the shape ``(bins, channels)``."""

    frame_rate: float
    recipes: list[Recipe | None]
    means: list[np.ndarray]
    scales: list[np.ndarray]

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [mean.shape for mean in self.means]

    @property
    def n_values(self) -> int:
        return sum(mean.size for mean in self.means)

    def check(self, streams: Streams, index: int) -> None:
        """Refuse a recording whose features aren't comparable with those of `fit`."""
        name = name_of(streams, index)
        shapes = [stream.shape[1:] for stream in streams]
        if shapes != self.shapes:
            raise InputError(
                f"{name} has features of (bins, channels) {shapes}, but the detector expects "
                f"{self.shapes}. Use the same featurizers and channel count throughout."
            )
        if not same_rate(streams[0].frame_rate, self.frame_rate):
            raise InputError(
                f"{name} has a frame rate of {streams[0].frame_rate:g}, but the detector expects "
                f"{self.frame_rate:g}. Use the same hop_duration and sample_rate throughout."
            )
        for given, expected in zip((s.recipe for s in streams), self.recipes, strict=True):
            if given and expected and given != expected:
                key = next(
                    f.name for f in fields(Recipe) if vars(given)[f.name] != vars(expected)[f.name]
                )
                raise InputError(
                    f"The features of {name} were made with {key}={vars(given)[key]!r}, but the "
                    f"detector expects {vars(expected)[key]!r}. Transform all recordings with one "
                    "fitted featurizer, as a Pipeline does."
                )

    def vectors(self, streams: Streams, frames: np.ndarray | slice) -> np.ndarray:
        """Return standardized frames as rows, the streams side by side."""
        parts = [
            ((np.asarray(stream.values[frames]) - mean) / scale).reshape(-1, mean.size)
            for stream, mean, scale in zip(streams, self.means, self.scales, strict=True)
        ]
        return np.hstack(parts).clip(-_CLIP, _CLIP)

    def standardize(self, batch: Sequence[np.ndarray]) -> None:
        """Standardize ``(batch, channels, frames, bins)`` streams in place."""
        for stream, mean, scale in zip(batch, self.means, self.scales, strict=True):
            stream -= mean.T[:, None].copy()
            stream /= scale.T[:, None].copy()
            stream.clip(-_CLIP, _CLIP, out=stream)


def measure_layout(rows: Sequence[Streams]) -> Layout:
    """Take means and deviations block by block, so the corpus is never copied."""
    first = rows[0]
    # Sums are taken about one real frame, which keeps large means from cancelling.
    origins = [np.array(stream.values[0], dtype=float) for stream in first]
    layout = Layout(first[0].frame_rate, [s.recipe for s in first], origins, origins)
    sums = [np.zeros((2, *origin.shape)) for origin in origins]
    for index, streams in enumerate(rows):
        layout.check(streams, index)
        for stream, origin, total in zip(streams, origins, sums, strict=True):
            values = stream.values
            for block in blocks(n_frames(streams)):
                centred = values[block] - origin
                total += centred.sum(axis=0), np.einsum("tbc,tbc->bc", centred, centred)
    count = sum(map(n_frames, rows))
    means, scales = [], []
    for origin, (linear, square) in zip(origins, (total / count for total in sums), strict=True):
        mean, deviation = origin + linear, np.sqrt(np.maximum(square - linear**2, 0))
        is_constant = deviation <= 1e-6 * np.abs(mean).max() + 1e-30
        means.append(mean.astype(np.float32))
        scales.append(np.where(is_constant, 1, deviation).astype(np.float32))
    # One recording of a user's own features makes the whole stream theirs.
    recipes = [s.recipe if all(r[k].recipe for r in rows) else None for k, s in enumerate(first)]
    return Layout(layout.frame_rate, recipes, means, scales)


def blocks(length: int) -> Iterator[slice]:
    for start in range(0, length, BLOCK_FRAMES):
        yield slice(start, min(length, start + BLOCK_FRAMES))
