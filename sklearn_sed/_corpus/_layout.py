"""What a detector learns about its input, and reading a recording's frames accordingly."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from .._core import Features, Streams, n_frames, name_of, same_rate
from ..exceptions import InputError
from ..features import Leveling, Recipe
from ..runtime import Reach

BLOCK_FRAMES = 4096
# Digital silence lies tens of deviations out, and would swamp a mixture or a batch's statistics.
CLIP = 10.0
DEPTH_DB = 60.0  # under the background; no recorder has real sound there


@dataclass(frozen=True, eq=False)
class StreamLayout:
    """One stream as `fit` saw it. `mean` and `scale` have the shape ``(bins, channels)``.

    With `leveling`, levels count from the background's, and so ignore the recorder's gain.
    """

    recipe: Recipe
    frame_rate: float
    leveling: Leveling | None
    mean: np.ndarray
    scale: np.ndarray

    @cached_property
    def response(self) -> Any:
        return self.recipe.gain_response()

    @cached_property
    def lowest(self) -> np.ndarray:
        return np.where(self.response > 0, -DEPTH_DB * self.response, -np.inf).astype(np.float32)

    @property
    def reach(self) -> Reach:
        """The frames that a frame's relative level depends on."""
        if self.leveling is None:
            return Reach(1, 0, 0)
        stride, before, after = self.leveling.stride, self.leveling.before, self.leveling.after
        return Reach(1, before * stride, after * stride, stride)

    # The next four take ``(frames, bins, channels)``, as an array or, for export, as a tensor.

    def background(self, values: Any) -> Any:
        """Return the background's level at every ``leveling.stride`` frames."""
        if self.leveling is None:
            return None
        sparse = values[:: self.leveling.stride]
        sparse = (sparse if torch.is_tensor(values) else torch.tensor(sparse)).permute(2, 0, 1)
        levels = self.leveling.background(self.recipe.levels(sparse).mean(dim=0))
        return levels if torch.is_tensor(values) else levels.numpy()

    def relative(self, values: Any, background: Any) -> Any:
        """Count levels from each frame's background, in place."""
        values -= background[:, None, None] * _like(values, self.response)
        if torch.is_tensor(values):
            return values.maximum(_like(values, self.lowest))
        return np.maximum(values, self.lowest, out=values)

    def band_levels(self, values: Any) -> Any:
        """Return ``(frames, bands)`` in dB, averaged over the channels."""
        return self.recipe.levels(values.swapaxes(1, 2).swapaxes(0, 1)).mean(0)

    def standardized(self, values: Any) -> Any:
        return ((values - _like(values, self.mean)) / _like(values, self.scale)).clip(-CLIP, CLIP)

    def check(self, stream: Features, name: str) -> None:
        if not same_rate(stream.frame_rate, self.frame_rate):
            raise InputError(
                f"{name} has a frame rate of {stream.frame_rate:g}, but the detector expects "
                f"{self.frame_rate:g}. Use the same hop_duration and sample_rate throughout."
            )
        if stream.recipe not in (None, self.recipe) and self.recipe != Recipe():
            given, wanted = (
                {"kind": type(r).__name__, **vars(r)} for r in (stream.recipe, self.recipe)
            )
            key = next(key for key in given if given[key] != wanted[key])
            raise InputError(
                f"The features of {name} were made with {key}={given[key]!r}, but the detector "
                f"expects {wanted[key]!r}. Transform all recordings with one fitted featurizer, "
                "as a Pipeline does."
            )


