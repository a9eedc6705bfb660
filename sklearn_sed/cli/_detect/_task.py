"""The tasks that run on a worker: in this process, a child process or a cluster."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from ..._audio import Audio, one_channel, open_audio, split_channels
from ..._core import Events, Label
from ..._utils import array_localizer, final_detector, spelling
from ...exceptions import InputError
from ...runtime import is_above
from ...survey import dead_spans, lies_within
from .._console import as_option
from .._loading import Runnable, load_runnable, with_array
from .._published import Published

Channel = int | Literal["each"] | None  # None leaves the channels to the model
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

    def above(self, min_scores: Mapping[Label, float]) -> Result:
        """Leave out the events that score below their class's minimum."""
        keep = [is_above(event, min_scores) for event in self.events]
        channels = self.channels and list(compress(self.channels, keep))
        return self._replace(events=Events(compress(self.events, keep)), channels=channels)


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


def detect(model: Runnable, paths: Sequence[Path], channel: Channel = None) -> BatchOutcome:
    """Collect the warnings too, for the parent process to print."""
    with warnings.catch_warnings(record=True) as caught, spelling(as_option):
        if channel is None:
            results = _detect(model, paths)
        else:
            results = [_detect_in_channels(model, path, channel) for path in paths]
    return BatchOutcome(results, [str(warning.message) for warning in caught])


def _detect(model: Runnable, paths: Sequence[Path]) -> list[Result | str]:
    results: dict[Path, Result | str] = {}
    headers = {}
    for path in paths:
        try:
            headers[path] = open_audio(path)
        except InputError as error:
            results[path] = str(error)
    for (path, audio), found in zip(headers.items(), _predict(model, list(headers)), strict=True):
        if isinstance(found, str):
            results[path] = found if path.name in found else f"{path}: {found}"
        else:
            results[path] = _result(found, audio)
    return [results[path] for path in paths]


def _detect_in_channels(
    model: Runnable, path: Path, channel: int | Literal["each"]
) -> Result | str:
    try:
        audio = open_audio(path)
        tracks = split_channels(audio) if channel == "each" else [one_channel(audio, channel)]
        parts = list(map(_result, model.predict(tracks), tracks))
    except InputError as error:
        return str(error) if path.name in str(error) else f"{path}: {error}"
    found = [(e, t.channel) for part, t in zip(parts, tracks, strict=True) for e in part.events]
    found.sort(key=lambda pair: pair[0].onset)
    dead_seconds = min(part.dead_seconds for part in parts)
    events, channels = Events(event for event, _ in found), [index for _, index in found]
    return Result(events, audio.duration, audio.sample_rate, dead_seconds, channels)


def _result(events: Events, audio: Audio) -> Result:
    """Drop what the model found in a flat line, which it may never have seen in training."""
    if dead := dead_spans(audio):
        events = Events(e for e in events if not any(lies_within(e, span) for span in dead))
    return Result(events, audio.duration, audio.sample_rate, sum(b - a for a, b in dead))


def _predict(model: Runnable, paths: list[Path]) -> list[Events | str]:
    """One broken file fails its whole batch, so then each is tried alone."""
    try:
        return list(model.predict(paths)) if paths else []
    except InputError as error:
        if len(paths) == 1:
            return [str(error)]
    return [found for path in paths for found in _predict(model, [path])]
