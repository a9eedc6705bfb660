"""What the neural detectors share: validation, sizing crops and steps, and prediction."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from .._core import check_streams
from .._corpus import Corpus, FrameReader, Timing, hold_out
from .._utils import check_count, check_number, draw_seeds
from ..exceptions import InputError
from ..nn import (
    Activity,
    Job,
    JobsModule,
    check_callbacks,
    predict_frames,
    prediction_device,
    window_runner,
)
from ..runtime import Decoding, Outputs, Windows
from ._feature_detector import FeatureDetector
from ._trainings import Trainings

LONGEST_BAG = 512  # frames in a crop of a tagged recording


class NeuralDetector(FeatureDetector):
    """Base class. A neural detector adds `_networks`."""

    # With metadata routing switched on, these arrive without a set_fit_request call.
    __metadata_request__fit = {"groups": True, "X_val": True, "y_val": True}  # noqa: RUF012
    _gives_probabilities = True
    _crops_for_ten_minutes = 18_000
    time_pool: int | None
    block_frames: int | None
    transfer_from: Any
    transfer_modules: Any
    device: Any
    validation_fraction: float | None
    callbacks: Any
    random_state: Any
    module_: Any
    windows_: Windows

    def _networks(self, corpus: Corpus, trainings: Trainings) -> dict[str, Any]:
        """Build and train the networks, and return them by the name of their attribute."""
        raise NotImplementedError

    def _jobs(self) -> list[Job]:
        """The fitted networks, the one that detects first."""
        columns = list(range(len(self.layout_.streams)))
        return [Job(self.module_, Activity(len(self.classes_)), columns)]

    def _windows(self, block: int) -> Windows:
        return Windows(block, block // 2, block)

    @property
    def block_frames_(self) -> int:
        return self.windows_.shortest

    def fit(
        self, X: Any, y: Any, groups: Any = None, *, X_val: Any = None, y_val: Any = None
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
        if X_val is None:
            return self._fit(corpus, groups=groups)
        try:
            rows = check_streams(X_val)
        except InputError as error:
            raise InputError(
                f"X_val: {error} A Pipeline transforms X_val only with transform_input=['X_val']."
            ) from None
        validation = corpus.like(rows, y_val)
        if not len(validation.useful_ranges):
            raise InputError("Nothing is known about the validation recordings.")
        return self._fit(corpus, rows, groups=groups, validation=validation)

    def _learn(self, corpus: Corpus, **options: Any) -> dict[str, Any]:
        pool = self._time_pool(corpus)
        block = self._block_frames(corpus, pool)
        trainings = Trainings(
            self, pool, block, self._windows(block), self._crops_for_ten_minutes, **options
        )
        networks = self._networks(corpus, trainings)
        return {**networks, "history_": trainings.history, "windows_": trainings.windows}

    def _default_decoding(self, timing: Timing) -> Decoding:
        # A network blurs in time, so a brief event's score peaks lower.
        threshold = float(np.interp(timing.typical, [0.25, 1.0], [0.325, 0.5]))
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

    def _block_frames(self, corpus: Corpus, time_pool: int) -> int:
        if self.block_frames is not None:
            return check_count(self.block_frames, "block_frames", 2)
        # A tag is true of a crop only if that holds the whole recording.
        tagged = corpus.lengths[[known.tags.any() for known in corpus.supervision]]
        bag = min(LONGEST_BAG, np.quantile(tagged, 0.9)) if len(tagged) else 0
        frames = min(max(64 * time_pool, 128, bag), corpus.lengths.max())
        return time_pool * max(math.ceil(frames / time_pool), 2)

    def _outputs(self, readings: Iterable[FrameReader]) -> Iterator[Outputs]:
        return predict_frames(self._jobs(), readings, self.windows_, prediction_device(self.device))

    def traceable(self) -> JobsModule:
        """Return the torch module that scores standardized windows, if any, for export."""
        return JobsModule(self._jobs())

    def _runner(self) -> tuple[Any, Windows, int]:
        return window_runner(self._jobs(), prediction_device(self.device)), self.windows_, 0

    def _activity(self, readings: Iterable[FrameReader]) -> Iterator[np.ndarray]:
        device = prediction_device(self.device)
        return (
            own["values"]
            for own in predict_frames(self._jobs()[:1], readings, self.windows_, device)
        )