@dataclass(frozen=True, eq=False)
class Layout:
    """The streams seen at `fit`. The fastest is the clock, and the others repeat their frames."""

    frame_rate: float
    streams: list[StreamLayout]

    @property
    def recipes(self) -> list[Recipe]:
        return [stream.recipe for stream in self.streams]

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [stream.mean.shape for stream in self.streams]

    @property
    def n_values(self) -> int:
        return sum(stream.mean.size for stream in self.streams)

    @property
    def level_stream(self) -> int | None:
        """The first stream that has band levels."""
        return next(
            (k for k, stream in enumerate(self.streams) if stream.response is not None), None
        )

    @cached_property
    def band_edges(self) -> np.ndarray:
        """Where that stream's bands meet, in Hz."""
        corners = self.recipes[self.level_stream or 0].band_corners()
        return np.r_[corners[0], (corners[1:-2] + corners[2:-1]) / 2, corners[-1]]

    def check(self, streams: Streams, index: int) -> None:
        """Refuse a recording whose features aren't comparable with those of `fit`."""
        name = name_of(streams, index)
        shapes = [stream.shape[1:] for stream in streams]
        if shapes != self.shapes:
            raise InputError(
                f"{name} has features of (bins, channels) {shapes}, but the detector expects "
                f"{self.shapes}. Use the same featurizers and channel count throughout."
            )
        for stream, own in zip(streams, self.streams, strict=True):
            own.check(stream, name)

    def of_streams(self, columns: Sequence[int]) -> Layout:
        return replace(self, streams=[self.streams[k] for k in columns])

    def open(self, streams: Streams) -> FrameReader:
        backgrounds = [
            own.background(s.values) for own, s in zip(self.streams, streams, strict=True)
        ]
        return FrameReader(self, streams, backgrounds, n_frames(streams))

    def standardize(self, batch: Sequence[np.ndarray]) -> None:
        """Standardize ``(batch, channels, frames, bins)`` streams in place."""
        for values, own in zip(batch, self.streams, strict=True):
            values -= own.mean.T[:, None].copy()
            values /= own.scale.T[:, None].copy()
            values.clip(-CLIP, CLIP, out=values)


@dataclass(frozen=True, eq=False)
class FrameReader:
    """One recording's streams, or an excerpt of `length` frames from `start` on."""

    layout: Layout
    streams: Streams
    backgrounds: list[Any]
    length: int
    start: int = 0

    def take(self, column: int, frames: np.ndarray) -> np.ndarray:
        """Return one stream's ``(frames, bins, channels)`` at frames of the layout's clock."""
        own, stream = self.layout.streams[column], self.streams[column]
        numbers = np.rint((frames + self.start) * (own.frame_rate / self.layout.frame_rate))
        numbers = np.minimum(numbers.astype(np.int64), stream.shape[0] - 1)
        values = np.asarray(stream.values).take(numbers, axis=0)
        if own.leveling:
            own.relative(values, self.backgrounds[column][numbers // own.leveling.stride])
        return values

    def band_levels(self, frames: np.ndarray) -> np.ndarray:
        """Return ``(frames, bands)`` in dB, averaged over the channels."""
        column: Any = self.layout.level_stream
        return self.layout.streams[column].band_levels(self.take(column, frames))

    def vectors(self, frames: np.ndarray) -> np.ndarray:
        """Return standardized frames as rows, the streams side by side."""
        parts = [
            own.standardized(self.take(column, frames)).reshape(-1, own.mean.size)
            for column, own in enumerate(self.layout.streams)
        ]
        return np.hstack(parts)

    def of_streams(self, columns: Sequence[int], layout: Layout) -> FrameReader:
        streams = tuple(self.streams[k] for k in columns)
        backgrounds = [self.backgrounds[k] for k in columns]
        return replace(self, layout=layout, streams=streams, backgrounds=backgrounds)

    def excerpt(self, start: int, length: int) -> FrameReader:
        return replace(self, start=self.start + start, length=min(length, self.length - start))


def _like(values: Any, array: np.ndarray) -> Any:
    return torch.tensor(array) if torch.is_tensor(values) else array


def blocks(length: int) -> Iterator[np.ndarray]:
    for start in range(0, length, BLOCK_FRAMES):
        yield np.arange(start, min(length, start + BLOCK_FRAMES))


def crop(
    readings: Sequence[FrameReader], frames: np.ndarray, strides: Sequence[int]
) -> list[np.ndarray]:
    """Gather ``(batch, frames)`` frame numbers as ``(batch, channels, frames, bins)`` streams."""
    batch, length = [], frames.shape[1]
    for column, (stride, (bins, channels)) in enumerate(
        zip(strides, readings[0].layout.shapes, strict=True)
    ):
        chosen = frames[:, np.minimum(np.arange(0, length, stride) + stride // 2, length - 1)]
        batch.append(np.empty((len(readings), channels, chosen.shape[1], bins), np.float32))
        for target, reading, numbers in zip(batch[-1], readings, chosen, strict=True):
            target[:] = reading.take(column, numbers).transpose(2, 0, 1)
    return batch
