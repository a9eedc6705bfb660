"""The JSON messages between the page and the server."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import TypedDict

from .._core import Event
from .._utils import check_choice
from ..exceptions import InputError
from ._errors import describe
from ._session import Progress, Session
from ._verdicts import Detection, Verdict

_EDGES = ("onset", "offset", "low_frequency", "high_frequency")
_ACTIONS = {"rejected": "reject", "skipped": "skip", "added": "add"}
_RECENT = 30
_MAX_BOXES = 300

Box = dict[str, float | str | None]  # the four edges and the label


class VerdictMessage(TypedDict):
    id: str
    kind: str
    box: Box


class Item(TypedDict):
    """What the page shows: a detection, or a verdict without one, such as a missed call."""

    index: int | None
    filename: str
    score: float | None
    box: Box  # as detected
    verdict: VerdictMessage | None
    is_label: bool
    note: str  # in a table of errors, what is wrong


class Overview(TypedDict):
    fingerprint: str
    output: str
    train_command: str
    has_errors: bool
    progress: list[Progress]
    labels: list[str]
    recent: list[Item]


def overview(session: Session) -> Overview:
    return {
        "fingerprint": session.fingerprint,
        "output": session.store.path.name,
        "train_command": session.train_command,
        "has_errors": bool(session.errors),
        "progress": session.progress(),
        "labels": list(dict.fromkeys([*session.classes, *session.store.labels])),
        "recent": [verdict_item(session, v) for v in islice(reversed(session.store), _RECENT)],
    }


def detection_item(session: Session, index: int) -> Item:
    return _item(session, index, session.items[index], session.verdict_of.get(index))


def verdict_item(session: Session, verdict: Verdict) -> Item:
    index = session.position(verdict)
    subject = subject_of(verdict) if index is None else session.items[index]
    return _item(session, index, subject, verdict)


def subject_of(verdict: Verdict) -> Detection:
    """Return the detection that was judged, or the call that was added."""
    event = verdict.detected or verdict.event
    assert event is not None
    return Detection(verdict.filename, event)


def items_within(session: Session, filename: str, start: float, stop: float) -> list[Item]:
    """List the unjudged detections and the verdicts in a time range of a recording."""
    found = [
        detection_item(session, index)
        for index in session.within(filename, start, stop)[:_MAX_BOXES]
        if index not in session.verdict_of
    ]
    for verdict in session.store.about(filename):
        event = verdict.event or subject_of(verdict).event
        if event.onset <= stop and event.offset >= start:
            found.append(verdict_item(session, verdict))
    return found


def to_verdict(
    answer: Mapping[str, object], filename: str, detected: Event | None, duration: float
) -> Verdict:
    """Read an answer to a detected event or, if there is none, a missed call."""
    action, changes = answer.get("action"), answer.get("changes") or {}
    check_choice(action, "action", ["accept", "reject", "skip"] if detected else ["add"])
    if not isinstance(changes, dict) or not set(changes) <= {*_EDGES, "label"}:
        raise InputError(f"Only {', '.join(_EDGES)} and label can be changed.")
    if isinstance(changes.get("label"), str):
        changes["label"] = changes["label"].strip()
    if detected is None:
        verdict = Verdict.missed(filename, changes)
    elif action == "accept":
        verdict = Verdict.accept(Detection(filename, detected), **changes)
    else:
        verdict = Verdict(filename, detected, None, is_skip=action == "skip")
    if verdict.event:
        _check_edges(verdict.event, set(changes), max(duration, detected.offset if detected else 0))
    # The page chooses the id, so that an answer which it sends twice is saved once.
    verdict_id = answer.get("id", verdict.id)
    if not isinstance(verdict_id, str) or not re.fullmatch(r"\w{1,40}", verdict_id):
        raise InputError(f"A verdict's id is a short word, got {verdict_id!r:.60}.")
    return replace(verdict, id=verdict_id)


def to_answer(session: Session, verdict: Verdict, replaces: Verdict | None) -> dict[str, object]:
    """Return the answer that would give this verdict again, for redo."""
    item = verdict_item(session, verdict)
    changes = _box(verdict.event) if verdict.event else {}
    if verdict.detected:
        changes = {name: value for name, value in changes.items() if value != item["box"][name]}
    return {
        "id": verdict.id,
        "index": item["index"],
        "filename": verdict.filename,
        "replaces": replaces and replaces.id,
        "action": _ACTIONS.get(verdict.kind, "accept"),
        "changes": changes,
    }


def _check_edges(event: Event, changed: set[str], end: float) -> None:
    if changed & {"onset", "offset"} and not event.onset < event.offset <= end + 1e-6:
        raise InputError(f"A call needs some length, and must end by {end:g} s.")
    is_flat = event.high_frequency == (event.low_frequency or 0)
    if changed & {"low_frequency", "high_frequency"} and is_flat:
        raise InputError("A call's highest frequency must be above its lowest.")


def _item(
    session: Session, index: int | None, detection: Detection, verdict: Verdict | None
) -> Item:
    filename, event = detection
    message: VerdictMessage | None = None
    if verdict:
        message = {"id": verdict.id, "kind": verdict.kind, "box": _box(verdict.event or event)}
    error = session.errors[index] if session.errors and index is not None else None
    return {
        "index": index,
        "filename": filename,
        "score": event.score,
        "box": _box(event),
        "verdict": message,
        "is_label": bool(error and error.is_label),
        "note": describe(error) if error else "",
    }


def _box(event: Event) -> Box:
    return {name: getattr(event, name) for name in _EDGES} | {"label": str(event.label)}
