"""The rules by which `fit` makes a training plan from the data and the given parameters."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from ..._corpus import Corpus
from ..._utils import check_choice, check_count, check_number
from ...nn import (
    OPTIMIZERS,
    Task,
    TrainingPlan,
    as_augmentation,
    by_class,
    choose_augmentation,
    compact,
)
from ._parameters import TrainingParameters

TEN_MINUTES = 30_000  # frames, at the usual 50 a second
MIN_EPOCHS, MIN_STEPS_PER_EPOCH = 5, 10
MIN_TRAINING = 0.2  # of the training for ten minutes, however little audio there is
LONGEST_TAGGED_CROP = 512  # frames
EVENT_SHARE = 0.25  # so that rare sounds in long recordings are seen at all
MAX_BACKGROUND_SHARE, HARD_NEGATIVES = 0.4, 0.6
NEGATIVES_PER_EXAMPLE = 7  # assumed negatives lengthen the training by so many frames for each
WEIGHT_DECAY = 0.05
T = TypeVar("T")


class Architecture(NamedTuple):
    """What the plan must know about a kind of network."""

    crops: int = 18_000  # that it is trained on, given ten minutes of labels
    crop_multiple: int = 1  # an automatic crop length is a multiple of it
    longest_step: float = math.inf  # frames in an automatic recurrent step


def make_plan(
    given: TrainingParameters,
    corpus: Corpus,
    task: Task,
    architecture: Architecture,
    optimizer_settings: Mapping[str, object],
) -> TrainingPlan:
    """Return the plan. A parameter that is not None overrides the rule for it."""
    reasons: dict[str, str] = {}

    def choose(name: str, check: Callable[..., T], automatic: T, reason: str) -> T:
        value = getattr(given, name, None)
        reasons[name] = reason if value is None else "given"
        return automatic if value is None else check(value, name)

    share, count_or_zero = partial(check_number, low=0, high=1), partial(check_count, low=0)
    time_pool = choose("time_pool", check_count, *_time_pool(corpus, architecture.longest_step))
    if not hasattr(given, "time_pool"):  # a user's module pools as it likes
        del reasons["time_pool"]
    crop = _block_frames(corpus, time_pool, architecture.crop_multiple)
    block_frames = choose("block_frames", partial(check_count, low=2), *crop)

    shortage = corpus.background_shortage
    negatives = choose(
        "unknown_as_negatives",
        lambda value, name: by_class(value, shortage, corpus.classes, name, 1),
        shortage,
        "too little audio is known to be without some classes"
        if shortage.any()
        else "enough audio is known to be without each class",
    )
    background = int(np.diff(corpus.split_background(block_frames)[1][:, 1:]).sum())
    frames = _training_frames(corpus, negatives, background)
    background_share = choose(
        "background_share",
        partial(check_number, low=0, high=0.9),
        min(MAX_BACKGROUND_SHARE, (1 - EVENT_SHARE) * background / (background + frames)),
        f"{background / corpus.layout.frame_rate / 60:.3g} minutes are known to hold no event",
    )
    hard_negatives = choose(
        "hard_negatives", share, HARD_NEGATIVES, "of those, drawn by their score"
    )
    event_share = EVENT_SHARE * (1 + float(negatives.max()))
    event_share = choose("event_share", share, event_share, "more where examples are few")
    unknown_share = choose(
        "unknown_share", share, *_unknown_share(corpus, task, negatives, background)
    )

    batch_size = check_count(given.batch_size, "batch_size")
    crops_per_epoch = frames / block_frames / (1 - background_share)
    steps = max(MIN_STEPS_PER_EPOCH, math.ceil(crops_per_epoch / batch_size))
    steps = choose("steps_per_epoch", check_count, steps, "covers the labels once; at least 10")

    crops = architecture.crops * _training_scale(frames, block_frames) / (1 - background_share)
    epochs = max(MIN_EPOCHS, math.ceil(crops / batch_size / steps))
    reason = f"suits {frames / corpus.layout.frame_rate / 60:.3g} minutes of audio around events"
    max_epochs = choose("max_epochs", count_or_zero, epochs, reason)
    augment, why = choose_augmentation(as_augmentation(given.augment), corpus, block_frames)
    reasons |= {f"augment__{name}": reason for name, reason in why.items()}

    n_networks = check_count(getattr(given, "n_networks", 1), "n_networks")
    pseudo_labels, later_epochs = False, None
    if n_networks > 1:
        is_useful = not (corpus.is_complete or task.localizes)
        reason = "some audio has no labels" if is_useful else "there is nothing to add"
        pseudo_labels = choose("pseudo_labels", _check_flag, is_useful, reason) and is_useful
    if pseudo_labels:  # the automatic number is known once there are pseudo-labels
        fixed = None if given.max_epochs is None else max_epochs
        reason = "suits the pseudo-labelled audio" if fixed is None else "as max_epochs"
        later_epochs = choose("pseudo_label_epochs", count_or_zero, fixed, reason)

    if not callable(given.optimizer):
        check_choice(given.optimizer, "optimizer", OPTIMIZERS)
    check_choice(given.lr_schedule, "lr_schedule", ["one_cycle", "constant"])
    decay = WEIGHT_DECAY if given.optimizer in ("muon", "adamw") else None
    name = getattr(given.optimizer, "__name__", given.optimizer)
    return TrainingPlan(
        time_pool=time_pool,
        block_frames=block_frames,
        batch_size=batch_size,
        steps_per_epoch=steps,
        max_epochs=max_epochs,
        optimizer=given.optimizer,
        optimizer_settings=dict(optimizer_settings),
        learning_rate=check_number(given.learning_rate, "learning_rate"),
        weight_decay=choose("weight_decay", check_number, decay, f"the default for {name!s:.30}"),
        lr_schedule=given.lr_schedule,
        background_share=background_share,
        hard_negatives=hard_negatives,
        event_share=event_share,
        unknown_share=unknown_share,
        unknown_as_negatives=compact(negatives, corpus.classes),
        augment=augment,
        n_networks=n_networks,
        pseudo_labels=pseudo_labels,
        pseudo_label_epochs=later_epochs,
        reasons=reasons,
    )


def with_pseudo_labels(plan: TrainingPlan, later: TrainingPlan) -> TrainingPlan:
    """Return the plan for the later networks; `later` was made from the pseudo-labelled corpus."""
    epochs = math.ceil((plan.warm_start or 1) * later.n_steps / plan.steps_per_epoch)
    epochs = epochs if plan.pseudo_label_epochs is None else plan.pseudo_label_epochs
    sampling = ("background_share", "event_share", "unknown_share", "unknown_as_negatives")
    return replace(plan, max_epochs=epochs, **{name: getattr(later, name) for name in sampling})


def _time_pool(corpus: Corpus, longest: float) -> tuple[int, str]:
    """One recurrent step spans at most half of the shortest class's median event, and 100 ms."""
    rate = corpus.layout.frame_rate
    shortest = min(timing.typical for timing in corpus.timings)
    # Pairs of frames halve the work, and lose only events of a single frame.
    frames = min(max(shortest * rate / 2, 2 if shortest * rate > 1.25 else 1), rate / 10)
    reason = f"the shortest class lasts {shortest:.2g} s" if frames <= longest else "the latency"
    return 2 ** int(math.log2(max(min(frames, longest), 1))), reason


