"""The trainings of one `fit`: how long each is, and running it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import nn

from .._corpus import Corpus, FrameReader
from .._utils import cache_folder, check_choice, check_count, check_number, draw_seeds
from ..nn import (
    BatchSampler,
    Committee,
    History,
    Job,
    Network,
    Schedule,
    Task,
    ValidationBatches,
    predict_frames,
    prediction_device,
    resolve_device,
    train,
    train_once,
)
from ..runtime import Windows

TEN_MINUTES = 30_000  # frames, at the usual 50 a second
MIN_EPOCHS = 5
MIN_STEPS_PER_EPOCH = 10
LEAST_SHARE = 0.2  # of the crops for ten minutes, however little audio there is


@dataclass
class Trainings:
    """Runs trainings with a detector's public parameters, and collects their history."""

    detector: Any
    time_pool: int
    block_frames: int
    windows: Windows
    crops_for_ten_minutes: int
    groups: Any = None
    validation: Corpus | None = None
    history: History = field(default_factory=list)

    def seeds(self, count: int) -> list[int]:
        return draw_seeds(self.detector.random_state, count)

    def schedule(self, corpus: Corpus, effort: float = 1.0) -> Schedule:
        own, length = self.detector, self.block_frames
        check_choice(own.optimizer, "optimizer", ["muon", "adamw", "adam"])
        check_choice(own.lr_schedule, "lr_schedule", ["one_cycle", "constant"])
        frames = corpus.labelled_frames
        batch_size = check_count(own.batch_size, "batch_size")
        steps_per_epoch = max(MIN_STEPS_PER_EPOCH, math.ceil(frames / (batch_size * length)))
        if own.max_epochs is None:
            # In proportion to the audio up to ten minutes, then ever less so.
            share = frames / TEN_MINUTES
            crops = effort * self.crops_for_ten_minutes * max(LEAST_SHARE, min(share, share**0.25))
            crops *= min(1, 128 / length)  # a long crop holds more examples
            epochs = max(MIN_EPOCHS, math.ceil(crops / batch_size / steps_per_epoch))
        else:
            epochs = check_count(own.max_epochs, "max_epochs", 0)
        rate = check_number(own.learning_rate, "learning_rate")
        return Schedule(epochs, steps_per_epoch, rate, own.optimizer, own.lr_schedule)

    def scores(
        self, networks: Sequence[Network], columns: list[int], readings: Iterable[FrameReader]
    ) -> Iterator[np.ndarray]:
        """Yield the joint frame scores of detection networks that read some of the streams."""
        count, own = len(networks), list(range(len(columns)))
        job = Job(
            Committee.of(networks, [own] * count, [1 / count] * count),
            networks[0].config["task"],
            own,
        )
        some = (r.of_streams(columns, r.layout.of_streams(columns)) for r in readings)
        device = prediction_device(self.detector.device)
        return (out["values"] for out in predict_frames([job], some, self.windows, device))

    def run(
        self,
        network: nn.Module,
        task: Task,
        corpus: Corpus,
        seed: int,
        name: str,
        columns: list[int] | None = None,
        key: Any = None,
    ) -> None:
        """Train a network in place on some streams, or load it from the cache."""
        own, schedule = self.detector, self.schedule(corpus, task.effort)
        device = resolve_device(own.device)
        corpora = [c.of_streams(columns) if columns else c for c in (corpus, self.validation) if c]
        sizes = network, task, own.batch_size, self.block_frames

        def run() -> History:
            return train(
                network,
                task,
                BatchSampler(corpora[0], *sizes, seed=seed, augment=own.augment),
                schedule,
                seed=seed,
                device=device,
                validation=ValidationBatches(corpora[1], *sizes) if self.validation else None,
                callbacks=own.callbacks,
                verbose=own.verbose,
                name=f"training {name}",
            )

        settings = repr([schedule, sizes[1:], own.augment, seed, device.type])
        folder = cache_folder(own.memory, "networks")
        history = train_once(folder, network, corpora, (settings, own.callbacks, key), run)
        self.history = self.history + [{"network": name, **epoch} for epoch in history]
