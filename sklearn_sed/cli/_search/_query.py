"""What to search for: a clip, marked spans, and the verdicts on earlier matches."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..._audio import open_audio, read_excerpts
from ..._core import Event, Events, Label
from ...datasets import load_folder
from ...exceptions import InputError
from ...io import respell, to_seconds

_CHECKED_SAMPLES = 2**22


class Query(NamedTuple):
    example: Path
    start: str | None
    end: str | None
    annotations: Path | None
    label: str | None
    verdicts: Path | None


def read_examples(query: Query) -> dict[Path, Events]:
    """Return the marked examples, by the resolved path of their recording."""
    if query.annotations is None:
        return {query.example.resolve(): Events([_span(query)], reviewed=[])}
    if query.start is not None or query.end is not None:
        raise InputError("Mark the example either with --start and --end, or with --annotations.")
    examples = _read(query.example, query.annotations, query.label)
    if not any(events.labels for events in examples.values()):
        raise InputError(f"{query.annotations} marks no example.")
    return examples


def read_judged(path: Path, recordings: Path, classes: list[Label]) -> dict[Path, Events]:
    """Return what a file of verdicts says about these classes."""
    judged, found = {}, _read(recordings, path, None)
    for recording, events in zip(found, respell([*found.values()], classes), strict=True):
        accepted = [event for event in events if event.label in classes]
        spans = [span for span in events.reviewed or () if len(span) == 3 and span[2] in classes]
        if accepted or spans:
            judged[recording] = Events(accepted, reviewed=spans)
    if not judged:
        names = ", ".join(map(str, classes))
        raise InputError(f"{path} has no verdict on {names}. Give the --label that it has.")
    return judged


def _read(audio: Path, annotations: Path, label: str | None) -> dict[Path, Events]:
    data = load_folder(audio, annotations, only_marked=True, unlabelled="skip", default_label=label)
    return {Path(p).resolve(): events for p, events in zip(data.data, data.target, strict=True)}


def _span(query: Query) -> Event:
    if query.example.is_dir():
        raise InputError(
            f"{query.example} is a folder. The example comes first, then the recordings. For a "
            "folder of marked examples, add --annotations."
        )
    audio = open_audio(query.example)
    start = 0.0 if query.start is None else to_seconds(query.start, "--start")
    end = audio.duration if query.end is None else to_seconds(query.end, "--end")
    if not 0 <= start < min(end, audio.duration) or end > audio.duration + 1:
        raise InputError(
            f"--start and --end must mark a span within the {audio.duration:g} s of "
            f"{query.example}, but run from {start:g} to {end:g} s."
        )
    end = min(end, audio.duration)
    length = max(2, int((end - start) * audio.sample_rate))
    if length <= _CHECKED_SAMPLES:  # an embedding's window may hear more than the span
        samples = read_excerpts(audio, np.array([int(start * audio.sample_rate)]), length)
        if not np.ptp(samples, axis=-1).any():
            raise InputError(
                f"{query.example} is silent from {start:g} to {end:g} s, so nothing can resemble "
                "it. Check the file and the times."
            )
    return Event(start, end, query.label or query.example.stem)
