"""The values that every layer shares: recordings, events, frames, and what is known of them."""

from ._event import FIELDS, Event, Label, sorted_labels
from ._events import Events, in_time_order
from ._frames import Features, FrameScores, Recipe
from ._label_frames import LABEL_RATE, covered_cells, to_label_frames
from ._recording import Recording
from ._reviewed import merge_spans
from ._spans import Spans, to_spans
from ._validation import (
    Streams,
    as_list,
    check_streams,
    check_targets,
    check_within,
    n_frames,
    name_of,
    same_rate,
    to_events,
)

__all__ = [
    "FIELDS",
    "LABEL_RATE",
    "Event",
    "Events",
    "Features",
    "FrameScores",
    "Label",
    "Recipe",
    "Recording",
    "Spans",
    "Streams",
    "as_list",
    "check_streams",
    "check_targets",
    "check_within",
    "covered_cells",
    "in_time_order",
    "merge_spans",
    "n_frames",
    "name_of",
    "same_rate",
    "sorted_labels",
    "to_events",
    "to_label_frames",
    "to_spans",
]
