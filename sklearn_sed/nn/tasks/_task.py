"""What a network is trained for: its loss, and how its output becomes frame scores."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..networks import StreamConfig, to_frames

Tensors = dict[str, Tensor]
Criterion = Callable[[Tensor, Tensor], Tensor]
# Where unlabelled frames serve as negatives, the top-scoring 5% of a batch may be unmarked calls
# and are ignored. The next 25% are down-weighted.
IGNORED_SHARE, DOUBTFUL_SHARE = 0.05, 0.3


@dataclass(frozen=True)
class Loss:
    """A batch's mean loss. Adding a tensor to it adds to `value`.

    Validation averages batches by `weight`, and reports ``sum(correct) / sum(counted)`` as F1.
    So `correct` is twice the true positives, and `counted` the predicted plus the actual positives.
    """

    value: Tensor
    weight: Tensor | float = 1.0
    correct: Tensor | float = 0.0
    counted: Tensor | float = 0.0

    def __add__(self, term: Tensor | float) -> Loss:
        return replace(self, value=self.value + term)

    __radd__ = __add__


class Logits(NamedTuple):
    """``(batch, frames, classes)`` logits, and ``(batch, classes)`` if the module gives those."""

    frames: Tensor
    clips: Tensor | None = None


class Task:
    """Event detection. Subclass it to change how :class:`NetworkDetector` trains its module.

    Each network is trained with its own copy of the task, so a subclass may keep state.

    Attributes
    ----------
    unknown_share : float
        The least share of training crops that are taken from audio without labels.
    criterion : callable
        The detector's `criterion`: ``(logits, target)`` in, a loss for each element out.
    """

    unknown_share: float = 0.0
    criterion: Criterion | None = None
    localizes = False  # its events have directions

    def on_train_begin(self, network: nn.Module) -> None:
        """Called before the first step, with the network on the training device."""

    def on_step_end(self, network: nn.Module) -> None:
        """Called after each update of the weights."""

    def on_train_end(self, network: nn.Module) -> None:
        """Called after the last step. The weights that the network then has are kept."""

    def loss(self, network: nn.Module, streams: Sequence[Tensor], target: Tensors) -> Loss | Tensor:
        """Return the loss of one batch; for validation, ``network.training`` is False.

        Parameters
        ----------
        network : torch.nn.Module
        streams : list of tensors of shape (batch, channels, frames, bins)
            The augmented and standardized crops.
        target : dict of tensors
            ``activity`` and ``known`` have the shape ``(batch, frames, classes)``: whether a class
            is active, and whether the labels tell. ``valid``, of shape ``(batch, frames)``, is
            False for padding. ``tags``, of shape ``(batch, classes)``, marks the classes that
            occur at an unknown time. ``tagged`` and ``negatives`` have the shape ``(classes,)``:
            whether any training recording has the class as a tag, and the weight of unlabelled
            frames as negatives. All but the last are boolean.

        Returns
        -------
        Loss or tensor
        """
        logits = self.logits(network, streams, target["valid"].shape[1])
        return self.supervised_loss(logits, target)

    def logits(self, network: nn.Module, streams: Sequence[Tensor], n_frames: int) -> Logits:
        """Run the network, and return its logits for each of the input's `n_frames`."""
        output = network(*streams)
        steps, clips = (output, None) if torch.is_tensor(output) else output
        return Logits(to_frames(network, steps.float(), n_frames), clips)

    def supervised_loss(self, logits: Logits, target: Tensors) -> Loss:
        """Return the criterion's mean over the known frames, plus its mean over the tags."""
        frames, active, valid = logits.frames, target["activity"], target["valid"][..., None]
        weights = frame_weights(frames.detach(), target)
        weight = weights.sum().clamp(min=1)
        value = (self._elementwise(frames, active.float()) * weights).sum() / weight
        if logits.clips is not None or target["tagged"].any():
            value = value + self._clip_loss(logits, target)
        if frames.requires_grad:
            return Loss(value, weight)
        # For F1, a tag counts as one frame, which is found if any frame of its crop is.
        known, tags = target["known"] & valid, target["tags"]
        found, present = (frames > 0) & known, active & known
        tags_found = (((frames > 0) & valid).any(dim=1) & tags).sum()
        correct = 2 * ((found & present).sum() + tags_found)
        return Loss(value, weight, correct, found.sum() + present.sum() + tags_found + tags.sum())

    def read(self, network: nn.Module, streams: Sequence[Tensor], n_frames: int) -> Tensors:
        """Predict: return ``{"values": scores}``, of shape ``(batch, n_frames, classes)``."""
        return {"values": self.logits(network, streams, n_frames).frames.sigmoid()}

    def output_shape(self, n_classes: int) -> tuple[int | str, ...]:
        """Return the output's shape after ``(batch, steps)``. A string stands for any size."""
        return (n_classes,)

    def average(self, outputs: Sequence[Tensor]) -> Tensor:
        """Return the mean output of an ensemble's networks."""
        return torch.stack(list(outputs)).mean(dim=0)

    def source_frames(self, network: nn.Module, n_frames: int) -> np.ndarray | None:
        """Return the frames of a crop for which ``target["sources"]`` is needed, if any.

        That has the shape ``(batch, those frames, classes, slots, 4)``. A slot holds one source's
        x, y, z and distance, or zeros.
        """
        return None

    def divergence_threshold(self, steps: int) -> float:
        """Return a mean loss that is clearly worse than guessing, after so many steps."""
        return math.inf

    def _elementwise(self, output: Tensor, target: Tensor) -> Tensor:
        if self.criterion is not None:
            return self.criterion(output, target)
        return nn.functional.binary_cross_entropy_with_logits(output, target, reduction="none")

    def _clip_loss(self, logits: Logits, target: Tensors) -> Tensor:
        valid, active = target["valid"][..., None], target["activity"]
        absent = ((target["known"] & ~active) | ~valid).all(dim=1)
        if logits.clips is not None:
            clips, present = logits.clips.float(), target["tags"] | (active & valid).any(dim=1)
        else:
            # Linear-softmax pooling (Wang et al., 2019): each frame counts as much as it scores.
            scores = logits.frames.sigmoid() * valid
            pooled = scores.square().sum(dim=1) / scores.sum(dim=1).clamp(min=1e-7)
            clips, present, absent = pooled.logit(1e-7), target["tags"], absent & target["tagged"]
        return (self._elementwise(clips, present.float()) * (present | absent)).mean()


