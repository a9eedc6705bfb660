"""Checking reviewed spans (where the labels are complete) and tags (clip-level labels)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._utils import TOLERANCE
from ..exceptions import InputError
from ._event import Label, sorted_labels, to_label

Span: TypeAlias = tuple[float, float, *tuple[Label, ...]]  # (start, stop[, label])
SpanLike: TypeAlias = Sequence[float | Label | None] | np.ndarray


def to_reviewed(rows: Iterable[SpanLike] | None) -> tuple[Span, ...] | None:
    if rows is None:
        return None
    if isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
        raise InputError(f"reviewed is a list of (start, stop[, label]), got {rows!r:.80}.")
    return tuple(map(_span, rows))


def to_tags(tags: Iterable[Label]) -> tuple[Label, ...]:
    if isinstance(tags, str | bytes) or not isinstance(tags, Iterable):
        raise InputError(f"tags is a list of labels, such as [{tags!r:.60}].")
    return tuple(sorted_labels(map(to_label, tags)))


def merge_spans(spans: ArrayLike) -> np.ndarray:
    """Join (start, stop) rows that overlap or touch, and put them in order."""
    table = np.array(spans, dtype=float).reshape(-1, 2)
    if len(table) < 2:
        return table
    table = table[np.argsort(table[:, 0])]
    latest_stop = np.maximum.accumulate(table[:, 1])
    is_gap = table[1:, 0] > latest_stop[:-1] + TOLERANCE
    return np.column_stack([table[np.r_[True, is_gap], 0], latest_stop[np.r_[is_gap, True]]])


def _span(row: SpanLike) -> Span:
    try:
        cells = [] if isinstance(row, str) else list(row)
        start, stop = np.array(cells[:2], dtype=float).tolist()
        label = cells[2:]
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
