"""What the neural detectors share: sizing the training to the data, and running it."""

from __future__ import annotations

import copy
import math
from typing import Any

import numpy as np
import torch
from scipy.special import logit

from .._core import Streams, n_frames
from .._utils import cache_folder, check_choice, check_count, check_number
from ..nn._devices import prediction_device, resolve_device
from ..nn._inference import infer
from ..nn._network import Network
from ..nn._training import Schedule, train
from ..runtime import Decoding
from ._base import Detector
from ._batches import BatchSampler, crop
from ._corpus import Corpus, Timing
from ._network_cache import History, train_once

CROPS_FOR_TEN_MINUTES = 32_000
MIN_EPOCHS = 5
MIN_STEPS_PER_EPOCH = 10


class NeuralDetector(Detector):
    """Base class. A neural detector adds `_learn` and names its fitted networks."""

    _networks: tuple[str, ...] = ("module_",)
    time_pool: int | None
    block_frames: int | None
    max_epochs: int | None
    learning_rate: float
    batch_size: int
    optimizer: str
    lr_schedule: str
    augment: bool
    transfer_from: Any
    transfer_modules: Any
    device: Any
    memory: Any
    callbacks: Any
    random_state: Any
    block_frames_: int

    def _default_decoding(self, timing: Timing) -> Decoding:
        # A network blurs in time, so a brief event's score peaks lower.
        threshold = float(np.interp(timing.typical, [0.25, 1.0], [0.4, 0.5]))
        return super()._default_decoding(timing)._replace(threshold=threshold)

    def _time_pool(self, corpus: Corpus) -> int:
        """Step as coarsely as the briefest class allows, and at least every 100 ms."""
        if self.time_pool is not None:
            return check_count(self.time_pool, "time_pool")
        rate = corpus.layout.frame_rate
        briefest = min(timing.typical for timing in corpus.timings) * rate
        # Two steps an event; but pairs of frames halve the work, and only lose one-frame events.
        frames = min(max(briefest / 2, 2 if briefest > 1.25 else 1), rate / 10)
        return 2 ** int(math.log2(max(frames, 1)))

    def _block_frames(self, corpus: Corpus) -> int:
        if self.block_frames is not None:
            return check_count(self.block_frames, "block_frames", 2)
        pool = self._time_pool(corpus)
        steps = min(max(64, 128 // pool), math.ceil(corpus.lengths.max() / pool))
        return pool * max(steps, 2)

    def _schedule(self, corpus: Corpus) -> Schedule:
        check_choice(self.optimizer, "optimizer", ["muon", "adamw", "adam"])
        check_choice(self.lr_schedule, "lr_schedule", ["one_cycle", "constant"])
        frames, length = int(corpus.lengths.sum()), self._block_frames(corpus)
        batch_size = check_count(self.batch_size, "batch_size")
        steps_per_epoch = max(MIN_STEPS_PER_EPOCH, math.ceil(frames / (batch_size * length)))
        if self.max_epochs is None:
            crops = auto_crops(frames / corpus.layout.frame_rate / 60, length)
            epochs = max(MIN_EPOCHS, math.ceil(crops / batch_size / steps_per_epoch))
        else:
            epochs = check_count(self.max_epochs, "max_epochs", 0)
        rate = check_number(self.learning_rate, "learning_rate")
        return Schedule(epochs, steps_per_epoch, rate, self.optimizer, self.lr_schedule)

    def _new_network(
        self, cls: type[Network], config: dict[str, Any], corpus: Corpus, seed: int
    ) -> Network:
        network = cls.seeded(config, seed)
        base_rates = np.clip(corpus.active_frames / corpus.lengths.sum(), 0.01, 0.9)
        network.set_prior(torch.from_numpy(logit(base_rates)))
        return network

    def _train(self, network: Network, corpus: Corpus, seed: int, name: str) -> History:
        schedule, length = self._schedule(corpus), self._block_frames(corpus)
        device = resolve_device(self.device)

        def run() -> History:
            directions = network.config.get("output") == "direction"
            sampler = BatchSampler(
                corpus, self.batch_size, length, seed, augment=self.augment, directions=directions
            )
            return train(
                network,
                sampler,
                schedule,
                seed=seed,
                device=device,
                callbacks=self.callbacks,
                verbose=self.verbose,
                name=f"training {name}",
            )

        settings = repr([schedule, length, self.batch_size, self.augment, seed, device.type])
        folder = cache_folder(self.memory, "networks")
        history = train_once(folder, network, corpus, (settings, self.callbacks), run)
        return [{"network": name, **epoch} for epoch in history]

    def _frame_scores(self, streams: Streams) -> tuple[np.ndarray, np.ndarray | None]:
        def read(frames: np.ndarray) -> list[np.ndarray]:
            batch = crop([streams] * len(frames), frames)
            self.layout_.standardize(batch)
            return batch

        device = prediction_device(self.device)
        outputs: dict[str, np.ndarray] = {}
        for name in self._networks:
            network = getattr(self, name)
            if device.type != "cpu":
                network = copy.deepcopy(network).to(device)
            outputs |= infer(network, read, n_frames(streams), self.block_frames_, device)
        return outputs["activity"].clip(0, 1), outputs.get("direction")


def auto_crops(minutes: float, length: int) -> float:
    """Crops to train on: in proportion to the audio up to ten minutes, then ever less so."""
    share = minutes / 10
    # A long crop holds more examples, so fewer are needed.
    return CROPS_FOR_TEN_MINUTES * max(0.1, min(share, share**0.25)) * min(1, 128 / length)
