"""The multi-label LSTM: shared layers, then one small LSTM for each label."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import nn

from ._network import Dropout, full_precision_on_gpu, in_one_piece
from ._state import CausalNetwork, State

DROPOUT = 0.1
GROUP_UNITS = 64


class MultiLabelLSTM(CausalNetwork):
    """Two LSTM layers and a dense layer (``shared``), then an LSTM and output a label (``heads``).

    Parameters
    ----------
    n_inputs, n_classes : int
    hidden_size : int
        Units in each shared layer.
    head_size : int
        Units in each label's LSTM.
    time_pool : int
        The layers after the first step once in this many frames, and their output is held.
    """

    def __init__(
        self, n_inputs: int, n_classes: int, hidden_size: int, head_size: int, time_pool: int
    ) -> None:
        super().__init__()
        self.config = {
            "n_inputs": n_inputs,
            "n_classes": n_classes,
            "hidden_size": hidden_size,
            "head_size": head_size,
            "time_pool": time_pool,
        }
        self.shared = SharedLayers(n_inputs, hidden_size, time_pool)
        self.heads = LabelHeads(hidden_size, head_size, n_classes)

    def set_prior(self, logits: torch.Tensor) -> None:
        self.heads.output_bias.data.copy_(logits / OUTPUT_GAIN)

    def step(
        self, streams: Sequence[torch.Tensor], state: State, audible: torch.Tensor | None
    ) -> torch.Tensor:
        x = torch.cat([stream.transpose(1, 2).flatten(2) for stream in streams], dim=-1)
        with full_precision_on_gpu(x):
            return self.heads(self.shared(x, state), state)


class SharedLayers(nn.Module):
    def __init__(self, n_inputs: int, size: int, time_pool: int) -> None:
        super().__init__()
        self.time_pool = time_pool
        self.first = nn.LSTM(n_inputs, size, batch_first=True)
        self.second = nn.LSTM(size, size, batch_first=True)
        self.dense = nn.Linear(size, size)
        self.dropout = Dropout(DROPOUT)

    def forward(self, x: torch.Tensor, state: State | None = None) -> torch.Tensor:
        state = state or State()
        x = _carry(self.first, x, state)
        x = x[:, :: self.time_pool].contiguous()  # or MPS has wrong gradients
        # The skip connection lets the first layer learn from the first step on.
        x = x + _carry(self.second, self.dropout(x), state)
        return self.dense(self.dropout(x)).relu()


def _carry(lstm: nn.LSTM, x: torch.Tensor, state: State) -> torch.Tensor:
    output, carried = lstm(x, _read(state, x, lstm.hidden_size))
    _write(state, *carried)
    return output


def _read(state: State, x: torch.Tensor, size: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Return an LSTM's hidden and cell state, for a batch-first input."""
    return state.read(x, size)[None].contiguous(), state.read(x, size)[None].contiguous()


def _write(state: State, hidden: torch.Tensor, cell: torch.Tensor) -> None:
    state.write(hidden[0])
    state.write(cell[0])


# A few units within (-1, 1) would need thousands of steps to reach confident logits.
OUTPUT_GAIN = 4.0


class LabelHeads(nn.Module):
    """An independent LSTM and output for each label. Every parameter's first axis is the label.

    Labels run in groups, each as one LSTM with block-diagonal recurrent weights, which keeps
    them independent and uses torch's fused kernel.
    """

    def __init__(self, n_inputs: int, size: int, n_labels: int) -> None:
        super().__init__()
        self.input_weight = nn.Parameter(torch.empty(n_labels, 4, size, n_inputs))
        self.recurrent_weight = nn.Parameter(torch.empty(n_labels, 4, size, size))
        self.gate_bias = nn.Parameter(torch.empty(n_labels, 4, size))
        self.output_weight = nn.Parameter(torch.empty(n_labels, size))
        self.output_bias = nn.Parameter(torch.empty(n_labels))

    def forward(self, x: torch.Tensor, state: State | None = None) -> torch.Tensor:
        state = state or State()
        n_labels, size = self.output_weight.shape
        n_groups = max(1, round(int(n_labels * size) / GROUP_UNITS))
        weights = (self.input_weight, self.recurrent_weight, self.gate_bias)
        x = x.transpose(0, 1).contiguous()
        groups = zip(*(weight.chunk(n_groups) for weight in weights), strict=True)
        states = torch.cat([self._run_group(x, state, *group) for group in groups], dim=-1)
        weighted = states.float().unflatten(2, (n_labels, size)) * self.output_weight
        return (OUTPUT_GAIN * (weighted.sum(dim=-1) + self.output_bias)).transpose(0, 1)

    def _run_group(
        self,
        x: torch.Tensor,
        state: State,
        incoming: torch.Tensor,
        recurrent: torch.Tensor,
        bias: torch.Tensor,
    ) -> torch.Tensor:
        count, _, size, _ = recurrent.shape
        units = count * size
        diagonal = torch.eye(count, device=x.device, dtype=recurrent.dtype)[:, None, :, None]
        flat_bias = bias.transpose(0, 1).flatten()
        weights = [
            incoming.transpose(0, 1).reshape(4 * units, -1),
            (recurrent.transpose(0, 1).unsqueeze(3) * diagonal).reshape(4 * units, units),
            flat_bias,
            torch.zeros_like(flat_bias),
        ]
        weights = in_one_piece(weights)
        earlier = _read(state, x.transpose(0, 1), int(units))
        output, *carried = torch.lstm(
            x, earlier, weights, True, 1, 0.0, self.training, False, False
        )
        _write(state, *carried)
        return output
