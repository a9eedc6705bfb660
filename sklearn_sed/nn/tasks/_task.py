"""What the trainer and the windows ask of a task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import nn

from ..._corpus import Corpus

Target = dict[str, np.ndarray]
Tensors = dict[str, torch.Tensor]


class Loss(NamedTuple):
    """A batch's mean loss, how much it is a mean of, and two counts whose ratio is an F1 score."""

    value: torch.Tensor
    weight: Any
    correct: Any = 0
    counted: Any = 0


@dataclass(frozen=True)
class Task:
    """A task is a frozen value, which a saved network keeps."""

    effort: ClassVar[float] = 1.0  # how long it trains by default, next to detection
    n_classes: int

    @property
    def needs_levels(self) -> bool:
        """Whether a sound's level above the background is a cue, which a random gain would hide."""
        return False

    def head(self, width: int, streams: Sequence[dict[str, Any]], time_pool: int) -> nn.Module:
        """Return a CRNN's last module, which maps (state, streams) to this task's output."""
        raise NotImplementedError

    def prime(self, network: Any, corpus: Corpus) -> None:
        """Start one of our new networks at what the corpus makes likely."""

    def target(
        self,
        network: Any,
        corpus: Corpus,
        indices: np.ndarray,
        frames: np.ndarray,
        valid: np.ndarray,
    ) -> Target:
        """Return the target for ``(batch, frames)`` of some recordings; `valid` isn't padding."""
        raise NotImplementedError

    def turn(self, target: Target, row: int, matrix: np.ndarray) -> None:
        """Change one crop's target in place, since its sources moved from d to ``matrix @ d``."""

    def mix(self, target: Target, rows: np.ndarray, others: np.ndarray) -> None:
        """Change the target in place, since the crops `others` were added to the crops `rows`."""
        raise NotImplementedError

    def loss(self, network: nn.Module, streams: Sequence[torch.Tensor], target: Tensors) -> Loss:
        raise NotImplementedError

    def ruinous_loss(self, steps: int) -> float:
        """Return a mean loss that is clearly worse than guessing, after so many steps."""
        raise NotImplementedError

    def read(self, network: nn.Module, streams: Sequence[torch.Tensor], frames: int) -> Tensors:
        """Return fields of `FrameScores`, each with the axes ``(batch, frames)`` first."""
        raise NotImplementedError
