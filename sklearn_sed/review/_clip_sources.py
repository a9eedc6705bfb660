"""Reading the detections or verdicts to save as clips, and choosing among them."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias, Unpack

import numpy as np

from .._core import Event, EventsLike, Label, to_events
from .._utils import PathLike, check_choice, check_count, check_number, spelled
from ..exceptions import InputError
from ..io import NameIndex, ReadArguments, name_key, read_verdicts
from ._inputs import pair_detections
from ._queues import ranking
from ._verdicts import Verdict

ClipSource: TypeAlias = PathLike | Mapping[str, EventsLike] | Iterable[Verdict]
OUTCOMES = ("confirmed", "rejected", "skipped")
_ORDERS = ("best", "uncertain", "spread", "time")


class Clip(NamedTuple):
    """An event to save. `verdict` is the kind of its verdict, or None for a detection."""

    recording: str
    event: Event
    score: float | None
    verdict: str | None = None

    @property
    def outcome(self) -> str | None:
        return self.verdict if self.verdict in (None, "rejected", "skipped") else "confirmed"


def read_clips(
    source: ClipSource, names: list[str], **options: Unpack[ReadArguments]
) -> list[Clip]:
    """List the clips by recording and onset, with each recording spelled as in `names`."""
    clips = _read(source, names, **options)
    index, spelling = NameIndex(names), {name: name for name in names}
    for name in {clip.recording for clip in clips} - spelling.keys():
        if (position := index.find(name, "the detections")) is None:
            raise InputError(f"There is no recording {name!r}. Give the folder that holds it.")
        spelling[name] = names[position]
    clips = [clip._replace(recording=spelling[clip.recording]) for clip in clips]
    return sorted(clips, key=lambda clip: (clip.recording, clip.event.onset, clip.event.offset))


def select_clips(
    clips: list[Clip],
    labels: Sequence[Label] | Label | None,
    verdicts: Sequence[str] | str | None,
    min_score: float | None,
    limit: int | None,
    order: str,
) -> list[Clip]:
    """Apply the filters of `save_clips`, which describes them."""
    check_choice(order, spelled("order"), _ORDERS)
    if not clips:
        raise InputError("There are no detections or verdicts to save.")
    if labels is not None:
        clips = _of_classes(clips, [labels] if isinstance(labels, str | int) else labels)
    if verdicts is not None:
        outcomes = [verdicts] if isinstance(verdicts, str) else verdicts
        for outcome in outcomes:
            check_choice(outcome, "a verdict", OUTCOMES)
        if not any(clip.verdict for clip in clips):
            raise InputError("These are detections without verdicts. Give the file of verdicts.")
        clips = [clip for clip in clips if clip.outcome in outcomes]
    if min_score is not None:
        check_number(min_score, spelled("min_score"), -np.inf)
        if clips and all(clip.score is None for clip in clips):
            raise InputError(f"The detections have no scores. Leave {spelled('min_score')} out.")
        clips = [clip for clip in clips if clip.score is not None and clip.score >= min_score]
    if not clips:
        raise InputError("Nothing passes the filters, so there are no clips to save.")
    return clips if limit is None else _first_of_each_folder(clips, limit, order)


def _read(source: ClipSource, names: list[str], **options: Unpack[ReadArguments]) -> list[Clip]:
    if isinstance(source, str | os.PathLike):
        paired = pair_detections(Path(source).expanduser(), names, **options)
        judged = {a.path for a in paired.values() if a.table.has_verdicts}
        verdicts = [v for path in sorted(judged) for v in read_verdicts(path)]
        table = {name: a.events for name, a in paired.items() if a.path not in judged}
        return _read(table, names) + _read(verdicts, names)
    if isinstance(source, Mapping):
        named = {os.fspath(name): to_events(events, str(name)) for name, events in source.items()}
        return [Clip(name, e, e.score) for name, events in named.items() for e in events]
    return [_judged_clip(verdict) for verdict in source]


def _judged_clip(verdict: object) -> Clip:
    if not isinstance(verdict, Verdict):
        raise InputError(
            f"detections must be a path, {{filename: events}} or verdicts; got {verdict!r:.60}."
        )
    event = verdict.event or verdict.detected
    assert event is not None
    # The score of a relabelled detection is that of another class.
    detected = None if verdict.kind == "relabelled" else verdict.detected
    return Clip(verdict.filename, event, detected.score if detected else None, verdict.kind)


def _of_classes(clips: list[Clip], labels: Sequence[Label]) -> list[Clip]:
    keys = {clip.event.label: name_key(str(clip.event.label)) for clip in clips}
    wanted = {name_key(str(label)): label for label in labels}
    if absent := [label for key, label in wanted.items() if key not in keys.values()]:
        present = sorted(map(str, keys))
        raise InputError(f"There is no class {absent[0]!r}. The classes are {present!r:.300}.")
    return [clip for clip in clips if keys[clip.event.label] in wanted]


def _first_of_each_folder(clips: list[Clip], limit: int, order: str) -> list[Clip]:
    check_count(limit, spelled("limit"))
    folders = defaultdict(list)
    for position, clip in enumerate(clips):
        folders[clip.outcome, clip.event.label].append(position)
    kept = []
    for positions in folders.values():
        scores = np.array([clips[position].score for position in positions], dtype=float)
        kept += [positions[rank] for rank in ranking(scores, order)[:limit]]
    return [clips[position] for position in sorted(kept)]
