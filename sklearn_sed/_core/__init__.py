"""Data types that every layer shares: recordings, events, features, scores and frame labels."""

from ._event import FIELDS, Event, Label, sorted_labels
from ._events import Events, in_time_order
from ._frames import Features, FrameScores
from ._label_frames import LABEL_RATE, covered_cells, to_label_frames
from ._recording import Recording
from ._reviewed import Span, merge_spans
from ._supervision import Spans, Supervision, supervise
from ._types import EventLike, EventsLike, FeaturesLike, TargetsLike
from ._validation import (
    Streams,
    as_list,
    check_streams,
    check_targets,
    check_within,
    fingerprint,
    name_of,
    same_rate,
    to_events,
)

__all__ = [
    "FIELDS",
    "LABEL_RATE",
    "Event",
    "EventLike",
    "Events",
    "EventsLike",
    "Features",
    "FeaturesLike",
    "FrameScores",
    "Label",
    "Recording",
    "Span",
    "Spans",
    "Streams",
    "Supervision",
    "TargetsLike",
    "as_list",
    "check_streams",
    "check_targets",
    "check_within",
    "covered_cells",
    "fingerprint",
    "in_time_order",
    "merge_spans",
    "name_of",
    "same_rate",
    "sorted_labels",
    "supervise",
    "to_events",
    "to_label_frames",
]
