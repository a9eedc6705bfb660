"""Joining a survey's detections with verdicts, for the true share of each count."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from .._core import Event
from .._utils import TIME_ROUNDING, PathLike
from ..exceptions import InputError
from ..io import NameIndex, Verdict, name_key, read_verdicts
from ._recordings import Survey

if TYPE_CHECKING:
    import pandas as pd

Verdicts: TypeAlias = PathLike | Iterable[Verdict]


def judged_detections(survey: Survey, verdicts: Verdicts) -> pd.DataFrame:
    """Return the survey's detections, in its order, and then the other judged ones.

    The columns are those that `true_shares` needs, and ``site``, which the others lack.
    """
    import pandas as pd

    listed = read_verdicts(verdicts) if isinstance(verdicts, str | os.PathLike) else verdicts
    index = NameIndex(list(survey.recordings))
    unmatched: dict[str, list[tuple[Event, bool]]] = defaultdict(list)
    for verdict in listed:
        if verdict.detected and not verdict.is_skip:
            same = index.candidates(verdict.filename)
            name = index.names[same[0]] if len(same) == 1 else verdict.filename
            unmatched[name].append((verdict.detected, verdict.kind in ("accepted", "adjusted")))
    if not unmatched:
        raise InputError("The verdicts neither accept nor reject any detection.")

    rows: list[tuple[object, ...]] = []
    for name, recording in survey.recordings.items():
        events = list(recording.events or ())
        outcomes, unmatched[name] = _match(events, unmatched[name])
        for event, outcome in zip(events, outcomes, strict=True):
            rows.append((name, event.onset, event.label, event.score, outcome, recording.site))
    labels = {name_key(str(label)): label for label in {row[2] for row in rows}}
    for name, judged in unmatched.items():
        for event, is_right in judged:
            if (key := name_key(str(event.label))) in labels and event.score is not None:
                rows.append((name, event.onset, labels[key], event.score, is_right, None))
    columns = ["filename", "onset", "label", "score", "is_right", "site"]
    return pd.DataFrame(rows, columns=columns).astype({"score": float, "is_right": float})


def with_true_shares(
    summary: pd.DataFrame, judged: pd.DataFrame, counted_in: dict[str, np.ndarray]
) -> pd.DataFrame:
    """Add the columns. `counted_in` has, by site, the summary's row for each detection."""
    from ..metrics import true_shares  # detect imports this package, and needs no scipy

    row = np.full(len(judged), np.nan)
    for site, positions in judged.groupby("site").indices.items():
        row[positions] = counted_in[site]
    shares = true_shares(judged.assign(row=row), ["row"]).astype({"row": int})
    return summary.join(shares.set_index("row").drop(columns="label"))


def _match(
    events: list[Event], judged: list[tuple[Event, bool]]
) -> tuple[list[bool | None], list[tuple[Event, bool]]]:
    """Return each event's verdict, and the verdicts that are about none of them."""
    outcomes: list[bool | None] = [None] * len(events)
    times = np.array([(e.onset, e.offset) for e in events if judged]).reshape(-1, 2)
    others = []
    for detected, is_right in judged:
        shift = np.abs(times - (detected.onset, detected.offset)).max(axis=1)
        key = name_key(str(detected.label))
        same = [
            i
            for i in np.flatnonzero(shift <= TIME_ROUNDING)
            if name_key(str(events[i].label)) == key
        ]
        for position in same:
            outcomes[position] = is_right
        if not same:
            others.append((detected, is_right))
    return outcomes, others
