"""YAMNet in plain torch: from samples to the maps of four of its layers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from .._level import Leveling
from .._traced import framed
from ._base import EmbeddingRecipe
from ._signals import BANDS, WINDOW, Bands, gains, interpolation

PATCH = 96  # spectra that the network sees at once; on longer ones it calls everything music
POOL = 8  # spectra to a frame
STEP = 160  # samples between spectra
LEVELING = Leveling(stride=1, before=120, after=12)
_TAPS = (6, 10, 22, 26)
_BATCH = 8  # patches whose maps stay in a CPU's cache


class Layer(NamedTuple):
    shape: tuple[int, int, int, int]
    stride: int
    groups: int


def _mobilenet() -> Iterator[Layer]:
    yield Layer((32, 1, 3, 3), 2, 1)
    widths = [32, 64, 128, 128, 256, 256, *[512] * 6, 1024, 1024]
    for block, width in enumerate(widths[:-1]):
        yield Layer((width, 1, 3, 3), 2 if block in (1, 3, 5, 11) else 1, width)
        yield Layer((widths[block + 1], width, 1, 1), 1, 1)


LAYERS = list(_mobilenet())


class YAMNet(nn.Module):
    """Turns ``(channels, n)`` samples at 16 kHz into ``(1 + n // 1280, 1920, 1)`` features."""

    timing: torch.Tensor

    def __init__(
        self, convolutions: list[tuple[np.ndarray, np.ndarray]], recipe: EmbeddingRecipe
    ) -> None:
        super().__init__()
        self.recipe = recipe
        self.weights = nn.ParameterList(torch.tensor(pair[0]) for pair in convolutions)
        self.biases = nn.ParameterList(torch.tensor(pair[1]) for pair in convolutions)
        self.bands = Bands(PATCH if recipe.downmix == "weighted" else None)
        self.register_buffer("timing", torch.cat([_timing(n) for n in (4, 8, 16, 32)], dim=1))
        self.requires_grad_(False).eval()
        for weight in self.weights:
            weight.data = weight.data.to(memory_format=torch.channels_last)

    def forward(self, samples: torch.Tensor, keep: slice | None = None) -> torch.Tensor:
        """With `keep`, return only those frames, and run the layers only on their patches."""
        keep, size = keep or slice(0, 1 + samples.shape[1] // (STEP * POOL)), PATCH // POOL
        first, stop = keep.start // size, (keep.stop + size - 1) // size
        patches = self.patches(self.recipe.select_channel(samples))[first:stop]
        batches = [patches] if torch.jit.is_tracing() else patches.split(_BATCH)
        frames = torch.cat([self.embed(batch) for batch in batches]).flatten(0, 1)
        return frames[keep.start - first * size : keep.stop - first * size, :, None]

    def patches(self, samples: torch.Tensor) -> torch.Tensor:
        """Return the network's input, ``(patches, 96, 64)``."""
        n, span = samples.shape[1], PATCH * STEP
        # The layers pad only their ends, which centres a patch's first frame on its 8th spectrum.
        lead = (POOL - 1) * STEP + WINDOW // 2
        total = (1 + n // span) * span + WINDOW - STEP
        padded = functional.pad(samples, (lead, span), mode="replicate")[:, :total]
        frames = framed(padded, WINDOW, STEP)
        pieces = [frames] if torch.jit.is_tracing() else frames.split(_BATCH * PATCH, 1)
        bands = torch.cat([self.bands(piece) for piece in pieces]).reshape(-1, PATCH, BANDS)
        if self.recipe.scaling == "median":
            bands = bands / _patch_levels(bands)[:, None, None]
        elif self.recipe.scaling == "background":
            bands = bands * self._gains(bands)[:, None, None]
        return (bands + 0.001).log()

    def _gains(self, bands: torch.Tensor) -> torch.Tensor:
        """Return the factor that brings each patch's background to the usual level."""
        factors = gains(bands.reshape(-1, POOL, BANDS).mean(dim=1), LEVELING)
        return factors.reshape(-1, PATCH // POOL)[:, -1]

    def maps(self, patches: torch.Tensor) -> list[torch.Tensor]:
        """Return the tapped layers' ``(patches, steps, filters)``, averaged over frequency."""
        maps, taps = patches[:, None], []
        for number, (shape, stride, groups) in enumerate(LAYERS):
            if stride == 2:  # TensorFlow's "same" padding
                maps = functional.pad(maps, (0, 1, 0, 1))
            padding = shape[2] // 2 if stride == 1 else 0
            weight, bias = self.weights[number], self.biases[number]
            maps = functional.conv2d(maps, weight, bias, stride, padding, groups=groups)
            maps = functional.relu6(maps, inplace=True)
            if number in _TAPS:
                taps.append(maps.permute(0, 2, 3, 1).mean(dim=2))
        return taps

    def embed(self, patches: torch.Tensor) -> torch.Tensor:
        """Return ``(patches, 12, 1920)``: every tapped layer at the frames' times."""
        taps = self.maps(patches)
        timings = self.timing.split([tap.shape[1] for tap in taps], dim=1)
        return torch.cat([timing @ tap for timing, tap in zip(timings, taps, strict=True)], dim=2)


def _patch_levels(bands: torch.Tensor) -> torch.Tensor:
    """Return each patch's median band magnitude; near 1 in clips like those YAMNet learned from.

    A brief event doesn't move the median. The mean takes over where most of a patch is silent.
    """
    levels = bands.mean(dim=2)
    median = levels.sort(dim=1).values[:, PATCH // 2]
    return torch.maximum(median, levels.mean(dim=1) / 2).clamp(min=1e-9)


def _timing(stride: int) -> torch.Tensor:
    """Return the weights that take a layer's steps, `stride` spectra apart, to frames."""
    steps, frames = (torch.arange(n - 1, PATCH, n, dtype=torch.float32) for n in (stride, POOL))
    return interpolation(steps, frames, max(stride, POOL))
