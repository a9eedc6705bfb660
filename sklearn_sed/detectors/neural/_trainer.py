"""Training the networks of one `fit` by its plan, through the cache."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
import torch

from ..._core import Label
from ..._corpus import Corpus
from ..._utils import MemoryLike, cache_folder
from ...exceptions import InputError
from ...nn import (
    Callbacks,
    History,
    Job,
    Network,
    TrainingPlan,
    describe_callbacks,
    resolve_device,
    train,
    train_once,
)
from ...runtime import Decoding, Windows
from ._snapshot import Snapshot


@dataclass
class Trainer:
    """Holds what the trainings of one `fit` share, and collects their history."""

    plan: TrainingPlan
    _: KW_ONLY
    windows: Windows
    decoding: dict[Label, Decoding]
    localizes: bool
    groups: Iterable[object] | None
    validation: Corpus | None
    device: str | torch.device
    memory: MemoryLike
    callbacks: Callbacks
    verbose: int
    # The networks to go on from, by the first word of a training's name.
    earlier: dict[str, list[torch.nn.Module]] = field(default_factory=dict)
    history: History = field(default_factory=list)

    def train(
        self,
        job: Job,
        corpus: Corpus,
        name: str,
        seed: int,
        plan: TrainingPlan | None = None,
        key: object = None,
    ) -> None:
        """Train a job's network in place, or load its weights from the cache.

        `plan` replaces the trainer's for this network. `key` adds to the cache's key.
        """
        network, task, columns = job
        plan, device = plan or self.plan, resolve_device(self.device)
        kind, _, number = name.partition(" ")
        if starts := self.earlier.get(kind):
            _copy_weights(starts[(int(number or 1) - 1) % len(starts)], network)
        whole = [part for part in (corpus, self.validation) if part]
        corpora = [part.of_streams(columns) for part in whole]
        snapshot = Snapshot(network, task, corpora, self.windows, self.decoding, self.localizes)

        def run() -> History:
            return train(
                network,
                copy.deepcopy(task),
                plan,
                *corpora,
                name=name,
                seed=seed,
                device=device,
                callbacks=self.callbacks,
                predictor=snapshot,
                verbose=self.verbose,
            )

        settings = [*plan.cache_key(), seed, device.type, describe_callbacks(self.callbacks), key]
        history = train_once(cache_folder(self.memory, "networks"), network, corpora, settings, run)
        self.history = self.history + [{**epoch, "network": name} for epoch in history]


def _copy_weights(earlier: torch.nn.Module, network: torch.nn.Module) -> None:
    try:
        network.load_state_dict(earlier.state_dict())
    except RuntimeError:
        raise InputError(
            "warm_start goes on from the fitted networks, but their layers or sizes differ from "
            "those that the parameters now describe. Set those back, or train without warm_start."
        ) from None


def set_base_rates(network: Network, corpus: Corpus) -> None:
    """Start a built-in detection network's outputs at each class's share of the frames."""
    rates = np.clip(corpus.active_frames / corpus.lengths.sum(), 0.01 + 0.04 * corpus.tagged, 0.9)
    network.set_prior(torch.from_numpy(rates).logit())
