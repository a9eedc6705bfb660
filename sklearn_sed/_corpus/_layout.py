"""The layout and statistics of a detector's input, and reading a recording's frames with them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType

import numpy as np
import torch

from .._core import Features, Streams, name_of, same_rate
from ..exceptions import InputError
from ..features import AudioRecipe, Leveling, Recipe
from ..runtime import (
    CHECKED_FRAMES,
    SILENCE,
    Array,
    ContentCheck,
    Reach,
    check_bandwidth,
    common_length,
    nearest_rows,
    strided,
)
from ._normalization import Normalization

BLOCK_FRAMES = 4096
CLIP = 10.0  # standard deviations
DEPTH_DB = 60.0  # under the reference level; no recorder has real sound there


@dataclass(frozen=True, eq=False)
class StreamLayout:
    """One stream as `fit` saw it. `mean` and `scale` have the shape ``(bins, channels)``.

    `normalization` removes the recorder's gain; in older model files, `leveling` does. Audio must
    reach up to `bandwidth` Hz. With `skips_silence`, digital silence is treated as missing audio.
    """

    recipe: Recipe
    frame_rate: float
    leveling: Leveling | None
    mean: np.ndarray
    scale: np.ndarray
    normalization: Normalization | None = None
    bandwidth: float = 0.0
    skips_silence: bool = False
    lowest: float = -CLIP  # standardized values are raised to it

    @cached_property
    def response(self) -> np.ndarray | None:
        """How much each value changes with 1 dB of gain; None if that isn't known."""
        return self.recipe.gain_response()

    @cached_property
    def _gain_and_floor(self) -> tuple[np.ndarray, np.ndarray]:
        gain = np.asarray(self.response)
        return gain, np.where(gain > 0, -DEPTH_DB * gain, -np.inf).astype(np.float32)

    @property
    def reach(self) -> Reach:
        """The frames that a frame's relative level depends on."""
        if self.leveling is None:
            return Reach(1, 0, 0)
        stride, before, after = self.leveling.stride, self.leveling.before, self.leveling.after
        return Reach(1, before * stride, after * stride, stride)

    # The next take ``(..., frames, bins, channels)``, as an array or, for export, as a tensor.

    def background(self, values: Array) -> Array:
        """Return the background level every ``leveling.stride`` frames; empty without leveling."""
        if self.leveling is None:
            return values[:0, 0, 0] * 0  # not a view, which would keep a cache file open
        sparse = values[:: self.leveling.stride]
        tensor = torch.tensor(sparse) if isinstance(sparse, np.ndarray) else sparse
        levels = self.leveling.background(self.recipe.levels(tensor.permute(2, 0, 1)).mean(dim=0))
        return levels.numpy() if isinstance(values, np.ndarray) else levels

    def relative(self, values: Array, reference: Array) -> Array:
        """Subtract a level in dB from each frame."""
        gain, floor = (_like(values, array) for array in self._gain_and_floor)
        values = values - reference[..., None, None] * gain
        if isinstance(values, np.ndarray):
            return np.maximum(values, floor, out=values)
        return values.maximum(floor)

    def band_levels(self, values: Array) -> Array:
        """Return ``(..., frames, bands)`` in dB, averaged over the channels."""
        levels = self.recipe.levels(values.swapaxes(-1, -2).swapaxes(-2, -3))
        return levels[..., 0, :, :] if values.shape[-1] == 1 else levels.mean(-3)

    def is_audible(self, values: Array) -> Array:
        """Return False for each frame of digital silence, such as zero padding."""
        return _is_audible(self.band_levels(values))

    def normalized(self, values: Array, levels: Array | None = None) -> Array:
        if self.normalization is None:
            return values
        levels = self.band_levels(values) if levels is None else levels
        return self.relative(values, self.normalization.reference(levels))

    def standardized(self, values: Array) -> Array:
        """Return what a model sees. Digital silence looks like the training data's mean."""
        skips = self.skips_silence and self.response is not None
        levels = self.band_levels(values) if skips else None
        result = self.normalized(values, levels) - _like(values, self.mean)
        result /= _like(values, self.scale)
        if levels is not None:
            result *= _is_audible(levels)[..., None, None]
        return result.clip(self.lowest, CLIP)

    def check(self, stream: Features, name: str) -> None:
        if stream.source_rate:
            check_bandwidth(name, stream.source_rate, self.bandwidth)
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

    @cached_property
    def ratios(self) -> list[float]:
        """Each stream's frame rate over the clock's."""
        return [stream.frame_rate / self.frame_rate for stream in self.streams]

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

    @property
    def silence_stream(self) -> int | None:
        """The stream that tells which frames are digital silence, if those are skipped."""
        index = self.level_stream
        return index if index is not None and self.streams[index].skips_silence else None

    @property
    def content_check(self) -> ContentCheck | None:
        if (index := self.silence_stream) is None:
            return None
        stream = self.streams[index]
        usual = stream.band_levels(stream.mean[None])[0]
        return ContentCheck(usual, self.band_edges, stream.bandwidth)

    def with_bandwidth(self, bandwidth: float) -> Layout:
        """Return the layout of a model that needs no higher frequency than this."""
        streams = [
            replace(s, bandwidth=min(s.recipe.highest_frequency, bandwidth))
            if isinstance(s.recipe, AudioRecipe) and s.bandwidth
            else s
            for s in self.streams
        ]
        return replace(self, streams=streams)

    def check(self, streams: Streams, index: int) -> None:
        """Refuse a recording whose features aren't comparable with those of `fit`."""
        name = name_of(streams, index)
        shapes = [stream.shape[1:] for stream in streams]
        if shapes != self.shapes:
            raise InputError(
                f"{name} has features of (bins, channels) {shapes}, but the detector expects "
                f"{self.shapes}. Use the same featurizers and channel count throughout."
            )
        for features, stream in zip(streams, self.streams, strict=True):
            stream.check(features, name)

    def of_streams(self, columns: Sequence[int]) -> Layout:
        return replace(self, streams=[self.streams[k] for k in columns])

    def open(self, streams: Streams) -> FrameReader:
        pairs = zip(self.streams, streams, strict=True)
        backgrounds = [stream.background(features.values) for stream, features in pairs]
        length = common_length([features.shape[0] for features in streams], self.ratios)
        return FrameReader(self, streams, backgrounds, int(length))

    def leveled(self, column: int, values: Array) -> dict[str, Array]:
        """Subtract one stream's background level, as a separate step for streaming and ONNX."""
        stream = self.streams[column]
        if stream.leveling:
            xp: ModuleType = np if isinstance(values, np.ndarray) else torch
            rows = xp.arange(values.shape[0]) // stream.leveling.stride
            values = stream.relative(values, stream.background(values)[rows])
        levels = {"levels": stream.band_levels(values)} if column == self.level_stream else {}
        return {"values": values, **levels}

    def open_leveled(self, streams: list[np.ndarray]) -> FrameReader:
        """Open streams that are `leveled` already, and on the layout's clock."""
        rate = self.frame_rate
        plain = [replace(stream, frame_rate=rate, leveling=None) for stream in self.streams]
        return Layout(rate, plain).open(tuple(Features(values, rate) for values in streams))

    def standardize(self, batch: list[np.ndarray]) -> None:
        """Replace each of the ``(batch, channels, frames, bins)`` streams by what a model sees."""
        for column, stream in enumerate(self.streams):
            values = stream.standardized(batch[column].transpose(0, 2, 3, 1))
            batch[column] = np.ascontiguousarray(values.transpose(0, 3, 1, 2))


