"""Detection with a convolutional recurrent network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from ..._corpus import Corpus, Layout
from ..._utils import check_count, check_number, draw_seeds
from ...exceptions import InputError
from ...nn import (
    CRNN,
    Activity,
    CRNNEnsemble,
    Direction,
    Job,
    Network,
    StreamConfig,
    TrainingPlan,
    members_of,
)
from ...runtime import Windows
from .._transfer import chosen_modules, copy_module, fitted_source
from ._base import NeuralDetector
from ._members import member_seeds, train_members
from ._parameters import ENSEMBLE_PARAMETERS, SHARED_ATTRIBUTES, SHARED_PARAMETERS
from ._planning import Architecture, make_plan
from ._pretrained import learn_share
from ._trainer import Trainer, set_base_rates

CRNN_PARAMETERS = f"""filters : tuple of int, default=(16, 32, 64, 64)
        Filters in each 3x3 block of a frequency-band stream's stem.
    hidden_size, n_layers : int, default=64, 1
        Units in each direction of the GRU, and its layers.
    time_pool : int, optional
        Input frames for each recurrent step. By default as many as the shortest class allows.
    {ENSEMBLE_PARAMETERS}
    pretrained_weight : float, optional
        How much pretrained streams count in the scores, from 0 to 1. By default it is measured.
    learning_rate : float, default=0.007
        The peak of the schedule."""


@dataclass(kw_only=True, eq=False, repr=False)
class CRNNDetector(NeuralDetector):
    __doc__ = f"""A convolutional recurrent network, for any number of channels.

    It is the detection network of :class:`CRNNSELD`. It predicts in windows of two crops.

    Parameters
    ----------
    {CRNN_PARAMETERS}
    transfer_from : fitted CRNN detector or pipeline, optional
        Training starts from its weights. In a search, wrap it in ``FrozenEstimator``.
    transfer_modules : subset of ("cnn", "bgru"), optional
        What to copy; by default both.
    {SHARED_PARAMETERS}

    Attributes
    ----------
    {SHARED_ATTRIBUTES}
    module_ : torch.nn.Module
        The network, with ``.cnn`` and ``.bgru``; of several, each is in ``.members``.
    """

    filters: Sequence[int] = (16, 32, 64, 64)
    hidden_size: int = 64
    n_layers: int = 1
    time_pool: int | None = None
    n_networks: int = 1
    pseudo_labels: bool | None = None
    pseudo_label_epochs: int | None = None
    pretrained_weight: float | None = None

    def _source(self) -> CRNNDetector | None:
        return fitted_source(self.transfer_from, CRNNDetector, "a fitted CRNN detector or pipeline")

    def _windows(self, block_frames: int) -> Windows:
        return Windows(2 * block_frames, 2 * block_frames - block_frames // 4, block_frames)

    def _plan(self, corpus: Corpus) -> TrainingPlan:
        main = corpus.of_streams(split_streams(corpus.layout)[0])
        return make_plan(self, main, Activity(len(corpus.classes)), Architecture(), {})

    def _train(self, corpus: Corpus, trainer: Trainer) -> dict[str, Network]:
        return {
            "module_": self._train_detection(corpus, trainer, draw_seeds(self.random_state, 1)[0])
        }

    def _train_detection(
        self, corpus: Corpus, trainer: Trainer, seed: int, source: CRNN | None = None
    ) -> Network:
        """Train the plan's detection networks, and one more on any pretrained streams."""
        main, pretrained = split_streams(corpus.layout)
        count, task = trainer.plan.n_networks, Activity(len(corpus.classes))
        seeds = member_seeds(seed, count)

        def train_member(number: int, data: Corpus, name: str, plan: TrainingPlan) -> Job:
            columns = main if number < count else pretrained
            start = (source or self._source_network(task, number)) if number < count else None
            network = self._build(data.of_streams(columns), task, plan, seeds[number], start)
            trainer.train(job := Job(network, task, columns), data, name, seeds[number], plan)
            return job

        def train_trials(data: Corpus) -> list[Job]:
            return [train_member(k, data, f"trial {k + 1}", trainer.plan) for k in (0, count)]

        jobs, shares = train_members(trainer, corpus, train_member), [1 / count] * count
        if pretrained:
            weight, reason = self.pretrained_weight, "given"
            if weight is None:
                weight, reason = learn_share(corpus, trainer, train_trials, seed)
            weight, plan = check_number(weight, "pretrained_weight", 0, 1), trainer.plan
            reasons = {**plan.reasons, "pretrained_weight": reason}
            trainer.plan = replace(plan, pretrained_weight=weight, reasons=reasons)
            jobs.append(train_member(count, corpus, f"sed {count + 1}", plan))
            shares = [(1 - weight) / count] * count + [weight]
        networks = [cast(CRNN, job.network) for job in jobs]
        columns = [job.columns for job in jobs]
        return CRNNEnsemble.of(networks, columns, shares) if jobs[1:] else networks[0]

    def _source_network(self, task: Activity | Direction, number: int = 0) -> CRNN | None:
        """Return a network of `transfer_from` that has this task, or else one of its first."""
        if not (detector := self._source()):
            return None
        jobs = detector._jobs()
        job = next((job for job in jobs if type(job.task) is type(task)), jobs[0])
        members = cast(list[CRNN], members_of(job.network))
        alike = [m for m in members if m.config["streams"] == members[0].config["streams"]]
        return alike[number % len(alike)]

    def _build(
        self,
        corpus: Corpus,
        task: Activity | Direction,
        plan: TrainingPlan,
        seed: int,
        source: CRNN | None,
    ) -> CRNN:
        """Return an untrained network for the corpus's streams, with modules from `source`."""
        if not isinstance(self.filters, list | tuple) or not self.filters:
            raise InputError(f"filters must be a tuple of counts, got {self.filters!r}.")
        config = {
            "streams": _describe_streams(corpus.layout, plan.time_pool),
            "task": task,
            "filters": [check_count(count, "filters") for count in self.filters],
            "hidden_size": check_count(self.hidden_size, "hidden_size"),
            "n_layers": check_count(self.n_layers, "n_layers"),
            "time_pool": plan.time_pool,
        }
        network = CRNN.seeded(config, seed)
        if isinstance(task, Activity):
            set_base_rates(network, corpus)
        for module in chosen_modules(self.transfer_modules, ("cnn", "bgru")):
            if source is not None:
                copy_module(module, source, network)
        return network