@dataclass
class Activity(Task):
    """Detection by the built-in networks, which keep their task in a model file."""

    n_classes: int

    def head(self, width: int, streams: Sequence[StreamConfig], time_pool: int) -> nn.Module:
        return _ActivityHead(width, self.n_classes)

    def divergence_threshold(self, steps: int) -> float:
        # In the first steps, a batch full of a rare class can cost up to 4.6.
        return math.inf if self.criterion else 1.5 if steps >= 100 else 5.0


class _ActivityHead(nn.Linear):
    def forward(self, state: Tensor, streams: Sequence[Tensor] = ()) -> Tensor:
        return super().forward(state).float()


def frame_weights(logits: Tensor, target: Tensors) -> Tensor:
    """Return each frame's weight in the loss: 1 if it is known, and less as an assumed negative."""
    valid = target["valid"][..., None]
    known = target["known"] & valid
    if not target["negatives"].any():
        return known.float()
    shares = torch.tensor([1 - IGNORED_SHARE, 1 - DOUBTFUL_SHARE], device=logits.device)
    top, upper = logits.flatten(0, 1).quantile(shares, dim=0)
    doubtful = (1 - 2 * logits.sigmoid()).clamp(min=0) * (logits < top)
    assumed = torch.where(logits <= upper, 1.0, doubtful) * target["negatives"]
    return torch.where(known, 1.0, assumed * valid)
