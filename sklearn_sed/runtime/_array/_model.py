"""A fitted detector together with the array that gives its events directions."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Protocol, overload

import numpy as np
from numpy.typing import ArrayLike

from ..._audio import Audio, check_amplitude, one_channel, open_recordings, read_excerpts
from ..._core import Events, Features, FrameScores, Recording, TargetsLike, as_list, check_targets
from ..._utils import PathLike, final_detector, object_array
from ...exceptions import InputError
from .._models import stages_of
from .._stages import channels_of
from ._evidence import ArrayAudio
from ._geometry import array_geometry
from ._locating import Overlaps, locate_event, overlaps_of_events, overlaps_of_scores

Recordings = Iterable[PathLike | Recording | Audio]


class ScoresAudio(Protocol):
    """A model that takes recordings."""

    def predict_proba(self, X: Recordings) -> np.ndarray: ...


@dataclass(frozen=True, eq=False, repr=False)
class LocatedScores(FrameScores):
    """Frame scores that name their recording, so that decoding can find directions in it."""

    audio: Audio | None = None


class LocatedModel:
    """What :class:`~sklearn_sed.ArrayLocalizer` does once fitted, without scikit-learn."""

    def __init__(self, estimator: ScoresAudio, mic_positions: ArrayLike | str) -> None:
        self.estimator = estimator
        self.mic_positions = mic_positions

    @property
    def detection_model(self) -> ScoresAudio:
        """The model that finds the events."""
        return getattr(self, "estimator_", self.estimator)

    @property
    def classes_(self) -> np.ndarray:
        return final_detector(self.detection_model).classes_

    @property
    def localizes(self) -> bool:
        """Whether its events have directions, which they do."""
        return True

    def predict(self, X: Recordings) -> np.ndarray:
        """Detect events, and give each a direction or a trajectory.

        Parameters
        ----------
        X : sequence of paths or Recording
            With a channel for each microphone.

        Returns
        -------
        object array of shape (n_recordings,)
            One :class:`~sklearn_sed.Events` a recording, in order of onset.
        """
        return self.decode(self.predict_proba(X))

    def predict_proba(self, X: Recordings) -> np.ndarray:
        """Return the detector's :class:`~sklearn_sed.FrameScores` for each recording."""
        model, items = self._checked_model(), as_list(X, "X")
        recordings = self._open(items)
        with suppress(InputError):  # a pipeline with foreign steps doesn't say what it needs
            if channels_of(stages_of(model)) == 1:
                items = [one_channel(audio, 0) for audio in recordings]
        names = [field.name for field in fields(FrameScores)]
        return object_array(
            [
                LocatedScores(**{name: getattr(scores, name) for name in names}, audio=audio)
                for scores, audio in zip(model.predict_proba(items), recordings, strict=True)
            ]
        )

    @overload
    def decode(self, scores: FrameScores) -> Events: ...
    @overload
    def decode(self, scores: Iterable[FrameScores]) -> np.ndarray: ...
    def decode(self, scores: FrameScores | Iterable[FrameScores]) -> Events | np.ndarray:
        """Turn what :meth:`predict_proba` returned into located events. It reads the audio."""
        if not isinstance(scores, FrameScores):
            return object_array([self._decode(item) for item in as_list(scores, "scores")])
        return self._decode(scores)

    def locate(self, X: Recordings, y: TargetsLike) -> np.ndarray:
        """Give directions to events that are known, such as annotations. No detector is used.

        Parameters
        ----------
        X : sequence of paths or Recording
        y : sequence of Events

        Returns
        -------
        object array of shape (n_recordings,)
            The same events in the same order, with directions.
        """
        recordings = self._open(as_list(X, "X"))
        durations, names = [a.duration for a in recordings], [a.name for a in recordings]
        pairs = zip(recordings, check_targets(y, durations, names), strict=True)
        return object_array([self._locate(a, each, overlaps_of_events(each)) for a, each in pairs])

    def _checked_model(self) -> ScoresAudio:
        check_finds_no_directions(self.detection_model)
        return self.detection_model

    def _open(
        self, items: list[PathLike | Recording | Audio], *, mono: bool = False
    ) -> list[Audio]:
        """Read the headers and check the channels. With `mono`, a single one is accepted too."""
        geometry = array_geometry(self.mic_positions)
        if any(map(_is_features, items)):
            raise InputError(
                "ArrayLocalizer takes audio, not features. Put the whole pipeline inside it: "
                "ArrayLocalizer(make_pipeline(featurizer, detector), mic_positions)."
            )
        recordings = open_recordings(items)
        for audio in recordings:
            if audio.n_channels > 1 or not mono:
                geometry.check_channels(audio.name, audio.n_channels)
        return recordings

    def _decode(self, scores: FrameScores) -> Events:
        if not isinstance(scores, LocatedScores) or scores.audio is None:
            raise InputError(
                "Directions need the audio, so decode takes the scores from this model's "
                "predict_proba. For other events, use locate(X, y)."
            )
        detector = final_detector(self.detection_model)
        overlaps = overlaps_of_scores(
            scores.values, scores.frame_rate, scores.classes, detector.decoding_
        )
        return self._locate(scores.audio, detector.decode(scores), overlaps)

    def _locate(self, audio: Audio, events: Events, overlaps: Overlaps) -> Events:
        def read(start: int, stop: int) -> np.ndarray:
            samples = read_excerpts(audio, np.array([start]), stop - start)[0]
            check_amplitude(samples, audio.name, start / audio.sample_rate, audio.sample_rate)
            return samples

        geometry = array_geometry(self.mic_positions)
        source = ArrayAudio(audio.name, audio.sample_rate, audio.n_samples, read)
        return events.with_events(locate_event(geometry, source, e, overlaps) for e in events)


def _is_features(item: object) -> bool:
    first = item.flat[0] if isinstance(item, np.ndarray) and item.size else item
    return isinstance(first, Features)


def check_finds_no_directions(model: object) -> None:
    """Refuse what isn't a detector, or is one that localizes."""
    detector = final_detector(model)
    if not hasattr(detector, "decode"):
        raise InputError(
            f"estimator must be a detector or a Pipeline ending in one, got {model!r:.80}."
        )
    if detector.localizes:
        raise InputError(
            "This model has learned directions for its own array, so it takes no other. An "
            "array's positions are for a model that only detects."
        )