def split_streams(layout: Layout) -> tuple[list[int], list[int]]:
    """Return the columns of the main networks, and the pretrained ones, which train apart.

    In one network, embeddings would keep the other streams from being mixed and stretched.
    """
    columns = range(len(layout.streams))
    pretrained = [k for k in columns if layout.recipes[k].pretrained]
    main = [k for k in columns if k not in pretrained]
    return (main, pretrained) if main else (pretrained, [])


def _describe_streams(layout: Layout, time_pool: int) -> list[StreamConfig]:
    # Without a spatial stream, the levels are all there is to localize by.
    only_levels = not any(recipe.spatial for recipe in layout.recipes)
    described = []
    for stream in layout.streams:
        recipe, (bins, channels) = stream.recipe, stream.mean.shape
        repeats = layout.frame_rate / stream.frame_rate + 1e-6
        stem = "embedding" if recipe.pretrained else "bands" if recipe.banded else "vector"
        # A slow stream repeats its frames; the stride reads each only once.
        stride = max(n for n in range(1, time_pool + 1) if time_pool % n == 0 and n <= repeats)
        levels, spatial = 0 if only_levels else recipe.level_channels, only_levels or recipe.spatial
        described.append(
            StreamConfig(
                bins=bins,
                channels=channels,
                stem=stem,
                stride=stride,
                levels=levels,
                spatial=spatial,
            )
        )
    return described
