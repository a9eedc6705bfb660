"""Error analysis: a confusion matrix of events, and a table of the errors."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from .._core import FrameScores, Label
from .._utils import check_choice, object_array
from ..exceptions import InputError
from ._outcomes import Side, by_recording, outcomes
from ._pairs import EventArrays, Pairs, align, pair_up, ratio
from ._types import EventLists, ScoreLists

if TYPE_CHECKING:
    import pandas as pd

MISSED, FALSE = "(missed)", "(false)"


def event_confusion_matrix(
    y_true: EventLists,
    y_pred: EventLists,
    *,
    labels: Iterable[Label] | None = None,
    collar: float = 0.2,
    offset_ratio: float = 0.5,
    normalize: str | None = None,
) -> pd.DataFrame:
    """Count the events of each class by the class that they were detected as.

    The diagonal holds the hits of :func:`event_f1_score`. A class's row sums to its reference
    events, and its column to its detections. A detection with the right class and poor edges
    is no hit, so it counts as false, and its event as missed.

    Parameters
    ----------
    y_true, y_pred, labels, collar, offset_ratio
        As in :func:`event_f1_score`.
    normalize : {"true", "pred", "all"}, optional
        Divide by the sum of each row, of each column, or of the whole.

    Returns
    -------
    DataFrame
        A row for each true class and then ``"(false)"``; a column for each predicted class and
        then ``"(missed)"``.
    """
    import pandas as pd

    check_choice(normalize, "normalize", [None, "true", "pred", "all"])
    pairs = pair_up(y_true, y_pred, labels)
    truth, guess = outcomes(pairs, collar, offset_ratio)
    n_classes = len(pairs.classes)
    true_class, found_class = (side.spans.cell % max(1, n_classes) for side in (truth, guess))
    found_as = np.where(
        truth.is_hit, true_class, np.r_[found_class, n_classes][truth.confused_with]
    )
    counts = np.zeros((n_classes + 1, n_classes + 1), np.int64)
    np.add.at(counts, (true_class, found_as), 1)
    np.add.at(counts[-1], found_class[~guess.is_hit & (guess.confused_with < 0)], 1)
    if normalize:
        axis = {"true": 1, "pred": 0, "all": None}[normalize]
        counts = ratio(counts, counts.sum(axis, keepdims=True))
    return pd.DataFrame(
        counts,
        pd.Index([*pairs.classes, FALSE], name="true"),
        pd.Index([*pairs.classes, MISSED], name="predicted"),
    )


def error_table(
    y_true: EventLists,
    y_pred: EventLists,
    *,
    labels: Iterable[Label] | None = None,
    collar: float = 0.2,
    offset_ratio: float = 0.5,
    scores: ScoreLists | None = None,
) -> pd.DataFrame:
    """List each detection and each reference event that is no hit, the worst first.

    ============= ========================================================================
    ``kind``      Meaning
    ============= ========================================================================
    false alarm   A detection that overlaps no event of its class
    missed        An event that overlaps no detection of its class
    confused      One of each at the same time; the event's row follows the detection's
    timing        Either overlaps its class on the other side, but the edges are off
    ============= ========================================================================

    False alarms and confusions come first, by falling score, since a confident one is often a
    missing or wrong label. Then come the false alarms that lie on an event of another class, the
    missed events, and the timing errors, the least overlap first.

    Parameters
    ----------
    y_true, y_pred, labels, collar, offset_ratio
        As in :func:`event_f1_score`.
    scores : sequence or dict of FrameScores, optional
        From ``predict_proba``. They give the reference events a ``peak_score``, and the missed
        ones are ranked by it, the lowest first. Otherwise the longest come first.

    Returns
    -------
    DataFrame
        ``recording`` (its name in dicts, and otherwise its position), ``onset``, ``offset``,
        ``kind``, ``source`` (``"detection"`` or ``"reference"``), ``label``, ``other_label``
        (the class that the other side has at that time, if it differs), the detection's
        ``score``, ``peak_score``, ``low_frequency`` and ``high_frequency``. A tag has no times.
    """
    import pandas as pd

    pairs = pair_up(y_true, y_pred, labels)
    truth, guess = outcomes(pairs, collar, offset_ratio)
    names = object_array(pairs.names) if isinstance(y_true, Mapping) else np.arange(pairs.shape[0])
    found = _rows(pairs, names, guess, truth, pairs.prediction, "detection", "false alarm")
    listed = _rows(pairs, names, truth, guess, pairs.reference, "reference", "missed")
    # A label may have been a detection once. Its old scores say nothing about this model.
    listed[["score", "peak_score"]] = np.nan
    if scores is not None:
        listed["peak_score"] = _peak_scores(pairs, truth, _frame_scores(y_true, pairs, scores))

    is_on_other = (found["kind"] == "false alarm") & found["other_label"].notna()
    found_rank = np.c_[is_on_other, -found["score"].fillna(-np.inf), np.arange(len(found))]
    by_evidence = -truth.spans.length if scores is None else listed["peak_score"]
    listed_rank = np.c_[np.full(len(listed), 2), by_evidence, np.arange(len(listed))]
    for rank, side, other in ((found_rank, guess, truth), (listed_rank, truth, guess)):
        if (rows := side.is_mistimed).any():
            spans = side.spans.take(rows).widened()
            covered = spans.seconds_in(other.spans.widened().merged()) / spans.length
            rank[rows, :2] = np.c_[np.full(len(covered), 3), covered]
    is_confused = truth.confused_with >= 0
    listed_rank[is_confused] = found_rank[truth.confused_with[is_confused]]
    order = np.lexsort(np.r_[found_rank, listed_rank].T[::-1])
    is_error = ~np.r_[guess.is_hit, truth.is_hit]
    table = pd.DataFrame({name: np.r_[found[name], listed[name]] for name in found})
    return table.iloc[order[is_error[order]]].reset_index(drop=True)


def _rows(
    pairs: Pairs,
    names: np.ndarray,
    side: Side,
    other: Side,
    table: EventArrays,
    source: str,
    unmatched: str,
) -> pd.DataFrame:
    """Return a row for each of a side's items, the hits included."""
    import pandas as pd

    recording, column = np.divmod(side.spans.cell, max(1, len(pairs.classes)))
    classes = object_array([*pairs.classes, None])
    is_confused = side.confused_with >= 0
    other_item = np.where(is_confused, side.confused_with, _covering(pairs, side, other))
    other_column = np.r_[other.spans.cell % max(1, len(pairs.classes)), -1][other_item]
    fields = {
        name: np.array([*(getattr(event, name) for event in table.events), None], float)[side.event]
        for name in ("score", "peak_score", "low_frequency", "high_frequency")
    }
    return pd.DataFrame(
        {
            "recording": names[recording],
            "onset": side.spans.start,
            "offset": side.spans.stop,
            "kind": np.select([is_confused, side.is_mistimed], ["confused", "timing"], unmatched),
            "source": source,
            "label": classes[column],
            "other_label": classes[other_column],
            **fields,
        }
    )


