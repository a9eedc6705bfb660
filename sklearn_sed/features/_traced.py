"""Framing and the Fourier transform in a form that can be traced for export.

ONNX has no complex numbers, and onnxruntime's DFT operator is slower than a whole network.
"""

from __future__ import annotations

from dataclasses import dataclass
from types import EllipsisType

import numpy as np
import torch

Index = int | slice | EllipsisType | list[int]
# The sizes of the transform's steps with which onnxruntime is fastest.
_MOST_FIRST_RADIX, _RADIX = 32, 8


@dataclass(frozen=True)
class ComplexPair:
    """A complex tensor as two real ones, with the operations that features use."""

    real: torch.Tensor
    imag: torch.Tensor

    def __getitem__(self, index: Index | tuple[Index, ...]) -> ComplexPair:
        return ComplexPair(self.real[index], self.imag[index])

    def __mul__(self, other: ComplexPair | torch.Tensor) -> ComplexPair:
        a, b = self.real, self.imag
        if not isinstance(other, ComplexPair):
            return ComplexPair(a * other, b * other)
        return ComplexPair(a * other.real - b * other.imag, a * other.imag + b * other.real)

    def conj(self) -> ComplexPair:
        return ComplexPair(self.real, -self.imag)

    def angle(self) -> torch.Tensor:
        # The exporter's atan2 is wrong on the axes.
        steepness = torch.atan(self.imag.abs() / self.real.abs().clamp(min=1e-37))
        upper = torch.where(self.real < 0, torch.pi - steepness, steepness)
        return torch.where(self.imag < 0, -upper, upper)


def framed(samples: torch.Tensor, length: int, hop: int) -> torch.Tensor:
    """Return the ``(channels, frames, length)`` frames that fit into ``(channels, n)``."""
    if not torch.jit.is_tracing():
        return samples.unfold(1, length, hop)
    count, hops = (samples.shape[1] - length) // hop + 1, -(-length // hop)
    if length % hop:
        samples = torch.nn.functional.pad(samples, (0, hop))
    rows = samples[:, : (count + hops - 1) * hop].reshape(samples.shape[0], -1, hop)
    wanted = (torch.arange(count)[:, None] + torch.arange(hops)).flatten()
    frames = rows.index_select(1, wanted).reshape(samples.shape[0], -1, hops * hop)
    return frames[..., :length] if length % hop else frames


def rfft(frames: torch.Tensor, n_fft: int) -> torch.Tensor | ComplexPair:
    """Transform ``(channels, frames, length)``, padded to `n_fft`, which is a power of two."""
    if not torch.jit.is_tracing():
        return torch.fft.rfft(frames, n_fft)
    # Cooley and Tukey's method, with a matrix product for each step. With the frames last, every
    # product is wide and quick, and its result is already in the order that the next one needs.
    channels, length = frames.shape[0], int(frames.shape[2])
    first, n_steps = n_fft, 0
    while first > _MOST_FIRST_RADIX:
        first, n_steps = first // _RADIX, n_steps + 1
    stride = n_fft // first
    if length % stride:
        frames = torch.nn.functional.pad(frames, (0, -length % stride))
    filled = -(-length // stride)  # the samples after these are padding
    # The other half of the first step is left out, since frequencies past the middle mirror it.
    frequencies, size = np.arange(first // 2 + 1), first
    phases = np.exp(-2j * np.pi * np.outer(frequencies, np.arange(filled)) / size)
    matrix = np.stack([phases.real, phases.imag], axis=1).reshape(-1, filled)
    values = _tensor(matrix) @ frames.transpose(1, 2).reshape(channels, filled, -1)
    for _ in range(n_steps):
        # Merge `_RADIX` interleaved transforms of `size` samples into one.
        parts = np.arange(_RADIX)
        frequencies, size = frequencies.reshape(-1, 1) + size * parts, size * _RADIX
        phases = np.exp(-2j * np.pi * frequencies[..., None] * parts / size)
        phases = np.concatenate([phases, 1j * phases], axis=2)  # for real, then imaginary parts
        signs = np.where(frequencies > n_fft // 2, -1, 1)[..., None]
        shape = len(frequencies), 2 * _RADIX, -1
        matrix = np.stack([phases.real, signs * phases.imag], axis=2).reshape(shape)
        values = _tensor(matrix) @ values.reshape(channels, *shape)
    values = values.reshape(channels, 2 * frequencies.size, -1)
    found = np.unique(np.minimum(frequencies, n_fft - frequencies), return_index=True)[1]
    rows = (torch.from_numpy(2 * found + part) for part in range(2))
    return ComplexPair(*(values.index_select(1, part).transpose(1, 2) for part in rows))


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.float32))
