"""Framing and the Fourier transform in a form that can be traced for export.

ONNX has no complex numbers, and onnxruntime's DFT operator is slower than a whole network.
"""

from __future__ import annotations

from dataclasses import dataclass
from types import EllipsisType

import numpy as np
import torch

Index = int | slice | EllipsisType | list[int]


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
    # One step of Cooley and Tukey's method, as two matrix products: sample ``a * columns + b``
    # goes into frequency ``c + rows * d``. With the frames last, both products are wide and quick.
    channels, length = frames.shape[0], int(frames.shape[2])
    columns = 1 << max(0, n_fft.bit_length() - 2) // 2
    rows, filled = n_fft // columns, -(-length // columns)
    a, b, c = np.arange(filled), np.arange(columns), np.arange(rows // 2 + 1)
    frequencies = c[:, None] + rows * b
    first = np.exp(-2j * np.pi * np.outer(c, a) / rows)
    second = np.exp(-2j * np.pi * frequencies[..., None] * b / n_fft)
    second = np.concatenate([second, 1j * second], axis=2)
    # The other half of `c` is left out, since frequencies past the middle mirror it.
    signs = np.where(frequencies > n_fft // 2, -1, 1)[..., None]
    second = np.concatenate([second.real, signs * second.imag], axis=1)
    found = np.unique(np.minimum(frequencies, n_fft - frequencies), return_index=True)[1]
    real = torch.from_numpy(found + found // columns * columns)

    if length % columns:
        frames = torch.nn.functional.pad(frames, (0, -length % columns))
    first = np.stack([first.real, first.imag], axis=1).reshape(-1, filled)
    inner = _tensor(first) @ frames.transpose(1, 2).reshape(channels, filled, -1)
    outer = _tensor(second) @ inner.reshape(channels, len(c), 2 * columns, -1)
    outer = outer.reshape(channels, len(c) * 2 * columns, -1)
    return ComplexPair(
        *(outer.index_select(1, part).transpose(1, 2) for part in (real, real + columns))
    )


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.float32))