@dataclass(frozen=True, eq=False)
class FrameReader:
    """Reads one recording's streams on the layout's clock: `length` frames from `start` on."""

    layout: Layout
    streams: Streams
    backgrounds: list[np.ndarray]
    length: int
    start: int = 0

    def take(self, column: int, frames: np.ndarray) -> np.ndarray:
        """Return one stream's ``(frames, bins, channels)`` at frames of the layout's clock."""
        stream, values = self.layout.streams[column], np.asarray(self.streams[column].values)
        rows = nearest_rows(frames + self.start, self.layout.ratios[column], len(values))
        values = values[rows]  # take() would first copy all of a strided array, as a union gives
        if stream.leveling:
            return stream.relative(values, self.backgrounds[column][rows // stream.leveling.stride])
        return values

    def is_audible(self, frames: np.ndarray) -> np.ndarray:
        """Return False for each frame that is skipped as digital silence."""
        if (column := self.layout.silence_stream) is None:
            return np.ones(len(frames), bool)
        return self.layout.streams[column].is_audible(self.take(column, frames))

    def sampled_levels(self) -> np.ndarray:
        """Return the band levels of some audible frames, from all over."""
        frames = np.arange(0, self.length, -(-self.length // CHECKED_FRAMES))
        return self.band_levels(frames[self.is_audible(frames)])

    def band_levels(self, frames: np.ndarray) -> np.ndarray:
        """Return ``(frames, bands)`` in dB, averaged over the channels."""
        column = self.layout.level_stream or 0
        return self.layout.streams[column].band_levels(self.take(column, frames))

    def vectors(self, frames: np.ndarray) -> np.ndarray:
        """Return standardized frames as rows, the streams side by side."""
        parts = [
            stream.standardized(self.take(column, frames)).reshape(-1, stream.mean.size)
            for column, stream in enumerate(self.layout.streams)
        ]
        return np.hstack(parts)

    def of_streams(self, columns: Sequence[int], layout: Layout) -> FrameReader:
        streams = tuple(self.streams[k] for k in columns)
        backgrounds = [self.backgrounds[k] for k in columns]
        return replace(self, layout=layout, streams=streams, backgrounds=backgrounds)

    def excerpt(self, start: int, length: int) -> FrameReader:
        return replace(self, start=self.start + start, length=min(length, self.length - start))


def _is_audible(levels: Array) -> Array:
    return levels.mean(-1) > SILENCE


def _like(values: Array, array: np.ndarray) -> Array:
    return array if isinstance(values, np.ndarray) else torch.tensor(array)


def blocks(length: int) -> Iterator[np.ndarray]:
    for start in range(0, length, BLOCK_FRAMES):
        yield np.arange(start, min(length, start + BLOCK_FRAMES))


def crop(
    readers: Sequence[FrameReader], frames: np.ndarray, strides: Sequence[int]
) -> list[np.ndarray]:
    """Gather ``(batch, frames)`` frame numbers as ``(batch, channels, frames, bins)`` streams."""
    batch = []
    for column, (bins, channels) in enumerate(readers[0].layout.shapes):
        chosen = strided(frames, strides[column], frames.shape[1])
        batch.append(np.empty((len(readers), channels, chosen.shape[1], bins), np.float32))
        for target, reader, numbers in zip(batch[-1], readers, chosen, strict=True):
            target[:] = reader.take(column, numbers).transpose(2, 0, 1)
    return batch
