"""Training the members of an ensemble, one after another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from ..._corpus import Corpus, FrameReader
from ...nn import Job, TrainingPlan, predict_frames, prediction_device
from ...runtime import Windows
from ._planning import with_pseudo_labels
from ._pseudo_labels import PseudoLabeller
from ._trainer import Trainer

# Builds and trains one member, given its number, its data, its name and its plan.
MemberTrainer = Callable[[int, Corpus, str, TrainingPlan], Job]


def member_seeds(seed: int, count: int) -> list[int]:
    """Return seeds that begin with `seed`, so an ensemble's first network is the single one."""
    return [seed, *np.random.default_rng(seed).integers(2**31, size=count).tolist()]


def train_members(
    trainer: Trainer,
    corpus: Corpus,
    train_member: MemberTrainer,
    make_plan: Callable[[Corpus], TrainingPlan],
) -> list[Job]:
    """Train the plan's networks; with pseudo-labels, each teaches those after it."""
    plan, labeller = trainer.plan, PseudoLabeller(corpus)
    members = [train_member(0, corpus, "sed", plan)]
    for number in range(1, plan.n_networks):
        if plan.pseudo_labels:
            corpus = labeller.add(
                frame_scores(members[-1], labeller.readers, trainer.windows, trainer.device)
            )
        if plan.pseudo_labels and number == 1:
            plan = with_pseudo_labels(plan, make_plan(corpus))
            trainer.plan = replace(trainer.plan, pseudo_label_epochs=plan.max_epochs)
        members.append(train_member(number, corpus, f"sed {number + 1}", plan))
    return members


def frame_scores(
    job: Job, readers: Iterable[FrameReader], windows: Windows, device: str | torch.device
) -> Iterator[np.ndarray]:
    """Yield a detection network's ``(frames, classes)`` scores for each recording."""
    columns: Sequence[int] = job.columns
    chosen = (r.of_streams(columns, r.layout.of_streams(columns)) for r in readers)
    job, device = job._replace(columns=list(range(len(columns)))), prediction_device(device)
    return (out["values"] for out in predict_frames([job], chosen, windows, device))
