"""The tasks that run on a worker: in this process, a child process or a cluster."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from ..._audio import Audio, one_channel, open_audio, split_channels
from ..._core import Events, FrameScores, Label
from ..._utils import array_localizer, final_detector, spelling
from ...exceptions import InputError
from ...runtime import is_above
from ...survey import dead_spans, lies_within
from .._console import as_option
from .._loading import Runnable, load_runnable, with_array
from .._published import Published

Channel = int | Literal["each"] | None  # None leaves the channels to the model
ScoreKind = Literal["raw", "postprocessed"]
Answer = TypeVar("Answer")
Task = Callable[[Runnable], Answer]  # must be picklable, to reach a worker


class ModelFile(NamedTuple):
    """A model file, and the settings that change its predictions."""

    path: Path
    settings: tuple[str, ...]
    weights: tuple[str, ...]
    channel: Channel = None
    array: str | None = None
    published: Published | None = None
    score_kinds: tuple[ScoreKind, ...] = ()  # the frame scores to return beside the events

    def load(self, threads: int | None = None) -> Runnable:
        with spelling(as_option):
            model = load_runnable(
                self.path, [*self.settings], [*self.weights] or None, threads, self.published
            )
            return with_array(model, self.array)


class Result(NamedTuple):
    """The detections in one recording, and what the output needs to know of its audio."""

    events: Events
    duration: float
    sample_rate: int
    dead_seconds: float  # in which the microphone gave no signal
    channels: list[int] | None = None  # of each event, with --channel
    scores: tuple[FrameScores, ...] = ()  # one for each of the `score_kinds`, until written

    def above(self, min_scores: Mapping[Label, float]) -> Result:
        """Leave out the events that score below their class's minimum."""
        keep = [is_above(event, min_scores) for event in self.events]
        channels = self.channels and list(compress(self.channels, keep))
        return self._replace(events=Events(compress(self.events, keep)), channels=channels)


class _Prediction(NamedTuple):
    events: Events
    scores: tuple[FrameScores, ...]


_Predict = Callable[[Sequence[Path | Audio]], list[_Prediction]]


class BatchOutcome(NamedTuple):
    """For each recording of a batch, its result or why there is none."""

    results: list[Result | str]
    warnings: list[str]


def classes_of(model: Runnable) -> list[Label]:
    return list(final_detector(model).classes_)


def built_in_min_scores(model: Runnable) -> dict[Label, float]:
    """Return the thresholds that an ONNX file was exported with."""
    return dict(getattr(final_detector(model), "min_scores_", {}))


def localizes(model: Runnable) -> bool:
    return bool(array_localizer(model) or final_detector(model).localizes)


def detect(
    model: Runnable,
    paths: Sequence[Path],
    channel: Channel = None,
    score_kinds: Sequence[ScoreKind] = (),
) -> BatchOutcome:
    """Collect the warnings too, for the parent process to print."""
    predict = partial(_predict, model, score_kinds)
    with warnings.catch_warnings(record=True) as caught, spelling(as_option):
        if channel is None:
            results = _detect(predict, paths)
        else:
            results = [_detect_in_channels(predict, path, channel) for path in paths]
    return BatchOutcome(results, [str(warning.message) for warning in caught])


def _predict(
    model: Runnable, kinds: Sequence[ScoreKind], recordings: Sequence[Path | Audio]
) -> list[_Prediction]:
    if not kinds:
        return [_Prediction(events, ()) for events in model.predict(recordings)]
    detector, predictions = final_detector(model), []
    for scores in model.predict_proba(recordings):
        raw = FrameScores(scores.values, scores.frame_rate, scores.classes, scores.duration)
        tables = tuple(raw if kind == "raw" else detector.postprocess(raw) for kind in kinds)
        predictions.append(_Prediction((array_localizer(model) or detector).decode(scores), tables))
    return predictions


def _detect(predict: _Predict, paths: Sequence[Path]) -> list[Result | str]:
    results: dict[Path, Result | str] = {}
    headers = {}
    for path in paths:
        try:
            headers[path] = open_audio(path)
        except InputError as error:
            results[path] = str(error)
    predictions = _predict_each(predict, list(headers))
    for (path, audio), found in zip(headers.items(), predictions, strict=True):
        if isinstance(found, str):
            results[path] = found if path.name in found else f"{path}: {found}"
        else:
            results[path] = _result(found, audio)
    return [results[path] for path in paths]


def _detect_in_channels(
    predict: _Predict, path: Path, channel: int | Literal["each"]
) -> Result | str:
    try:
        audio = open_audio(path)
        tracks = split_channels(audio) if channel == "each" else [one_channel(audio, channel)]
        parts = list(map(_result, predict(tracks), tracks))
    except InputError as error:
        return str(error) if path.name in str(error) else f"{path}: {error}"
    found = [(e, t.channel) for part, t in zip(parts, tracks, strict=True) for e in part.events]
    found.sort(key=lambda pair: pair[0].onset)
    dead_seconds = min(part.dead_seconds for part in parts)
    events, channels = Events(event for event, _ in found), [index for _, index in found]
    return Result(
        events, audio.duration, audio.sample_rate, dead_seconds, channels, parts[0].scores
    )


def _result(prediction: _Prediction, audio: Audio) -> Result:
    """Drop what the model found in a flat line, which it may never have seen in training."""
    events, scores = prediction
    if dead := dead_spans(audio):
        events = Events(e for e in events if not any(lies_within(e, span) for span in dead))
    dead_seconds = sum(b - a for a, b in dead)
    return Result(events, audio.duration, audio.sample_rate, dead_seconds, scores=scores)


def _predict_each(predict: _Predict, paths: list[Path]) -> list[_Prediction | str]:
    """One broken file fails its whole batch, so then each is tried alone."""
    try:
        return list(predict(paths)) if paths else []
    except InputError as error:
        if len(paths) == 1:
            return [str(error)]
    return [found for path in paths for found in _predict_each(predict, [path])]
