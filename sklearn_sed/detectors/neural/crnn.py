"""Detection with a convolutional recurrent network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

from ..._corpus import Corpus, Timing
from ..._utils import check_count, check_number, draw_seeds
from ...exceptions import InputError
from ...nn import (
    CRNN,
    Activity,
    BandDirectionHead,
    CausalCRNN,
    CausalEnsemble,
    CRNNEnsemble,
    Direction,
    Job,
    LinearProbe,
    Network,
    TrainingPlan,
    default_cascade_level,
    for_prediction,
    in_two_stages,
    members_of,
    prediction_device,
)
from ...runtime import Chain, Decoding, Extractor, Windows
from .._transfer import chosen_modules, copy_module, fitted_source
from ._base import NeuralDetector
from ._latency import LatencyBudget, prompt_decoding
from ._members import member_seeds, train_members
from ._parameters import ENSEMBLE_PARAMETERS, SHARED_ATTRIBUTES, SHARED_PARAMETERS
from ._planning import Architecture, make_plan
from ._pretrained import Judgement, fit_probe, judge, sample_rows
from ._streams import describe_streams, stream_roles
from ._trainer import Trainer, set_base_rates

PROBE_THRESHOLD = 0.7  # of its held-out F1, up to a half
CRNN_PARAMETERS = f"""filters : tuple of int, default=(16, 32, 64, 64)
        Filters in each 3x3 block of a frequency-band stream's stem.
    hidden_size, n_layers : int, default=64, 1
        Units in each direction of the GRU, and its layers.
    time_pool : int, optional
        Input frames for each recurrent step. By default as many as the shortest class allows.
    {ENSEMBLE_PARAMETERS}
    pretrained_weight : float, optional
        How much a linear probe on the pretrained streams counts in the scores, from 0 to 1. By
        default 0.4 to 0.7, or less if it can hardly tell the classes apart on held-out recordings.
    cascade_level : float, optional
        In prediction, later networks and pretrained models run only near the scores so far that
        exceed it; 0 runs them everywhere. By default 0.1, or less with pretrained streams or a low
        fitted threshold. It takes effect without refitting.
    learning_rate : float, default=0.007
        The peak of the schedule."""


@dataclass(kw_only=True, eq=False, repr=False)
class CRNNDetector(NeuralDetector):
    __doc__ = f"""A convolutional recurrent network, for any number of channels.

    It is the detection network of :class:`CRNNSELD`. It predicts in windows of two crops.

    Parameters
    ----------
    {CRNN_PARAMETERS}
    latency : float, optional
        Makes the network causal, for live audio. A frame's score then depends on at most this many
        seconds of later audio, and a stream computes each frame once.
    transfer_from : fitted CRNN detector or pipeline, optional
        Training starts from its weights. In a search, wrap it in ``FrozenEstimator``.
    transfer_modules : subset of ("cnn", "bgru"), optional
        What to copy; by default both.
    {SHARED_PARAMETERS}

    Attributes
    ----------
    {SHARED_ATTRIBUTES}
    module_ : torch.nn.Module
        The network, with ``.cnn`` and ``.bgru``; of several, each is in ``.members``, and a
        probe on pretrained streams is ``.probe``.
    cascade_level_ : float
        The default that `fit` chose.
    """

    filters: Sequence[int] = (16, 32, 64, 64)
    hidden_size: int = 64
    n_layers: int = 1
    time_pool: int | None = None
    n_networks: int = 1
    pseudo_labels: bool | None = None
    pseudo_label_epochs: int | None = None
    pretrained_weight: float | None = None
    cascade_level: float | None = None
    latency: float | None = None
    probe_f1_: float = field(init=False)
    cascade_level_: float = field(init=False, default=0.0)  # 0 in older model files

    def _source(self) -> CRNNDetector | None:
        return fitted_source(self.transfer_from, CRNNDetector, "a fitted CRNN detector or pipeline")

    def _windows(self, block_frames: int) -> Windows:
        return Windows(2 * block_frames, 2 * block_frames - block_frames // 4, block_frames)

    def _prediction_jobs(self) -> list[Job]:
        threshold = self._cascade_level()
        return [j._replace(network=for_prediction(j.network, threshold)) for j in self._jobs()]

    def stages(self, extractors: Sequence[Extractor]) -> Chain:
        """Return the steps from these featurizers to scores, for streams and export."""
        chain, device = super().stages(extractors), prediction_device(self.device)
        if not self._defers_probe():
            return chain
        return in_two_stages(chain, self._prediction_jobs(), self.layout_, device)

    def _defers_probe(self) -> bool:
        """Whether it reads pretrained streams only near what its networks find."""
        return bool(self._cascade_level() and getattr(self._jobs()[0].network, "probe", None))

    def _cascade_level(self) -> float:
        given = self.cascade_level_ if self.cascade_level is None else self.cascade_level
        return check_number(given, "cascade_level", 0, 0.99)

    def _default_decoding(self, timing: Timing) -> Decoding:
        decoding = super()._default_decoding(timing)
        return decoding if self.latency is None else prompt_decoding(decoding, self.latency)

    def _plan(self, corpus: Corpus) -> TrainingPlan:
        self._cascade_level()  # a bad value should fail now, not after training
        main = corpus.of_streams(stream_roles(corpus.layout, self.localizes).main)
        plan = partial(make_plan, self, main, Activity(len(corpus.classes)), optimizer_settings={})
        if self.latency is None:
            return plan(Architecture())
        budget = LatencyBudget(self.latency, corpus.layout)
        return budget.spend(plan(budget.architecture), main)

    def _train(self, corpus: Corpus, trainer: Trainer) -> dict[str, object]:
        (seed,) = draw_seeds(self.random_state, 1)
        network, fitted = self._train_detection(corpus, trainer, seed)
        return {"module_": network, **fitted}

    def _train_detection(
        self, corpus: Corpus, trainer: Trainer, seed: int, source: CRNN | None = None
    ) -> tuple[Network, dict[str, object]]:
        """Return the plan's networks, joined with any probe, and fitted attributes for that."""
        main, pretrained, _ = stream_roles(corpus.layout, self.localizes)
        count, task = trainer.plan.n_networks, Activity(len(corpus.classes))
        seeds = member_seeds(seed, count)

        def train_member(number: int, data: Corpus, name: str, plan: TrainingPlan) -> Job:
            start = source or self._source_network(task, number)
            network = self._build(data.of_streams(main), task, plan, seeds[number], start)
            trainer.train(job := Job(network, task, main), data, name, seeds[number], plan)
            return job

        probe, probe_f1 = None, 0.0
        if pretrained:
            probe, probe_f1 = self._train_probe(corpus.of_streams(pretrained), trainer, seed)
        jobs = train_members(trainer, corpus, train_member, self._plan)
        members, shares = [cast(CRNN, job.network) for job in jobs], [1 / count] * count
        used = [k not in pretrained or probe is not None for k in range(len(corpus.layout.streams))]
        fitted: dict[str, object] = {"used_streams_": used, "probe_f1_": probe_f1}
        if self.latency is not None and count > 1:
            return CausalEnsemble.of(members), fitted
        if probe is None:
            columns = [list(range(len(main)))] * count
            return CRNNEnsemble.of(members, columns, shares) if count > 1 else members[0], fitted
        shares.append(trainer.plan.pretrained_weight or 0.0)
        read = sorted(main + pretrained)  # the ensemble is given only these
        columns = [[read.index(k) for k in part] for part in [main] * count + [pretrained]]
        return CRNNEnsemble.of(members, columns, shares, probe), fitted

    def _train_probe(
        self, corpus: Corpus, trainer: Trainer, seed: int
    ) -> tuple[LinearProbe | None, float]:
        """Put the probe's weight in the plan. Return it, if it has any, and its held-out F1."""
        plan, probe, judgement = trainer.plan, None, Judgement(0.0, "given", 0.0)
        if (given := self.pretrained_weight) is None or check_number(
            given, "pretrained_weight", 0, 1
        ):
            rows = sample_rows(corpus, plan, seed)
            judgement = judge(rows, corpus, trainer.groups)
            if given is not None:
                judgement = judgement._replace(weight=float(given), reason="given")
        if judgement.weight:
            probe = fit_probe(rows, corpus, plan, describe_streams(corpus.layout, plan.time_pool))
        reasons = {**plan.reasons, "pretrained_weight": judgement.reason}
        trainer.plan = replace(plan, pretrained_weight=judgement.weight, reasons=reasons)
        return probe, judgement.f1

    def _calibrate(self, corpus: Corpus) -> None:
        super()._calibrate(corpus)
        # The probe's best threshold follows its F1 too, and the two join as the scores do.
        if weight := self.plan_.pretrained_weight:
            factor = min(0.5, PROBE_THRESHOLD * self.probe_f1_) ** weight
            self.default_decoding_ = {
                label: d._replace(threshold=round(d.threshold ** (1 - weight) * factor, 4))
                for label, d in self.default_decoding_.items()
            }
        lowest = min(d.threshold for d in self.default_decoding_.values())
        self.cascade_level_ = default_cascade_level(self._jobs()[0].network, lowest)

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
            "streams": describe_streams(corpus.layout, plan.time_pool, task.localizes),
            "task": task,
            "filters": [check_count(count, "filters") for count in self.filters],
            "hidden_size": check_count(self.hidden_size, "hidden_size"),
            "n_layers": check_count(self.n_layers, "n_layers"),
            "time_pool": plan.time_pool,
        }
        if plan.latency is None:
            network = CRNN.seeded(config, seed)
        else:
            config["streams"] = describe_streams(corpus.layout, 1)
            config |= {"delay": plan.delay, "crop_steps": -(-plan.block_frames // plan.time_pool)}
            network = CausalCRNN.seeded(config, seed)
        if isinstance(task, Activity):
            set_base_rates(network, corpus)
        elif isinstance(network.head, BandDirectionHead):
            network.head.start_from_geometry(corpus.layout.recipes)
        for module in chosen_modules(self.transfer_modules, ("cnn", "bgru")):
            # By default, a one-way and a two-way network share only their convolutions.
            fits = module == "cnn" or type(source) is type(network)
            if source is not None and (fits or self.transfer_modules is not None):
                copy_module(module, source, network)
        return network
