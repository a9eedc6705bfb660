"""A bidirectional GRU for prediction, which can skip steps: as graph operations, and in numpy.

A step has a weight. At 1 it is an ordinary step, and at 0 the state passes it unchanged.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ._network import in_one_piece

_SHUT = 40.0  # added to a gate's input, it makes the gate 1 to within rounding


class FrozenGRU(nn.Module):
    """One layer, from the four weights of each direction as ``nn.GRU`` has them."""

    def __init__(self, ahead: Sequence[Tensor], back: Sequence[Tensor]) -> None:
        super().__init__()
        self.size, self.weights = ahead[1].shape[1], nn.ParameterList([*ahead, *back])
        # For the CPU, the axes (gate, direction) come first. The two sigmoids' inputs are negated.
        incoming, recurrent, bias, recurrent_bias = (
            torch.stack(pair).cpu().view(2, 3, self.size, -1).transpose(0, 1)
            for pair in zip(ahead, back, strict=True)
        )
        sign = torch.tensor([-1.0, -1.0, 1.0], dtype=bias.dtype).view(3, 1, 1, 1)
        bias = torch.cat([bias[:2] + recurrent_bias[:2], bias[2:]])
        self._incoming, self._bias = (sign * incoming).flatten(0, 2).T, (sign * bias).flatten()
        self._recurrent = (sign * recurrent).transpose(2, 3).contiguous().numpy()
        self._recurrent_bias = recurrent_bias[2].transpose(1, 2).numpy()
        # For the fused kernels, two more inputs drive the gates: to skip a step, and to clear.
        self.driven = nn.ParameterList()
        for incoming, _, bias, _ in (ahead, back):
            skip, clear = torch.zeros_like(bias), -bias
            skip[self.size : 2 * self.size], clear[: 2 * self.size] = _SHUT, -2 * _SHUT
            self.driven.append(torch.cat([incoming, skip[:, None], clear[:, None]], dim=1))

    def forward(self, x: Tensor, weights: Tensor | None, ends: Tensor | None = None) -> Tensor:
        """Run over ``(batch, steps, inputs)``. A step that has 1 in `ends` clears the state."""
        parameters, state = list(self.weights), x.new_zeros(2, x.shape[0], self.size)
        if weights is not None:
            ends = torch.zeros_like(weights) if ends is None else ends
            drives = torch.stack([1 - weights - ends, ends], dim=2)
            x = torch.cat([x * (1 - ends[..., None]), drives], dim=2)
            parameters[::4] = self.driven
        return torch.gru(x, state, in_one_piece(parameters), True, 1, 0.0, False, True, True)[0]

    def over_sequences(self, x: Tensor, weights: Tensor | None, lengths: Sequence[int]) -> Tensor:
        """Run on the CPU over ``(steps, inputs)``, which holds sequences of these lengths in turn.

        Both directions of all sequences advance together, and each only as far as it goes.
        """
        projected = torch.addmm(self._bias, x, self._incoming).numpy()
        by_gate, sizes = projected.reshape(-1, 3, 2, self.size), np.array(lengths)
        if weights is not None:
            by_gate[:, 1] -= _SHUT * (1 - weights.numpy())[:, None, None]
        places = np.argsort(np.argsort(-sizes, kind="stable"))  # those that end first are last
        rows = [slice(stop - n, stop) for n, stop in zip(sizes, sizes.cumsum(), strict=True)]
        inputs = np.empty((sizes.max(), 3, 2, len(sizes), self.size), np.float32)
        for place, n, part in zip(places, sizes, rows, strict=True):
            inputs[:n, :, 0, place] = by_gate[part, :, 0]
            inputs[:n, :, 1, place] = by_gate[part, :, 1][::-1]
        states, outputs = self._advance(inputs, sizes), np.empty((len(x), 2, self.size), np.float32)
        for place, n, part in zip(places, sizes, rows, strict=True):
            outputs[part, 0], outputs[part, 1] = states[:n, 0, place], states[:n, 1, place][::-1]
        return torch.from_numpy(outputs).flatten(1)

    @np.errstate(over="ignore", under="ignore")
    def _advance(self, inputs: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """From ``(steps, gates, directions, batch, size)`` to the state after each step."""
        states, matrix, bias = np.empty_like(inputs[:, 0]), self._recurrent, self._recurrent_bias
        state, start = np.zeros_like(states[0]), 0
        for stop in np.unique(lengths):
            count = np.count_nonzero(lengths >= stop)
            state, product = state[:, :count], np.empty((3, 2, count, self.size), np.float32)
            gates, (reset, update, new) = product[:2], product
            given, results = inputs[start:stop, :, :, :count], states[start:stop, :, :count]
            for to_gates, to_new, result in zip(given[:, :2], given[:, 2], results, strict=True):
                np.matmul(state, matrix, out=product)
                gates += to_gates
                np.exp(gates, out=gates)
                gates += 1  # dividing by this multiplies by the sigmoid
                new += bias
                new /= reset
                new += to_new
                np.tanh(new, out=new)
                state = np.subtract(state, new, out=result)
                state /= update
                state += new
            start = stop
        return states
