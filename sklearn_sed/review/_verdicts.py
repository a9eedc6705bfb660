"""Turning verdicts into labels for training."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from .._core import Events, EventsLike, sorted_labels, to_events
from ..io import KINDS, Detection, Verdict, merge_sources, to_labels

__all__ = ["KINDS", "Detection", "Verdict", "verdicts_to_events"]


def verdicts_to_events(
    verdicts: Iterable[Verdict], known: Mapping[str, EventsLike] | None = None
) -> dict[str, Events]:
    """Return the labels that verdicts give, as ``train`` would read them from their file.

    Parameters
    ----------
    verdicts : iterable of Verdict, such as a VerdictFile
    known : dict of Events or None by file name, optional
        Earlier labels, to which the verdicts are added. A call that both have is one event, with
        its earlier edges. A verdict on one of them, as an event without a score, removes or
        changes it.

    Returns
    -------
    dict of Events
        By file name: those of `known` in their order, then the others. Outside the verdicts and
        the earlier labels, nothing is known.
    """
    by_name: dict[str, dict[object, Verdict]] = defaultdict(dict)
    for verdict in verdicts:
        by_name[verdict.filename][verdict.subject] = verdict
    judged = {}
    for name, standing in by_name.items():
        labels = to_labels(list(standing.values()))
        events = [event for event, _ in labels if event]
        judged[name] = Events(events, reviewed=[span for _, spans in labels for span in spans])
    table = {name: to_events(events, name) for name, events in (known or {}).items()}
    classes = sorted_labels(c for e in [*table.values(), *judged.values()] for c in e.labels)
    for name, added in judged.items():
        review = added, list(by_name[name].values())
        table[name] = merge_sources([table[name]] if name in table else [], classes, [review])
    return table
