"""Building a user's torch module, and checking what it returns."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import nn

from ...exceptions import InputError

Shapes = Sequence[tuple[int, ...]]  # (bins, channels) for each stream
ModuleLike = nn.Module | Callable[..., nn.Module]
_GLOBAL_GENERATOR = threading.RLock()


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """Seed torch's global generators, which users' modules draw from, and restore them after."""
    devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    with _GLOBAL_GENERATOR, torch.random.fork_rng(devices):
        torch.manual_seed(seed)
        yield


def build_module(
    module: ModuleLike, shapes: Shapes, n_classes: int, /, **settings: object
) -> nn.Module:
    """Return a copy of a built module, or what a class or function makes."""
    if isinstance(module, nn.Module):
        return copy.deepcopy(module).cpu()
    built = module(list(shapes), n_classes, **settings) if callable(module) else module
    if not isinstance(built, nn.Module):
        raise InputError(
            "module must be a torch module, or a class or function that makes one from (shapes, "
            f"n_classes); got {built!r:.80}."
        )
    return copy.deepcopy(built)  # a function may hand out the same module every time


def probe(module: nn.Module, shapes: Shapes, n_frames: int) -> list[object]:
    """Return the module's outputs for a fixed batch of two crops."""
    sizes = [(2, channels, n_frames, bins) for bins, channels in shapes]
    streams = [torch.arange(torch.Size(size).numel()).mul(0.37).sin().view(size) for size in sizes]
    with torch.no_grad():
        output = module.eval()(*streams)
    return list(output) if isinstance(output, tuple | list) else [output]


def check_output(
    module: nn.Module, shapes: Shapes, n_frames: int, axes: tuple[int | str, ...]
) -> torch.Tensor:
    """Return the first output of `probe`, if it has the shape ``(batch, steps, *axes)``.

    An axis given by name may have 1 to 3 entries. Frame logits may be followed by clip logits.
    """
    outputs = probe(module, shapes, n_frames)
    found = [tuple(out.shape) if torch.is_tensor(out) else type(out).__name__ for out in outputs]
    sizes = [[2], range(1, n_frames + 1), *([n] if isinstance(n, int) else [1, 2, 3] for n in axes)]
    first, takes_clips = outputs[0], len(axes) == 1
    if (
        torch.is_tensor(first)
        and first.ndim == len(sizes)
        and all(size in allowed for size, allowed in zip(first.shape, sizes, strict=True))
        and (not found[1:] or (takes_clips and found[1:] == [(2, *axes)]))
    ):
        return first
    wanted = ", ".join(str(n) if isinstance(n, int) else f"1 to 3 {n}" for n in axes)
    raise InputError(
        f"For streams of (batch, channels, frames, bins) "
        f"{[(2, channels, n_frames, bins) for bins, channels in shapes]}, {type(module).__name__} "
        f"returned {' and '.join(map(str, found))}. It must return "
        f"{'logits of (batch, steps, classes) ' * takes_clips}(2, {n_frames}, {wanted}), or with "
        f"fewer steps{f', and may add clip logits of (2, {wanted})' * takes_clips}."
    )
