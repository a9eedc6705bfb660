"""One interface for ONNX, TFLite, Hugging Face and users' models."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike

from ...exceptions import InputError
from ._base import ModelFunction, Scaling


@dataclass(frozen=True)
class Encoder:
    """A model that embeds or classifies windows, with the settings that it fixes, or None."""

    name: str
    run: Callable[[np.ndarray], ArrayLike | torch.Tensor]
    sample_rate: int | None = None
    window: int | None = None  # samples
    usual_duration: float | None = None  # seconds, if any window length will do
    timing: tuple[float, float] | None = None  # the first step's centre and the spacing, in samples
    scaling: Scaling = "median"
    # For a classifier: what turns its outputs into probabilities, and the classes' names.
    activation: str = "none"
    labels: tuple[str, ...] | None = None
    module: torch.nn.Module | None = None  # the model itself, if it is our own code and can export

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        """Turn ``(batch, samples)`` into ``(batch, steps, size)``."""
        values = np.asarray(self.run(windows), np.float32)
        if values.ndim not in (2, 3) or len(values) != len(windows) or values.size == 0:
            raise InputError(
                f"{self.name} returned the shape {values.shape} for windows of the shape "
                f"{windows.shape}, but (batch, size) or (batch, steps, size) is needed."
            )
        return values.reshape(len(windows), -1, values.shape[-1])


def callable_encoder(model: ModelFunction, name: str) -> Encoder:
    def run(windows: np.ndarray) -> ArrayLike | torch.Tensor:
        with torch.no_grad():
            if not isinstance(model, torch.nn.Module):
                return _on_cpu(model(windows))
            modes = {module: module.training for module in model.modules()}
            device = next((weight.device for weight in model.parameters()), "cpu")
            try:
                return _on_cpu(model.eval()(torch.from_numpy(windows).to(device)))
            finally:
                for module, mode in modes.items():
                    module.training = mode

    return Encoder(name, run, usual_duration=1.0)


def _on_cpu(values: ArrayLike | torch.Tensor) -> ArrayLike | torch.Tensor:
    return values.float().cpu() if isinstance(values, torch.Tensor) else values
