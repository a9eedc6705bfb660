"""What the networks share: building from plain settings, with no global random state."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import nn

Tensors = dict[str, torch.Tensor]


class Network(nn.Module):
    """A module that `config`, its constructor's arguments, describes fully.

    ``forward`` takes a list of ``(batch, channels, frames, bins)`` streams. It returns a dict
    with ``"activity"`` logits ``(batch, frames, classes)`` or ``"direction"`` vectors
    ``(batch, frames, classes, 3)``.
    """

    config: dict[str, Any]
    causal = False

    @classmethod
    def empty(cls, config: dict[str, Any]) -> Self:
        """Build on the meta device: torch's constructors would draw from the global generator."""
        with torch.device("meta"):
            return cls(**config).float()

    @classmethod
    def seeded(cls, config: dict[str, Any], seed: int) -> Self:
        network = cls.empty(config).to_empty(device="cpu")
        generator = torch.Generator().manual_seed(seed)
        with torch.no_grad():
            for module in network.modules():
                _initialize(module, generator)
        return network

    def set_prior(self, logits: torch.Tensor) -> None:
        """Start the activity outputs at each class's base rate."""
        raise NotImplementedError

    def paired(self, streams: Sequence[torch.Tensor], target: Tensors) -> tuple[Tensors, Tensors]:
        """Return the output and the target, in the forms that the loss compares."""
        return self(streams), target

    def weights(self) -> dict[str, np.ndarray]:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def load_weights(self, weights: dict[str, np.ndarray]) -> None:
        self.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


class Dropout(nn.Module):
    """Dropout from its own generator, so that fits in parallel threads keep their seeds."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.generator: torch.Generator | None = None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not self.training or self.rate == 0:
            return x
        # One mask for all frames: neighbouring frames would otherwise fill each other's holes.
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
