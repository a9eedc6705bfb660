"""Resampling inside a graph, with the very filter that `predict` uses."""

from __future__ import annotations

import math

import numpy as np
import soxr
import torch
from torch.nn import functional

from ..exceptions import ModelFileError
from ..runtime import RESAMPLING_REACH

_MOST_WEIGHTS = 2**23


class TracedResampler:
    """Turns each `down` input samples into `up` output samples, by one convolution.

    Its weights are soxr's responses to an impulse at each of the `down` positions. soxr starts
    up in its own way, so the first few samples differ slightly.
    """

    def __init__(self, source: int, target: int) -> None:
        common = math.gcd(source, target)
        self.up, self.down = up, down = target // common, source // common
        self.reach = math.ceil(RESAMPLING_REACH / min(up, down))  # periods on either side
        span = 2 * self.reach + 1
        if up * down * span > _MOST_WEIGHTS:
            raise ModelFileError(
                f"The rates {source} and {target} Hz have no simple ratio, so an ONNX file can't "
                "convert between them. Fit again with a common sample_rate, such as 48000."
            )
        impulses = np.zeros((down, span, down), np.float32)
        impulses[:, self.reach] = np.eye(down)
        responses = soxr.resample(impulses.ravel(), source, target).reshape(down, span, up)
        self.weight = torch.from_numpy(responses[:, ::-1].transpose(2, 0, 1).copy())

    def __call__(self, samples: torch.Tensor) -> torch.Tensor:
        """Resample ``(channels, n)``."""
        channels, n = samples.shape
        whole = functional.pad(samples, (0, self.down))[:, : (n // self.down + 1) * self.down]
        periods = whole.reshape(channels, -1, self.down).transpose(1, 2)
        resampled = functional.conv1d(periods, self.weight, padding=self.reach)
        count = (torch.as_tensor(n * self.up).double() / self.down).round().long()
        return resampled.transpose(1, 2).reshape(channels, -1)[:, :count]
