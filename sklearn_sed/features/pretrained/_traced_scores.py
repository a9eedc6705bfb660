"""YAMNet's class scores as a function of a tensor, for export."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from ._windows import ModelRecipe, channel_shares, peak_levels


class TracedScores(nn.Module):
    """Computes for all windows at once what `ClassScores` does for one after another.

    The model gives one vector a window. Each of `groups` lists the outputs of one class.
    """

    def __init__(
        self,
        recipe: ModelRecipe,
        model: nn.Module,
        activate: Callable[[Tensor], Tensor],
        groups: Sequence[Sequence[int]],
    ) -> None:
        super().__init__()
        self.recipe, self.model, self.activate = recipe, model, activate
        size = max(map(len, groups))
        self.groups = torch.tensor(
            [[*group, *[group[0]] * (size - len(group))] for group in groups]
        )

    def forward(self, samples: Tensor, keep: slice | None = None) -> Tensor:
        """From ``(channels, n)`` to ``(frames, classes, 1)``: all frames, or those in `keep`."""
        recipe = self.recipe
        samples = recipe.select_channel(samples)
        channels, n = samples.shape
        starts = torch.arange(1 + n // recipe.stride)[keep or slice(None)] * recipe.stride
        positions = starts[:, None] - recipe.lead + torch.arange(recipe.window)
        # Beyond the ends, the audio repeats for weighing the channels, and is silent for the model.
        parts = samples[:, positions % n].transpose(0, 1)
        is_inside = ((positions >= 0) & (positions < n))[:, None].double()
        offsets = (parts * is_inside).sum(dim=2, keepdim=True) / is_inside.sum(dim=2, keepdim=True)
        windows = ((parts - offsets) * is_inside).float()
        peaks = windows.abs().amax(dim=2, keepdim=True)
        if recipe.scaling == "peak":
            windows = windows / peak_levels(peaks)
        scores = self.activate(self.model(windows.flatten(0, 1)))[:, self.groups].amax(dim=2)
        scores = scores.reshape(-1, channels, len(self.groups)) * (peaks > 0)
        return (channel_shares(parts)[..., None] * scores).sum(dim=1)[..., None]
