"""Multi-label logistic regression in which each row has its own weight for each class."""

from __future__ import annotations

import numpy as np
import torch
from torch import nn

PENALTY = 0.015  # on the squared weights of standardized inputs, times their number
ITERATIONS = 40


def fit_logistic(
    rows: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``(classes, inputs)`` coefficients and the intercepts, found by L-BFGS."""
    x, y, w = (torch.tensor(array, dtype=torch.float32) for array in (rows, targets, weights))
    mean, deviation, size = x.mean(dim=0), x.std(dim=0, correction=0), x.shape[1]
    # An input that hardly varies is not blown up. The factor keeps L-BFGS's first step sensible.
    scale = (deviation + 0.1 * deviation.mean() + 1e-6) * size**0.5 / 10
    x = (x - mean) / scale
    coefficients = torch.zeros(y.shape[1], size, requires_grad=True)
    intercepts = ((y * w).sum(dim=0) / (w.sum(dim=0) + 1e-9)).logit(1e-3).requires_grad_()
    optimizer = torch.optim.LBFGS(
        [coefficients, intercepts],
        max_iter=ITERATIONS,
        history_size=10,
        line_search_fn="strong_wolfe",
    )

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        logits = nn.functional.linear(x, coefficients, intercepts)
        entropy = nn.functional.binary_cross_entropy_with_logits(logits, y, w, reduction="sum")
        total = (entropy + 100 * PENALTY * coefficients.square().sum()) / len(x)
        total.backward()
        return total

    optimizer.step(loss)
    unscaled = coefficients.detach() / scale
    return unscaled.numpy(), (intercepts.detach() - unscaled @ mean).numpy()
