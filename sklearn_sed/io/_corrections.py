"""Mending labels by the verdicts that were given on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._core import Event, Events, Label
from ._repeats import KnownCalls
from ._spelling import name_key
from ._verdicts import Verdict


def corrected(labels: Events, verdicts: Sequence[Verdict], classes: Sequence[Label]) -> Events:
    """Remove the rejected labels, and move or rename the others, which keep their direction."""
    if not (unused := [verdict for verdict in verdicts if verdict.is_correction]):
        return labels
    spelling = {name_key(label): label for label in classes}
    mended = [_mended(event, unused, spelling) for event in labels]
    pairs = [(old, new) for old, new in zip(labels, mended, strict=True) if new]
    # A label may have been renamed to a class that already has that call.
    calls = KnownCalls(new for old, new in pairs if new.label == old.label)
    return labels.with_events(
        new for old, new in pairs if new.label == old.label or calls.find(new) is None
    )


def _mended(event: Event, unused: list[Verdict], spelling: dict[str, Label]) -> Event | None:
    """Apply each verdict once. A later review may have corrected the correction."""
    while verdict := next((verdict for verdict in unused if verdict.corrects(event)), None):
        unused.remove(verdict)
        if (new := verdict.event) is None:
            return None
        event = replace(
            event,
            onset=new.onset,
            offset=new.offset,
            label=spelling.get(name_key(new.label), new.label),
            low_frequency=new.low_frequency,
            high_frequency=new.high_frequency,
        )
    return event
