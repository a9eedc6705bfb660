"""Short-time spectra in cache-sized pieces, and the quantities that features derive from them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import cast

import numpy as np
import torch

from ._traced import ComplexPair, framed, rfft

PIECE_VALUES = 15 * 2**14  # with a power of two, transposed frames would collide in the cache
_OFFSET_FRAMES = 16
_OFFSET_EVIDENCE = 1.5  # standard deviations; a smaller offset is hidden by the lowest band


def spectra(
    samples: torch.Tensor, length: int, hop: int, n_fft: int, *, remove_offset: bool
) -> Iterator[torch.Tensor]:
    """Yield all Hann-windowed spectra of ``(channels, n)``, as ``(channels, frames, frequencies)``.

    Frame ``k`` is centred on sample ``k * hop``; beyond the ends lies silence.
    """
    n_channels, count = samples.shape[0], 1 + samples.shape[1] // hop
    is_traced, offsets = torch.jit.is_tracing(), samples.new_zeros(n_channels, count)
    if remove_offset:
        measured = samples
        if is_traced:  # ONNX can't reshape an empty tensor; so short a clip gets no offset anyway
            short = torch.as_tensor(2 * hop - samples.shape[1]).clamp(min=0)
            measured = torch.nn.functional.pad(samples, (0, short))  # type: ignore[arg-type]
        offsets = constant_offsets(measured, hop, offset_frames(length, hop))[:, :count]
    window, before = _hann(length), (length + 1) // 2
    if is_traced:
        frames = framed(_extended(samples, offsets, before, length - before), length, hop)
        # A ComplexPair has every operation of a complex tensor that the recipes use.
        yield cast(torch.Tensor, rfft((frames - offsets[..., None]) * window, n_fft))
        return
    step = max(1, PIECE_VALUES // (n_fft * n_channels))
    padded = samples.new_zeros(n_channels, min(step, count), n_fft)
    has_offset = offsets.any(dim=0).tolist()
    for first in range(0, count, step):
        size = min(step, count - first)
        start = first * hop - before
        stop = start + (size - 1) * hop + length
        piece, missing = samples[:, max(0, start) : stop], (-start, stop - samples.shape[1])
        if max(missing) > 0:
            piece = _extended(piece, offsets, *(max(0, n) for n in missing))
        windowed = torch.mul(framed(piece, length, hop), window, out=padded[:, :size, :length])
        if any(has_offset[first : first + size]):
            windowed.addcmul_(offsets[:, first : first + size, None], window, value=-1)
        yield torch.fft.rfft(padded[:, :size])


@lru_cache(maxsize=16)
def _hann(length: int) -> torch.Tensor:
    with torch.inference_mode(False):  # so that it can be traced later
        return torch.hann_window(length, dtype=torch.float32, device="cpu")


def _extended(
    samples: torch.Tensor, offsets: torch.Tensor, before: int, after: int
) -> torch.Tensor:
    """Add so many samples of silence, which lies at the first and the last frame's offset."""
    ends = offsets[:, :1].expand(-1, before), offsets[:, -1:].expand(-1, after)
    return torch.cat([ends[0], samples, ends[1]], dim=1)


def offset_frames(length: int, hop: int) -> int:
    """Return how many frames an offset is measured over."""
    return _OFFSET_FRAMES * math.ceil(length / hop / 2)


def constant_offsets(samples: torch.Tensor, hop: int, span: int) -> torch.Tensor:
    """Return the recorder's DC offset at each ``(channel, frame)``, or 0 where none stands out.

    It is the mean of the `span` frames before, or of the first `span`. Unlike a high-pass filter,
    this leaves infrasound, and all audio without an offset, exactly as it is.
    """
    hops = samples.shape[1] // hop
    halves = _hann(2 * hop).view(2, hop).T / hop
    sums = samples[:, : hops * hop].reshape(samples.shape[0], hops, hop) @ halves
    means = (sums[:, :-1, 0] + sums[:, 1:, 1]).double()
    totals = torch.nn.functional.pad(torch.stack([means, means * means]).cumsum(2), (1, 0))
    stop = (torch.arange(hops + 1) - 1).clamp(min=span).clamp(max=means.shape[1])
    start = (stop - span).clamp(min=0)
    mean, square = (totals[..., stop] - totals[..., start]) / (stop - start).clamp(min=1)
    stands_out = (mean * mean > _OFFSET_EVIDENCE**2 * (square - mean * mean)) & (stop > 3)
    return (mean * stands_out).float()


def magnitude(spectrum: torch.Tensor | ComplexPair) -> torch.Tensor:
    if isinstance(spectrum, ComplexPair):
        return power(spectrum).sqrt()
    # numpy's magnitude is vectorized, and twice as fast as any way that torch has.
    return torch.from_numpy(np.abs(spectrum.numpy()))


def power(spectrum: torch.Tensor | ComplexPair) -> torch.Tensor:
    if isinstance(spectrum, ComplexPair):
        return spectrum.real * spectrum.real + spectrum.imag * spectrum.imag
    return magnitude(spectrum).square_()


def decibels(energy: torch.Tensor, floor: float) -> torch.Tensor:
    """Convert in place. The floor is fixed, so a frame doesn't depend on the file's peak."""
    return energy.clamp_(min=floor).log10_().mul_(10)


def whiten(spectrum: torch.Tensor) -> torch.Tensor:
    """Keep only the phase. Digital silence stays zero."""
    return spectrum * magnitude(spectrum).clamp_(min=1e-15).reciprocal_()


def pair_products(spectrum: torch.Tensor) -> torch.Tensor:
    """Return the cross-spectra of the channel pairs (0, 1), (0, 2), ..., (1, 2), ...."""
    n = len(spectrum)
    cross = spectrum.new_empty(n * (n - 1) // 2, *spectrum.shape[1:])
    conjugates = spectrum[:-1].conj_physical()
    for row, part in enumerate(cross.split(list(range(n - 1, 0, -1)))):
        torch.mul(spectrum[row + 1 :], conjugates[row], out=part)
    return cross


def project_pairs(spectrum: torch.Tensor | ComplexPair, matrix: torch.Tensor) -> torch.Tensor:
    """Multiply `pair_products` by a matrix whose rows are for real and imaginary parts in turn."""
    if not isinstance(spectrum, ComplexPair):
        products = torch.view_as_real(pair_products(spectrum)).flatten(2)
        # With so few columns, the transposed product is twice as fast.
        return (matrix.T @ products.flatten(0, 1).T).T.unflatten(0, products.shape[:2])
    # Going pair by pair, with the frames on the last axis as `rfft` left them, avoids copies.
    reals, imags = (part.transpose(1, 2).unbind() for part in (spectrum.real, spectrum.imag))
    real, imag = matrix[::2].T, matrix[1::2].T
    pairs = combinations(zip(reals, imags, strict=True), 2)
    parts = [real @ (a * c + b * d) + imag @ (a * d - b * c) for (a, b), (c, d) in pairs]
    return torch.stack(parts).transpose(1, 2)
