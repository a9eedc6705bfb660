"""What the page and the server tell each other."""

from __future__ import annotations

from itertools import islice
from typing import Any

from .._core import Event
from .._utils import check_choice
from ..exceptions import InputError
from ._session import Session
from ._verdicts import Verdict

_SHOWN_FIELDS = ("onset", "offset", "low_frequency", "high_frequency", "label")
_RECENT = 30
_MAX_BOXES = 300


def overview(session: Session) -> dict[str, Any]:
    recent = [
        _verdict(verdict) | {"index": session.position(verdict), "filename": verdict.filename}
        for verdict in islice(reversed(session.store), _RECENT)
    ]
    return {
        "fingerprint": session.fingerprint,
        "output": session.store.path.name,
        "progress": session.progress(),
        "labels": list(dict.fromkeys([*session.classes, *session.store.labels])),
        "recent": recent,
    }


def describe(session: Session, index: int) -> dict[str, Any]:
    filename, event = session.items[index]
    verdict = session.verdict_of.get(index)
    return {
        "index": index,
        "filename": filename,
        "score": event.score,
        "box": _box(event),
        "verdict": verdict and _verdict(verdict),
    }


def boxes(session: Session, filename: str, start: float, stop: float) -> list[dict[str, Any]]:
    """List the open detections and the verdicts in a stretch of a recording."""
    found = [
        {"index": index, "kind": "open", "box": _box(session.items[index].event)}
        for index in session.within(filename, start, stop)[:_MAX_BOXES]
        if index not in session.verdict_of
    ]
    for verdict in session.store.about(filename):
        shown = _verdict(verdict)
        if shown["box"]["onset"] <= stop and shown["box"]["offset"] >= start:
            found.append(shown | {"index": session.position(verdict)})
    return found


def to_verdict(session: Session, index: int, message: dict[str, Any], duration: float) -> Verdict:
    """Read an answer to one detection, or a missed call in its recording."""
    detection, action = session.items[index], message.get("action")
    check_choice(action, "action", ["accept", "reject", "skip", "add"])
    if action in ("reject", "skip"):
        return (Verdict.reject if action == "reject" else Verdict.skip)(detection)
    changes = message.get("changes") or {}
    if not isinstance(changes, dict) or not set(changes) <= set(_SHOWN_FIELDS):
        raise InputError(f"Only {', '.join(_SHOWN_FIELDS)} can be changed.")
    if isinstance(changes.get("label"), str):
        changes["label"] = changes["label"].strip()
    if action == "add":
        verdict = Verdict.missed(detection.filename, changes)
    else:
        verdict = Verdict.accept(detection, **changes)
    event, end = verdict.event, max(duration, detection.event.offset) + 1e-6
    if event and {"onset", "offset"} & set(changes) and not event.onset < event.offset <= end:
        raise InputError(f"A call needs some length, and must end by {duration:g} s.")
    return verdict


def _verdict(verdict: Verdict) -> dict[str, Any]:
    event: Any = verdict.event or verdict.detected
    return {"id": verdict.id, "kind": verdict.kind, "box": _box(event)}


def _box(event: Event) -> dict[str, Any]:
    return {name: getattr(event, name) for name in _SHOWN_FIELDS} | {"label": str(event.label)}
