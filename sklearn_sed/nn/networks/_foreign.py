"""Building and trying a user's own module."""

from __future__ import annotations

import copy
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

from ...exceptions import InputError

_GLOBAL_GENERATOR = threading.RLock()


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """Seed torch's global generators, which users' modules draw from, and restore them after."""
    devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    with _GLOBAL_GENERATOR, torch.random.fork_rng(devices):
        torch.manual_seed(seed)
        yield


def build_module(module: Any, shapes: Sequence[tuple[int, ...]], n_classes: int) -> nn.Module:
    """Return a copy of a built module, or what a class or factory makes."""
    if isinstance(module, nn.Module):
        return copy.deepcopy(module).cpu()
    built = module(list(shapes), n_classes) if callable(module) else module
    if not isinstance(built, nn.Module):
        raise InputError(
            "module must be a torch module, or a class or function that makes one from (shapes, "
            f"n_classes); got {built!r:.80}."
        )
    return copy.deepcopy(built)  # a factory may hand out the same module every time


def probe(
    module: nn.Module, shapes: Sequence[tuple[int, ...]], n_classes: int, frames: int
) -> torch.Tensor:
    """Return the module's output for a fixed batch of two, after checking its shape."""
    sizes = [(2, channels, frames, bins) for bins, channels in shapes]
    streams = [torch.arange(torch.Size(size).numel()).mul(0.37).sin().view(size) for size in sizes]
    with torch.no_grad():
        output = module.eval()(*streams)
    shape = tuple(output.shape) if torch.is_tensor(output) else f"a {type(output).__name__}"
    is_right = torch.is_tensor(output) and output.ndim == 3 and shape[::2] == (2, n_classes)
    if not (is_right and 1 <= output.shape[1] <= frames):
        raise InputError(
            f"For streams of (batch, channels, frames, bins) {sizes}, {type(module).__name__} "
            f"returned {shape}. It must return logits of (batch, steps, classes) "
            f"(2, {frames}, {n_classes}), or with fewer steps."
        )
    return output
