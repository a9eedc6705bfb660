"""GRUs that train several times faster on a CPU than torch's own."""

from __future__ import annotations

from typing import Protocol, cast

import torch
from torch import nn

from ._network import full_precision_on_gpu, in_one_piece
from ._state import State

_SHUT = -1e4  # added to a gate's input, it makes the gate exactly 0


class BiGRU(nn.GRU):
    """``nn.GRU`` with the same weights and results; batch first, and returning only outputs.

    On a CPU, torch records a dozen small operations for each step and direction. Here both
    directions advance together, and the backward pass needs four operations a step.
    """

    def __init__(self, input_size: int, hidden_size: int, num_layers: int) -> None:
        super().__init__(input_size, hidden_size, num_layers, batch_first=True, bidirectional=True)

    def forward(self, x: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        if x.device.type != "cpu" or not torch.is_grad_enabled():
            with full_precision_on_gpu(x):
                return super().forward(x.float())[0]
        x = x.transpose(0, 1).contiguous()
        weights = cast(list[list[torch.Tensor]], self.all_weights)
        for ahead, back in zip(weights[::2], weights[1::2], strict=True):
            forward = nn.functional.linear(x, ahead[0], ahead[2])
            backward = nn.functional.linear(x, back[0], back[2]).flip(0)
            inputs = torch.stack([forward, backward], dim=1).float()
            with torch.autocast("cpu", enabled=False):
                states = _Recurrence.apply(
                    inputs, torch.stack([ahead[1], back[1]]), torch.stack([ahead[3], back[3]])
                )
            x = torch.cat([states[:, 0], states[:, 1].flip(0)], dim=-1)
        return x.transpose(0, 1)


class OneWayGRU(nn.GRU):
    """A forward ``nn.GRU``, batch first, that can carry several states over the same input."""

    def __init__(self, input_size: int, hidden_size: int, num_layers: int) -> None:
        super().__init__(input_size, hidden_size, num_layers, batch_first=True)

    def forward(self, x: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        """Return the outputs for ``(batch, steps, inputs)``, from a state of zeros."""
        if x.device.type != "cpu":
            with full_precision_on_gpu(x):
                return super().forward(x.float())[0]
        x = x.transpose(0, 1).contiguous()
        for incoming, recurrent, bias, recurrent_bias in self._layers():
            inputs = nn.functional.linear(x, incoming, bias).float()[:, None]
            with torch.autocast("cpu", enabled=False):
                x = _Recurrence.apply(inputs, recurrent[None], recurrent_bias[None])[:, 0]
        return x.transpose(0, 1)

    def carry(self, x: torch.Tensor, state: State, keep: torch.Tensor) -> torch.Tensor:
        """Go on from `state`, and return ``(batch, states, steps, hidden)``.

        `keep` has the shape ``(batch, states, steps)``. Where it is 0, that state is cleared.
        """
        count, size = int(keep.shape[1]), self.hidden_size
        x, keep = x[:, None].float(), keep[..., None].float()
        for incoming, recurrent, bias, recurrent_bias in self._layers():
            # The fused kernels can't clear a state midway. But an extra input can: it shuts both
            # gates, and cancels the bias of the new state.
            clearing = torch.cat([torch.full_like(bias[: 2 * size], _SHUT), -bias[2 * size :]])
            incoming = torch.cat([incoming, clearing[:, None]], dim=1)
            weights = in_one_piece([incoming, recurrent, bias, recurrent_bias])
            inputs = torch.cat([x * keep, 1 - keep], dim=-1).flatten(0, 1)
            hidden = state.read(x, count, size).reshape(1, -1, size)
            with full_precision_on_gpu(x):
                x, hidden = torch.gru(inputs, hidden, weights, True, 1, 0.0, False, False, True)
            state.write(hidden.reshape(-1, count * size))
            x = x.reshape(-1, count, x.shape[1], size)
        return x

    def _layers(self) -> list[list[torch.Tensor]]:
        return cast(list[list[torch.Tensor]], self.all_weights)


class _Context(Protocol):
    saved_tensors: tuple[torch.Tensor, ...]

    def save_for_backward(self, *tensors: torch.Tensor) -> None: ...


class _Recurrence(torch.autograd.Function):
    """The GRU's steps, over projected inputs ``(steps, directions, batch, 3 * hidden)``."""

    @staticmethod
    def forward(
        ctx: _Context, inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor
    ) -> torch.Tensor:
        steps, directions, batch, width = inputs.shape
        size = width // 3
        # Laid out as (steps, gate, direction, batch, hidden), so each gate is contiguous.
        inputs = inputs.view(steps, directions, batch, 3, size).permute(0, 3, 1, 2, 4)
        gates = inputs.new_empty(inputs.shape)
        gates.copy_(bias.view(directions, 3, 1, size).transpose(0, 1))
        gates[:, :2] += inputs[:, :2]
        candidates = inputs[:, 2].clone(memory_format=torch.contiguous_format)
        states = inputs.new_zeros(steps + 1, directions, batch, size)
        matrix = weight.transpose(1, 2).contiguous()
        product = inputs.new_empty(directions, batch, width)
        by_gate = product.view(directions, batch, 3, size).permute(2, 0, 1, 3)
        slices = (gates, gates[:, :2], *gates.unbind(1), candidates, states[:-1], states[1:])
        for all_gates, both, reset, update, recalled, new, before, after in zip(
            *(part.unbind(0) for part in slices), strict=True
        ):
            torch.bmm(before, matrix, out=product)
            all_gates.add_(by_gate)
            both.sigmoid_()
            new.addcmul_(reset, recalled).tanh_()
            torch.lerp(new, before, update, out=after)
        ctx.save_for_backward(gates, candidates, states, weight)
        return states[1:]

    @staticmethod
    def backward(ctx: _Context, gradient: torch.Tensor) -> tuple[torch.Tensor, ...]:  # type: ignore[override]
        gates, candidates, states, weight = ctx.saved_tensors
        reset, update, recalled = gates.unbind(1)
        steps, directions, batch, size = candidates.shape
        # How the new state responds to each gate's input; known for all steps at once.
        to_new = (1 - update) * (1 - candidates * candidates)
        to_recalled = to_new * reset
        to_reset = to_recalled * recalled * (1 - reset)
        to_update = (states[:-1] - candidates) * update * (1 - update)
        to_gates = torch.stack([to_reset, to_update, to_recalled], dim=3)
        total = gradient.clone(memory_format=torch.contiguous_format)
        totals, spread = total.unbind(0), total.unsqueeze(3).unbind(0)
        by_gate, flat, keep = to_gates.unbind(0), to_gates.flatten(3).unbind(0), update.unbind(0)
        for step in range(steps - 1, -1, -1):
            by_gate[step].mul_(spread[step])
            if step:
                totals[step - 1].addcmul_(totals[step], keep[step]).baddbmm_(flat[step], weight)
        hidden = to_gates.transpose(0, 1).reshape(directions, steps * batch, 3 * size)
        previous = states[:-1].transpose(0, 1).reshape(directions, steps * batch, size)
        to_weight, to_bias = hidden.transpose(1, 2) @ previous, hidden.sum(dim=1)
        torch.mul(to_new, total, out=to_gates[:, :, :, 2])
        return to_gates.flatten(3), to_weight, to_bias
