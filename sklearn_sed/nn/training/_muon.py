"""The Muon optimizer (Jordan et al., 2024), for convolution and recurrent weights."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch

from .._devices import reduced_precision

MOMENTUM = 0.95
ITERATIONS = 4
MIN_SIZE = 16  # thinner matrices, such as a first convolution, do better with AdamW
BLOCK_ROWS = 64  # taller matrices are orthogonalized in blocks, which costs far less
STEP_SIZE = 0.2  # the typical size of an AdamW step, so that both share a learning rate


class Muon(torch.optim.AdamW):
    """Orthogonalizes each weight matrix's update, so that weak directions move as far as strong.

    Small parameters, and groups with ``orthogonal=False``, get plain AdamW. torch's own Muon
    takes no convolutions and always computes in bfloat16, which most CPUs emulate slowly.
    """

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> float | None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"] if group.get("orthogonal", True) else ():
                if weight.grad is not None and _is_large_matrix(weight):
                    self._move(weight, weight.grad, group["lr"], group["weight_decay"])
                    weight.grad = None  # so that AdamW skips it
        return super().step(closure)

    def _move(self, weight: torch.Tensor, grad: torch.Tensor, rate: float, decay: float) -> None:
        state = self.state[weight]
        if not state:
            state["step"] = torch.zeros(())  # unused, but AdamW can't load a state without it
            state["momentum"] = torch.zeros_like(weight)
        nesterov = grad.lerp_(state["momentum"].lerp_(grad, 1 - MOMENTUM), MOMENTUM)
        rows = len(weight) if len(weight) % BLOCK_ROWS else BLOCK_ROWS
        blocks = orthogonalize(nesterov.reshape(len(weight) // rows, rows, -1))
        size = STEP_SIZE * math.sqrt(max(blocks.shape[1:]))
        weight.mul_(1 - rate * decay).sub_(blocks.reshape(weight.shape), alpha=rate * size)


def _is_large_matrix(weight: torch.Tensor) -> bool:
    return weight.ndim > 1 and min(len(weight), math.prod(weight.shape[1:])) >= MIN_SIZE


def orthogonalize(matrices: torch.Tensor) -> torch.Tensor:
    """Bring each matrix's singular values near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize(matrices.mT).mT
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-20)
    if reduced_precision(x.device) == torch.bfloat16:
        x = x.bfloat16()
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.to(matrices.dtype)