def _block_frames(corpus: Corpus, time_pool: int, multiple: int) -> tuple[int, str]:
    """A crop has 64 to 128 steps, or holds a whole tagged recording, so that its tags are true."""
    tagged = corpus.lengths[[labels.tags.any() for labels in corpus.supervision]]
    frames, reason = max(64 * time_pool, 128), "64 to 128 recurrent steps"
    if len(tagged) and (whole := min(LONGEST_TAGGED_CROP, np.quantile(tagged, 0.9))) > frames:
        frames, reason = whole, "holds most tagged recordings whole"
    if corpus.lengths.max() < frames:
        frames, reason = corpus.lengths.max(), "the longest recording"
    frames = time_pool * max(math.ceil(frames / time_pool), 2)
    return multiple * math.ceil(frames / multiple), reason


def _unknown_share(
    corpus: Corpus, task: Task, negatives: np.ndarray, background: int
) -> tuple[float, str]:
    unknown = (corpus.lengths.sum() - corpus.labelled_frames) / max(
        1, corpus.lengths.sum() - background
    )
    if unknown == 0:
        return 0.0, "all audio has labels"
    if task.unknown_share > (share := float(unknown * negatives.max())):
        return task.unknown_share, f"{type(task).__name__} asks for it"
    return share, f"{unknown:.0%} of the audio is unlabelled: negatives at most"


def _training_frames(corpus: Corpus, negatives: np.ndarray, background: int) -> float:
    """Return the frames to learn from, without the background. Assumed negatives count little."""
    tags = np.array([labels.tags for labels in corpus.supervision])
    examples = corpus.active_frames + corpus.lengths @ tags
    frames = corpus.labelled_frames + NEGATIVES_PER_EXAMPLE * (negatives @ examples)
    return float(max(1, min(frames, corpus.lengths.sum()) - background))


def _training_scale(frames: float, block_frames: int) -> float:
    """Training grows in proportion to the audio up to ten minutes, then as its fourth root."""
    ratio = frames / TEN_MINUTES
    return max(MIN_TRAINING, min(ratio, ratio**0.25)) * min(1, 128 / block_frames)


def _check_flag(value: object, name: str) -> bool:
    check_choice(value, name, [True, False])
    return bool(value)