def _covering(pairs: Pairs, side: Side, other: Side) -> np.ndarray:
    """Return the item of another class that covers most of each one, and at least half; or -1."""
    covering = np.full(len(side.event), -1)
    if pairs.has_tags_alone:
        return covering
    spans, others = (by_recording(s.spans.widened(), len(pairs.classes)) for s in (side, other))
    rows, columns, shared = spans.overlaps(others)
    differs = side.spans.cell[rows] != other.spans.cell[columns]
    links = np.flatnonzero(differs & (shared.length >= spans.length[rows] / 2))
    links = links[np.argsort(-shared.length[links], kind="stable")]
    covered, first = np.unique(rows[links], return_index=True)
    covering[covered] = columns[links[first]]
    return covering


def _frame_scores(y_true: EventLists, pairs: Pairs, scores: ScoreLists) -> list[FrameScores]:
    """Return the scores in the order of the recordings. `y_true` may be a spent iterator."""
    items = align(y_true if isinstance(y_true, Mapping) else pairs.reference.items, scores)[2]
    frames = [item for item in items if isinstance(item, FrameScores)]
    if len(frames) < len(items):
        raise InputError("scores must be what predict_proba returns, for every recording.")
    return frames


def _peak_scores(pairs: Pairs, truth: Side, scores: list[FrameScores]) -> np.ndarray:
    """Return the highest frame score of each missed item's class; for a tag, at any time."""
    peaks = np.full(len(truth.event), np.nan)
    spans = truth.spans
    for row in np.flatnonzero(~truth.is_hit):
        recording, column = divmod(spans.cell[row], len(pairs.classes))
        frames, label = scores[recording], pairs.classes[column]
        if label in frames.classes:
            values = frames.values[:, frames.classes.index(label)]
            if truth.event[row] >= 0:
                times = np.array([spans.start[row], spans.stop[row]])
                first, last = (times * frames.frame_rate).round().clip(0, len(values) - 1)
                values = values[int(first) : int(last) + 1]
            peaks[row] = values.max()
    return peaks
