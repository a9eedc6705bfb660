"""A trained CRNN rearranged for prediction, which can leave out steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from ._crnn import CRNN
from ._network import Network
from ._recurrence import FrozenGRU
from ._stems import EmbeddingStem, VectorStem

_GROUP = 4  # windows whose maps stay in a CPU's cache
_ROUNDING = 16  # steps; each new length of input costs a convolution its setup


class FrozenCRNN(Network):
    """Gives a CRNN's outputs, to within rounding.

    With `weights`, of shape ``(batch, steps)``, it computes only the steps whose weight is above 0.
    The convolutions take each stretch of those as a clip of its own, and the GRU carries its state
    across the gaps. The outputs in the gaps mean nothing.
    """

    def __init__(self, network: CRNN) -> None:
        super().__init__()
        self.config, self._strides, self.head = network.config, network.strides, network.head
        self._columns = network.stem_columns
        self._kinds = [self.config["streams"][k] for k in self._columns]
        weights = cast(list[list[Tensor]], network.bgru.all_weights)
        with torch.no_grad():
            self.stems = nn.ModuleList(map(_FrozenStem, network.cnn))
            layers = map(FrozenGRU, weights[::2], weights[1::2])
            self.layers = cast(list[FrozenGRU], nn.ModuleList(layers))
        self.eval()

    @property
    def strides(self) -> list[int]:
        return self._strides

    def forward(
        self, *streams: Tensor, weights: Tensor | None = None, **head_options: object
    ) -> Tensor:
        read = [streams[k] for k in self._columns]
        if weights is not None and streams[0].is_cpu:
            states = self._sparse_states(read, weights)
        else:
            states = self._states(read, weights)
        return self.head(states, streams, **head_options)

    def _states(self, streams: Sequence[Tensor], weights: Tensor | None) -> Tensor:
        """Compute every step, which on a GPU is the quickest even with `weights`."""
        if weights is None and _runs_on_cpu(streams[0]):
            groups = zip(*(x.split(_GROUP) for x in streams), strict=True)
            x = torch.cat([self._features(group, None) for group in groups])
            lengths = [x.shape[1]] * len(x)
            return self._recur(x.flatten(0, 1), None, lengths).view(len(x), x.shape[1], -1)
        x = self._features(streams if weights is None else self._padded(streams, weights), weights)
        for layer in self.layers:
            x = layer(x, weights)
        return x

    def _sparse_states(self, streams: Sequence[Tensor], weights: Tensor) -> Tensor:
        """Give the same for the steps that have a weight, from one row of all windows' steps."""
        ends = nn.functional.pad(torch.zeros_like(weights), (0, 1), value=1.0)
        weights = nn.functional.pad(weights, (0, 1))
        # One more step after each stretch pads it, and one after each window ends that.
        is_kept = weights + nn.functional.pad(weights, (1, 0))[:, :-1] + ends > 0
        kept = is_kept.flatten().nonzero()[:, 0]
        chosen = weights.flatten()[kept][None]
        if torch.jit.is_tracing():
            x = self._features(self._taken(streams, weights, kept), chosen)
            for layer in self.layers:
                x = layer(x, chosen, ends.flatten()[kept][None])
            states = x[0]
        elif chosen.any():
            extra = (0, -len(kept) % _ROUNDING)
            row = self._taken(streams, weights, nn.functional.pad(kept, extra))
            x = self._features(row, nn.functional.pad(chosen, extra))[0, : len(kept)]
            states = self._recur(x, chosen[0], is_kept.sum(dim=1).tolist())
        else:
            states = weights.new_zeros(len(kept), 2 * self.config["hidden_size"])
        latest = (is_kept.flatten().long().cumsum(0) - 1).clamp(min=0)
        return states[latest.reshape(weights.shape)[:, :-1]]

    def _features(self, streams: Sequence[Tensor], weights: Tensor | None) -> Tensor:
        parts = [stem(x, weights) for stem, x in zip(self.stems, streams, strict=True)]
        return parts[0] if len(parts) == 1 else torch.cat(parts, -1)

    def _recur(self, x: Tensor, weights: Tensor | None, lengths: list[int]) -> Tensor:
        for layer in self.layers:
            x = layer.over_sequences(x, weights, lengths)
        return x

    def _padded(self, streams: Sequence[Tensor], weights: Tensor) -> list[Tensor]:
        """Add zeros, so that the streams fill as many steps as `weights` has."""
        lengths = [weights.shape[1] * (self.time_pool // kind["stride"]) for kind in self._kinds]
        return [
            nn.functional.pad(x, (0, 0, 0, length - x.shape[2]))
            for x, length in zip(streams, lengths, strict=True)
        ]

    def _taken(self, streams: Sequence[Tensor], weights: Tensor, steps: Tensor) -> list[Tensor]:
        """Return these steps, numbered through all windows, as the streams of one window."""
        taken = []
        for x, kind in zip(self._padded(streams, weights), self._kinds, strict=True):
            channels, bins = kind["channels"], kind["bins"]
            frames = self.time_pool // kind["stride"]
            by_step = x.transpose(0, 1).reshape(channels, -1, frames * bins)
            taken.append(by_step.index_select(1, steps).reshape(1, channels, -1, bins))
        return taken


class _FrozenStem(nn.Module):
    def __init__(self, stem: nn.Module) -> None:
        super().__init__()
        self.is_vector = isinstance(stem, VectorStem)
        self.embedding = stem if isinstance(stem, EmbeddingStem) else None
        blocks = [] if self.embedding else stem.children()
        self.blocks = nn.ModuleList(_FrozenBlock(*block.children()) for block in blocks)  # type: ignore[arg-type]

    def forward(self, x: Tensor, weights: Tensor | None) -> Tensor:
        if self.embedding:
            return self.embedding(x)
        if self.is_vector:
            x = x.transpose(1, 2).flatten(2).unsqueeze(2).permute(0, 3, 1, 2)
        mask = None
        for block in self.blocks:
            if weights is not None:
                repeats = x.shape[2] // weights.shape[1]
                mask = weights[:, :, None].expand(-1, -1, repeats).flatten(1)[:, None, :, None]
            x = block(x if mask is None else x * mask)
        return x.permute(0, 2, 3, 1).flatten(2)


class _FrozenBlock(nn.Module):
    """A block whose batch norm is folded into its convolution."""

    weight: Tensor
    bias: Tensor
    sign: Tensor | None

    def __init__(
        self, convolution: nn.Conv2d, pool: nn.Module, norm: nn.BatchNorm2d, _relu: nn.ReLU
    ) -> None:
        super().__init__()
        self.pool, self.padding = pool, cast(tuple[int, int], convolution.padding)
        mean, variance = cast(Tensor, norm.running_mean), cast(Tensor, norm.running_var)
        scale = norm.weight / (variance + norm.eps).sqrt()
        # The maximum lies between the two, so a negative scale's sign has to come after it.
        sign = torch.where(scale < 0, -1.0, 1.0).to(scale.dtype)
        weight = convolution.weight * scale.abs()[:, None, None, None]
        self.register_buffer("weight", weight.to(memory_format=torch.channels_last))
        self.register_buffer("bias", sign * (norm.bias - scale * mean))
        self.register_buffer("sign", sign[:, None, None] if (scale < 0).any() else None)

    def forward(self, x: Tensor) -> Tensor:
        if _runs_on_cpu(x) and torch.backends.mkldnn.is_available():
            # For an input as small as one window, conv2d would choose a far slower method.
            x = torch.mkldnn_convolution(x, self.weight, self.bias, self.padding, (1, 1), (1, 1), 1)
        else:
            x = nn.functional.conv2d(x, self.weight, self.bias, padding=self.padding)
        x = self.pool(x)
        return (x if self.sign is None else x * self.sign).relu_()


def _runs_on_cpu(x: Tensor) -> bool:
    """Whether `x` is computed here and now, and not on a GPU or into a graph."""
    return x.is_cpu and not torch.jit.is_tracing()
