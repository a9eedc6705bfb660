"""The training plan: every choice that decides what a network learns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import torch

from ._augmentation import Augmentation, Strength

OptimizerLike = str | Callable[..., torch.optim.Optimizer]


@dataclass(frozen=True, kw_only=True, repr=False)
class TrainingPlan:
    """What a neural detector's `fit` chose, and why. It is the detector's ``plan_``.

    It prints as a table. The detector's parameter of the same name overrides each choice.

    Attributes
    ----------
    time_pool, block_frames : int
        Frames in a recurrent step, and in a training crop.
    batch_size, steps_per_epoch, max_epochs : int
    optimizer, optimizer_settings, learning_rate, weight_decay, lr_schedule
    background_share, hard_negatives : float
        The share of crops from audio far from any event, and of those that are drawn by score.
    event_share, unknown_share : float
        Of the other crops, the share placed on events; and of the rest, that on unlabelled audio.
    unknown_as_negatives : float or dict by label
        The weight, from 0 to 1, with which unlabelled frames count as negatives.
    augment : Augmentation
        Every strength in use.
    sel_augment : Augmentation or None
        The same for :class:`CRNNSELD`'s direction network.
    n_networks : int
    pseudo_labels : bool
        Whether each later network also learns from the earlier ones' confident predictions.
    pseudo_label_epochs : int or None
        `max_epochs` for those later networks, which have more labelled audio.
    pretrained_weight : float or None
        How much the pretrained streams count in the scores.
    latency : float or None
        The seconds that the model may look ahead. Its reason says how they are spent.
    delay : int
        The recurrent steps by which a network with a `latency` answers late.
    warm_start : float or None
        The share of a whole training, if it goes on from an earlier fit's networks.
    reasons : dict
        Why each choice was made, by its name.
    """

    time_pool: int
    block_frames: int
    batch_size: int
    steps_per_epoch: int
    max_epochs: int
    optimizer: OptimizerLike
    optimizer_settings: Mapping[str, object]
    learning_rate: float
    weight_decay: float | None
    lr_schedule: str
    background_share: float
    hard_negatives: float
    event_share: float
    unknown_share: float
    unknown_as_negatives: Strength
    augment: Augmentation
    sel_augment: Augmentation | None = None
    n_networks: int = 1
    pseudo_labels: bool = False
    pseudo_label_epochs: int | None = None
    pretrained_weight: float | None = None
    latency: float | None = None
    delay: int = 0
    warm_start: float | None = None
    reasons: Mapping[str, str]

    @property
    def n_steps(self) -> int:
        """Updates of one network's weights."""
        return self.max_epochs * self.steps_per_epoch

    def cache_key(self) -> list[object]:
        """Return the choices that one network's weights depend on."""
        others = {"sel_augment": None, "pseudo_label_epochs": None, "pretrained_weight": None}
        one = replace(self, n_networks=1, pseudo_labels=False, reasons={}, **others)  # type: ignore[arg-type]
        # Text, since pickles of equal values can differ; a class is hashed by its name.
        text = {**vars(one), "augment": vars(self.augment), "optimizer": None}
        del text["latency"], text["delay"]  # a network's own settings hold what follows from them
        return [repr(text), self.optimizer]

    def __repr__(self) -> str:
        rows = [("choice", "value", "reason"), *self._rows()]
        names, values = (max(len(row[k]) for row in rows) for k in range(2))
        return "\n".join(f"{name:{names}}  {value:{values}}  {why}" for name, value, why in rows)

    def _rows(self) -> Iterator[tuple[str, str, str]]:
        for name, reason in self.reasons.items():
            owner, _, part = name.rpartition("__")
            value = getattr(getattr(self, owner) if owner else self, part)
            yield name, _brief(value), reason


def _brief(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{min(value.values()):.2g} to {max(value.values()):.2g}"
    return f"{value:.3g}" if isinstance(value, float) else str(getattr(value, "__name__", value))
