"""What the neural detectors share: `fit` makes a plan, then builds and trains networks by it."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
from sklearn.base import clone
from torch import nn

from ..._core import FeaturesLike, TargetsLike, check_streams
from ..._corpus import Corpus, FrameReader, Timing, hold_out
from ..._utils import check_choice, check_number, draw_seeds
from ...exceptions import InputError
from ...features import with_carried_downmix
from ...nn import (
    Activity,
    CausalNetwork,
    Job,
    JobsModule,
    StepModule,
    TrainingPlan,
    as_augmentation,
    check_callbacks,
    members_of,
    predict_frames,
    prediction_device,
    share_callbacks,
    window_runner,
)
from ...runtime import SETTINGS, Chain, Decoding, Extractor, Outputs, Windows
from .._feature_detector import FeatureDetector, ScoreWindows
from ._members import frame_scores
from ._parameters import TrainingParameters
from ._trainer import Trainer
from ._warm_start import same_input, shortened

BOUT_WEIGHT = 0.6  # for a class whose events all come in bouts


class NeuralDetector(TrainingParameters, FeatureDetector):
    """Base class. A neural detector adds `_plan` and `_train`."""

    # With metadata routing switched on, these arrive without a set_fit_request call.
    __metadata_request__fit = {"groups": True, "X_val": True, "y_val": True}  # noqa: RUF012
    _gives_probabilities = True
    _level_lags = (1, 2, 4)
    _settings = (*SETTINGS, "bout_weight")
    module_: nn.Module
    plan_: TrainingPlan
    windows_: Windows

    def _plan(self, corpus: Corpus) -> TrainingPlan:
        raise NotImplementedError

    def _train(self, corpus: Corpus, trainer: Trainer) -> Mapping[str, object]:
        """Build and train the networks, and return them by the name of their attribute."""
        raise NotImplementedError

    def _jobs(self) -> list[Job]:
        """Return the fitted networks with their tasks, the detection network first."""
        columns = list(range(len(self.layout_.streams)))
        return [Job(self.module_, Activity(len(self.classes_)), columns)]

    def _prediction_jobs(self) -> list[Job]:
        """Return `_jobs` in their quickest form. Training uses only the networks as they are."""
        return self._jobs()

    def _windows(self, block_frames: int) -> Windows:
        return Windows(block_frames, block_frames // 2, block_frames)

    @property
    def block_frames_(self) -> int:
        return self.windows_.shortest

    def fit(
        self,
        X: FeaturesLike,
        y: TargetsLike,
        groups: Iterable[object] | None = None,
        *,
        X_val: FeaturesLike | None = None,
        y_val: TargetsLike | None = None,
    ) -> Self:
        """Learn the classes in `y`.

        Parameters
        ----------
        X : object array of shape (n_recordings, n_streams), or a list of Features
            What a featurizer or a union of featurizers returns.
        y : sequence of Events
            For each recording, :class:`~sklearn_sed.Events` or anything that converts to it;
            None if nothing is known.
        groups : sequence, optional
            Recordings of one group stay on one side of `validation_fraction`.
        X_val, y_val : like `X` and `y`, optional
            Features and labels to validate on, in place of `validation_fraction`.

        Returns
        -------
        self
        """
        if (X_val is None) != (y_val is None):
            raise InputError("Give X_val and y_val together.")
        if self.validation_fraction is not None and X_val is None:
            fraction = check_number(
                self.validation_fraction, "validation_fraction", 0, 0.95, above=True
            )
            whole = self._corpus(X, y)
            held = hold_out(whole, fraction, groups, draw_seeds(self.random_state, 1)[0])
            (X, y), (X_val, y_val) = ((part.rows, part.targets) for part in whole.split(held))
            groups = None if groups is None else np.asarray(groups)[~held]
        check_callbacks(self.callbacks, validates=X_val is not None)
        corpus = self._corpus(X, y)
        if X_val is None or y_val is None:
            return self._fit(corpus, partial(self._learn, groups=groups))
        try:
            rows = check_streams(X_val)
        except InputError as error:
            raise InputError(
                f"X_val: {error} A Pipeline transforms X_val only with transform_input=['X_val']."
            ) from None
        validation = corpus.like(rows, y_val)
        if not validation.labelled_frames:
            raise InputError("Nothing is known about the validation recordings.")
        return self._fit(corpus, partial(self._learn, groups=groups, validation=validation), rows)

    def _learn(
        self,
        corpus: Corpus,
        groups: Iterable[object] | None = None,
        validation: Corpus | None = None,
    ) -> dict[str, object]:
        plan, earlier = self._starting_point(corpus)
        trainer = Trainer(
            plan,
            windows=self._windows(plan.block_frames),
            decoding=self._decoding(self._defaults(corpus)),
            localizes=self.localizes,
            groups=groups,
            validation=validation,
            device=self.device,
            memory=self.memory,
            callbacks=self.callbacks,
            verbose=self.verbose,
            earlier=earlier,
        )
        networks = self._train(corpus, trainer)
        fitted = {"plan_": trainer.plan, "history_": trainer.history, "windows_": trainer.windows}
        if (plan.sel_augment or plan.augment).low_pass:
            fitted["layout_"] = corpus.layout.with_bandwidth(corpus.needed_bandwidth)
        return {**networks, **fitted}

    def _goes_on(self, corpus: Corpus) -> bool:
        """Whether `warm_start` can train the fitted networks further on this corpus."""
        return (
            self.warm_start
            and hasattr(self, "plan_")
            and list(self.classes_) == corpus.classes
            and same_input(self.layout_.streams, self._used(corpus.layout.streams))
        )

    def _ancestors(self, corpus: Corpus) -> list[FeatureDetector]:
        return super()._ancestors(corpus) + ([self] if self._goes_on(corpus) else [])

    def _starting_point(self, corpus: Corpus) -> tuple[TrainingPlan, dict[str, list[nn.Module]]]:
        """Return the plan, and any networks that the training goes on from."""
        check_choice(self.warm_start, "warm_start", [True, False])
        if not self._goes_on(corpus):
            plan = self._plan(corpus)
            if self.warm_start and hasattr(self, "classes_"):
                why = (
                    "starts afresh, since the classes or the features differ from the earlier fit's"
                )
                plan = replace(plan, reasons={**plan.reasons, "warm_start": why})
            return plan, {}
        # The weights suit only the earlier recurrent step.
        pin = {"time_pool": self.plan_.time_pool} if vars(self).get("time_pool", 0) is None else {}
        plan = copy.copy(self).set_params(**pin)._plan(corpus)
        plan = replace(
            plan, reasons={**plan.reasons, **dict.fromkeys(pin, "as in the earlier fit")}
        )
        networks = [members_of(job.network) for job in self._jobs()]
        if self.plan_.pseudo_labels:  # the last network learned most, so it is the best teacher
            networks[0].reverse()
        earlier = dict(zip(("sed", "sel"), networks, strict=False))
        return shortened(plan, self.plan_), earlier

    def _default_decoding(self, timing: Timing) -> Decoding:
        weight = round(BOUT_WEIGHT * timing.in_bouts, 2)
        # The bout raises the scores of false events too, though by less.
        decoding = super()._default_decoding(timing)
        return decoding._replace(threshold=0.6 + weight / 20, edge_level=0.45, bout_weight=weight)

    def _outputs(self, readers: Iterable[FrameReader]) -> Iterator[Outputs]:
        jobs, device = self._prediction_jobs(), prediction_device(self.device)
        return predict_frames(jobs, readers, self.windows_, device)

    def traceable(self) -> JobsModule:
        """Return the torch module that scores standardized windows, if any, for export."""
        return JobsModule(self._prediction_jobs())

    def _runner(self) -> tuple[ScoreWindows, Windows, int]:
        jobs, device = self._prediction_jobs(), prediction_device(self.device)
        return window_runner(jobs, device), self.windows_, 0

    def stages(self, extractors: Sequence[Extractor]) -> Chain:
        """Return the steps from these featurizers to scores, for streams and export."""
        chain, network = super().stages(extractors), self._jobs()[0].network
        if not isinstance(network, CausalNetwork):
            return chain
        module = StepModule(network, self.layout_, prediction_device(self.device))
        windows = None if network.memory else chain.windows
        extractors = list(map(with_carried_downmix, chain.extractors))
        return chain._replace(
            extractors=extractors, run=module.run_rows, windows=windows, steps=module.steps
        )

    def _activity(self, readers: Iterable[FrameReader]) -> Iterator[np.ndarray]:
        return frame_scores(self._jobs()[0], readers, self.windows_, self.device)

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """Return the parameters; with `deep`, also nested ones such as ``augment__mix``."""
        params = super().get_params(deep)
        if deep and isinstance(self.augment, bool):
            params |= {f"augment__{k}": v for k, v in vars(as_augmentation(self.augment)).items()}
        return params

    def set_params(self, **params: object) -> Self:
        """Set parameters. One such as ``augment__mix`` also works while `augment` is a bool."""
        if any(name.startswith("augment__") for name in params):
            params["augment"] = clone(as_augmentation(params.get("augment", self.augment)))
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        """Clone, but share what callbacks report to, such as a writer or an Optuna trial."""
        stripped = copy.copy(self)
        stripped.callbacks = None
        cloned = super(NeuralDetector, stripped).__sklearn_clone__()
        cloned.callbacks = share_callbacks(self.callbacks)
        return cloned
