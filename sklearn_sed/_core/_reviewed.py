"""Reviewed spans and tags: what a recording's labels do and don't say."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._utils import TOLERANCE
from ..exceptions import InputError
from ._event import Label, sorted_labels, to_label

Span = tuple[Any, ...]  # (start, stop), or (start, stop, label)


def to_reviewed(rows: Any) -> tuple[Span, ...] | None:
    if rows is None:
        return None
    if isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
        raise InputError(f"reviewed is a list of (start, stop[, label]), got {rows!r:.80}.")
    return tuple(map(_span, rows))


def to_tags(tags: Any) -> tuple[Label, ...]:
    if isinstance(tags, str | bytes) or not isinstance(tags, Iterable):
        raise InputError(f"tags is a list of labels, such as [{tags!r:.60}].")
    return tuple(sorted_labels(map(to_label, tags)))


def merge_spans(spans: Any) -> np.ndarray:
    """Join (start, stop) rows that overlap or touch, and put them in order."""
    table = np.array(spans, dtype=float).reshape(-1, 2)
    if len(table) < 2:
        return table
    table = table[np.argsort(table[:, 0])]
    reach = np.maximum.accumulate(table[:, 1])
    is_apart = table[1:, 0] > reach[:-1] + TOLERANCE
    return np.column_stack([table[np.r_[True, is_apart], 0], reach[np.r_[is_apart, True]]])


def _span(row: Any) -> Span:
    try:
        start, stop, *label = [] if isinstance(row, str) else row
        start, stop = float(start), float(stop)
    except (TypeError, ValueError):
        raise InputError(
            f"a reviewed span is (start, stop[, label]), got {row!r:.80}. For one span, write "
            "reviewed=[(start, stop)]."
        ) from None
    if len(label) > 1 or not (0 <= start <= stop and start < math.inf):
        raise InputError(
            f"a reviewed span is (start, stop[, label]) with 0 <= start <= stop, got {row!r:.80}."
        )
    return (start, stop, *(to_label(name) for name in label if name is not None))
