"""One run of ``listen``."""

from __future__ import annotations

import math
import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..._utils import MAX_CHANNELS, array_localizer, check_number
from ...exceptions import InputError
from ...runtime import Stream, array_geometry, channels_of, stages_of
from .._console import note
from .._loading import load_with_thresholds, with_array
from .._published import find_published_to_run
from ._clips import ClipRecorder
from ._lines import Reporter
from ._sources import Microphone, in_pieces, is_piped, read_pipe, warn_if_dead

_PROMPT_INTERVAL = 0.1  # seconds; the longest default interval when starts are printed
_LONGEST_CONTEXT = 60  # seconds


class ListenOptions(NamedTuple):
    source: str | None
    device: str | None
    sample_rate: int | None
    channels: int | None
    dtype: str
    interval: float | None
    settings: list[str] | None
    weights: list[str] | None
    thresholds: Path | None = None
    array: str | None = None
    classes: str | None = None
    labels: Path | None = None
    starts: bool = False
    updates: float | None = None
    clips: Path | None = None
    context: float = 1.0


def run(path: Path, options: ListenOptions) -> None:
    if options.source not in (None, "-"):
        raise InputError(f"listen takes live audio, not {options.source}. For files, use detect.")
    if options.source and options.device:
        raise InputError("Give either '-', for standard input, or --device.")
    check_number(options.context, "--context", 0, _LONGEST_CONTEXT)
    if options.updates is not None:
        check_number(options.updates, "--updates", 0.01)
        options = options._replace(starts=True)
    piped = bool(options.source) or (
        options.device is None and is_piped(options.sample_rate is not None)
    )
    if piped and options.sample_rate is None:
        raise InputError(
            "Raw samples on standard input need --sample-rate. For the microphone, give "
            "--device default."
        )
    path, published = find_published_to_run(
        path, options.classes, options.labels, options.settings, options.weights
    )
    model, min_scores = load_with_thresholds(
        path, options.settings, options.weights, options.thresholds, published
    )
    model = with_array(model, options.array)
    localizer = array_localizer(model)
    needed = localizer and array_geometry(localizer.mic_positions).n_channels
    channels = options.channels or needed or channels_of(stages_of(model)) or 1
    check_number(channels, "--channels", 1, MAX_CHANNELS)
    chunks: Iterable[np.ndarray]
    if piped:
        chunks, name, rate = (
            read_pipe(channels, options.dtype),
            "standard input",
            options.sample_rate,
        )
    else:
        chunks = microphone = Microphone(options.device, options.sample_rate, channels)
        name, rate = microphone.name, microphone.sample_rate
    stream = Stream(model, rate or 0, interval=options.interval, min_scores=min_scores)
    if options.starts and options.interval is None and stream.interval > _PROMPT_INTERVAL:
        stream = Stream(model, rate or 0, interval=_PROMPT_INTERVAL, min_scores=min_scores)
    chunks = warn_if_dead(chunks, name, stream.sample_rate)
    if options.starts:
        chunks = in_pieces(chunks, math.ceil(max(stream.interval, 0.01) * stream.sample_rate))
    with ExitStack() as stack:
        clips = None
        if options.clips:
            folder, latency = options.clips.expanduser(), stream.latency
            clips = ClipRecorder(folder, stream.sample_rate, channels, options.context, latency)
            stack.callback(clips.close)
        when = "when it starts, and again " if options.starts else ""
        note(
            f"Listening to {name}: {channels} channel(s) at {rate} Hz. An event is printed {when}"
            f"within {stream.latency:.1f} s of its end."
        )
        began = None if piped else datetime.now().astimezone()
        try:
            _report(Reporter(stream, began, options.starts, options.updates, clips), chunks)
        except BrokenPipeError:  # the reader, such as head, closed the pipe
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _report(reporter: Reporter, chunks: Iterable[np.ndarray]) -> None:
    """Pass the audio on. However it stops, also end the events that are still going on."""
    with _StopSignals() as signals:
        try:
            with suppress(KeyboardInterrupt):
                for chunk in chunks:
                    with signals.deferred():
                        reporter.push(chunk)
        finally:
            reporter.close()


class _StopSignals:
    """Turns Ctrl-C, and a service manager's SIGTERM, into an interrupt between two chunks."""

    def __enter__(self) -> _StopSignals:
        self._is_busy = self._is_requested = False
        is_main = threading.current_thread() is threading.main_thread()
        numbers = [signal.SIGINT, signal.SIGTERM] if is_main else []
        self._old_handlers = {number: signal.signal(number, self._stop) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._old_handlers.items():
            signal.signal(number, handler)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        self._is_busy = True
        yield
        self._is_busy = False
        if self._is_requested:
            raise KeyboardInterrupt

    def _stop(self, *_: object) -> None:
        is_repeated, self._is_requested = self._is_requested, True
        if is_repeated or not self._is_busy:
            raise KeyboardInterrupt
