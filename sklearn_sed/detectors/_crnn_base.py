"""What the CRNN detectors share: parameters, their networks, and transfer between them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .._corpus import Corpus, Layout
from .._utils import check_count
from ..exceptions import InputError
from ..nn import CRNN, Activity, Committee, Network, Task
from ..runtime import Windows
from ._joining import learn_share
from ._neural import NeuralDetector
from ._self_training import self_labelled
from ._trainings import Trainings
from ._transfer import chosen_modules, copy_module, fitted_source


class CRNNBase(NeuralDetector):
    def __init__(
        self,
        *,
        filters: Sequence[int] = (16, 32, 64, 64),
        hidden_size: int = 64,
        n_layers: int = 1,
        n_networks: int = 1,
        time_pool: int | None = None,
        block_frames: int | None = None,
        max_epochs: int | None = None,
        learning_rate: float = 7e-3,
        batch_size: int = 16,
        optimizer: str = "muon",
        lr_schedule: str = "one_cycle",
        augment: bool = True,
        transfer_from: Any = None,
        transfer_modules: Any = None,
        absolute_levels: bool = False,
        threshold: Any = None,
        smoothing: Any = None,
        min_duration: Any = None,
        min_gap: Any = None,
        device: Any = "auto",
        memory: Any = None,
        validation_fraction: float | None = None,
        callbacks: Any = None,
        random_state: Any = None,
        verbose: int = 1,
    ) -> None:
        self.filters = filters
        self.hidden_size = hidden_size
        self.n_layers = n_layers
        self.n_networks = n_networks
        self.time_pool = time_pool
        self.block_frames = block_frames
        self.max_epochs = max_epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.optimizer = optimizer
        self.lr_schedule = lr_schedule
        self.augment = augment
        self.transfer_from = transfer_from
        self.transfer_modules = transfer_modules
        self.absolute_levels = absolute_levels
        self.threshold = threshold
        self.smoothing = smoothing
        self.min_duration = min_duration
        self.min_gap = min_gap
        self.device = device
        self.memory = memory
        self.validation_fraction = validation_fraction
        self.callbacks = callbacks
        self.random_state = random_state
        self.verbose = verbose

    def _source(self) -> Any:
        return fitted_source(self.transfer_from, CRNNBase, "a fitted CRNN detector or pipeline")

    def _windows(self, block: int) -> Windows:
        return Windows(2 * block, 2 * block - block // 4, block)

    def _detection_network(
        self, corpus: Corpus, trainings: Trainings, seed: int, source: Network | None = None
    ) -> Network:
        """Train one network, or several and a last one on the pretrained streams."""
        own, pretrained = split_streams(corpus.layout)
        count = check_count(self.n_networks, "n_networks")
        seeds = [seed, *np.random.default_rng(seed).integers(2**31, size=count).tolist()]
        task = Activity(len(corpus.classes))

        def member(number: int, data: Corpus = corpus) -> Network:
            columns = own if number < count else pretrained
            name = f"sed {number + 1}" if number else "sed"
            start = (source or self._source_network(task, number)) if number < count else None
            return self._trained(data, columns, task, trainings, seeds[number], name, start)

        members: list[Network] = []
        for number in range(count):
            data = corpus
            if members and not corpus.is_complete:
                data = self_labelled(corpus, partial(trainings.scores, members, own))
            members.append(member(number, data))
        if not pretrained:
            return (
                members[0]
                if count == 1
                else Committee.of(members, [own] * count, [1 / count] * count)
            )
        history = trainings.history  # the trial networks aren't part of the model
        share = learn_share(corpus, trainings, member, count, (own, pretrained))
        trainings.history = history
        shares = [(1 - share) / count] * count + [share]
        return Committee.of([*members, member(count)], [own] * count + [pretrained], shares)

    def _source_network(self, task: Task, number: int = 0) -> Network | None:
        """Return the network of `transfer_from` that has this task, or else its first."""
        if not (detector := self._source()):
            return None
        jobs = detector._jobs()
        network = next((job for job in jobs if type(job.task) is type(task)), jobs[0]).network
        if isinstance(network, Committee):
            alike = [
                m
                for m in network.members
                if m.config["streams"] == network.members[0].config["streams"]
            ]
            return alike[number % len(alike)]
        return network

    def _trained(
        self,
        corpus: Corpus,
        columns: list[int],
        task: Task,
        trainings: Trainings,
        seed: int,
        name: str,
        source: Network | None,
    ) -> Network:
        """Build a network over some streams, copy modules from `source`, and train it."""
        if not isinstance(self.filters, list | tuple) or not self.filters:
            raise InputError(f"filters must be a tuple of counts, got {self.filters!r}.")
        config = {
            "streams": _describe_streams(corpus.of_streams(columns).layout, trainings.time_pool),
            "task": task,
            "filters": [check_count(count, "filters") for count in self.filters],
            "hidden_size": check_count(self.hidden_size, "hidden_size"),
            "n_layers": check_count(self.n_layers, "n_layers"),
            "time_pool": trainings.time_pool,
        }
        network = CRNN.seeded(config, seed)
        task.prime(network, corpus)
        modules = chosen_modules(self.transfer_modules, ("cnn", "bgru"))
        if source is not None:
            for module in modules:
                copy_module(module, source, network)
        trainings.run(network, task, corpus, seed, name, columns)
        return network


def split_streams(layout: Layout) -> tuple[list[int], list[int]]:
    """Return the columns of the main network, and the pretrained ones that train apart from it.

    Together, embeddings would bar the other streams from being mixed and stretched.
    """
    columns = range(len(layout.streams))
    pretrained = [k for k in columns if layout.recipes[k].pretrained]
    own = [k for k in columns if k not in pretrained]
    return (own, pretrained) if own else (pretrained, [])


def _describe_streams(layout: Layout, time_pool: int) -> list[dict[str, Any]]:
    # Without a spatial stream, the levels are all there is to localize by.
    only_levels = not any(recipe.spatial for recipe in layout.recipes)
    described = []
    for stream in layout.streams:
        recipe, (bins, channels) = stream.recipe, stream.mean.shape
        repeats = layout.frame_rate / stream.frame_rate + 1e-6
        described.append(
            {
                "bins": bins,
                "channels": channels,
                "stem": "embedding"
                if recipe.pretrained
                else "bands"
                if recipe.banded
                else "vector",
                # A slow stream's repeated frames are read once.
                "stride": max(
                    n for n in range(1, time_pool + 1) if time_pool % n == 0 and n <= repeats
                ),
                "levels": 0 if only_levels else recipe.level_channels,
                "spatial": only_levels or recipe.spatial,
            }
        )
    return described
