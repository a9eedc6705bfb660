"""What the networks share: building from plain settings, with no global random state."""

from __future__ import annotations

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import numpy as np
import torch
from torch import nn

Config = dict[str, Any]  # a constructor's arguments, which differ for each network


class Network(nn.Module):
    """A module that `config`, its constructor's arguments, describes fully.

    Like a user's module, it takes ``(batch, channels, frames, bins)`` streams, and returns
    ``(batch, steps, classes)`` logits or whatever else its head gives for each class.
    """

    config: Config
    causal = False  # a step depends on no later frame

    @property
    def time_pool(self) -> int:
        """Frames in a step."""
        return self.config["time_pool"]

    @property
    def strides(self) -> list[int] | None:
        """For each stream, the network reads only every so many frames; None for all."""
        return None

    @classmethod
    def empty(cls, config: Config) -> Self:
        """Build on the meta device: torch's constructors would draw from the global generator."""
        with torch.device("meta"):
            return cls(**config).float()

    @classmethod
    def seeded(cls, config: Config, seed: int) -> Self:
        network = cls.empty(config).to_empty(device="cpu")
        generator = torch.Generator().manual_seed(seed)
        with torch.no_grad():
            for module in network.modules():
                _initialize(module, generator)
        return network.laid_out_for(torch.device("cpu"))

    def laid_out_for(self, device: torch.device) -> Self:
        """Move to a device, in the memory layout whose convolutions are the fastest there.

        On MPS the backward pass of channels-last convolutions and batch norms isn't reliable.
        """
        layout = torch.contiguous_format if device.type == "mps" else torch.channels_last
        return self.to(device, memory_format=layout)  # type: ignore[call-overload]

    def set_prior(self, logits: torch.Tensor) -> None:
        """Start the activity outputs at each class's base rate."""
        raise NotImplementedError


def move(module: nn.Module, device: torch.device) -> nn.Module:
    # A user's module keeps its layout: it may call view() on what a convolution returns.
    return module.laid_out_for(device) if isinstance(module, Network) else module.to(device)


def strides_of(module: nn.Module, n_streams: int) -> list[int]:
    return (module.strides if isinstance(module, Network) else None) or [1] * n_streams


def to_frames(module: nn.Module, values: torch.Tensor, frames: int) -> torch.Tensor:
    """Bring a module's ``(batch, steps, ...)`` output to the frames of its input."""
    steps = values.shape[1]
    if steps == frames:
        return values
    # Our networks round a last, partial step up; a user's steps are spread evenly.
    size = steps * module.time_pool if isinstance(module, Network) else frames
    if isinstance(module, Network) and module.causal:
        return values.index_select(1, torch.arange(frames, device=values.device) // (size // steps))
    image = values.flatten(2).transpose(1, 2).unsqueeze(3)
    image = nn.functional.interpolate(image, (size, 1), mode="bilinear")
    return image.squeeze(3).transpose(1, 2).reshape(-1, size, *values.shape[2:])[:, :frames]


def full_precision_on_gpu(x: torch.Tensor) -> AbstractContextManager[object]:
    """A context for recurrent layers.

    Under autocast, torch can hand them to cuDNN in float16 even where bfloat16 was asked for, and
    then no gradient scaler guards against underflow.
    """
    return torch.autocast("cuda", enabled=False) if x.is_cuda else nullcontext()


def in_one_piece(weights: list[torch.Tensor]) -> list[torch.Tensor]:
    """cuDNN wants a recurrent layer's weights in one piece of memory, and warns otherwise."""
    if not weights[0].is_cuda:
        return weights
    pieces = torch.cat([w.flatten() for w in weights]).split([w.numel() for w in weights])
    return [piece.view_as(w) for piece, w in zip(pieces, weights, strict=True)]


def weights_of(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def load_weights(module: nn.Module, weights: dict[str, np.ndarray]) -> None:
    module.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


class Dropout(nn.Module):
    """Dropout with a private generator, so that fits in parallel threads keep their seeds."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.generator: torch.Generator | None = None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not self.training or self.rate == 0:
            return x
        # One mask for all frames: neighbouring frames would otherwise make up for a dropped unit.
        noise = torch.rand(len(x), 1, x.shape[2], generator=self.generator, device=x.device)
        return x * ((noise >= self.rate) / (1 - self.rate)).to(x.dtype)


def _initialize(module: nn.Module, generator: torch.Generator) -> None:
    if isinstance(module, nn.BatchNorm2d):
        module.reset_parameters()
        return
    for name, parameter in module.named_parameters(recurse=False):
        if "bias" in name:
            parameter.zero_()
        else:
            is_convolution = isinstance(module, nn.Conv2d)
            fan_in = parameter[0].numel() if is_convolution else parameter.shape[-1]
            parameter.uniform_(-1, 1, generator=generator).div_(math.sqrt(fan_in))
