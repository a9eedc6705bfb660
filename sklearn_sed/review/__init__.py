"""Reviewing detections, storing the verdicts, and saving clips. Only the page needs Flask."""

from ._clips import save_clips
from ._errors import check_errors_path as check_errors_path, write_errors
from ._queues import ORDERS, order_queue, queue_for_thresholds
from ._serving import serve
from ._store import VerdictFile
from ._verdicts import Detection, Verdict, verdicts_to_events

__all__ = [
    "ORDERS",
    "Detection",
    "Verdict",
    "VerdictFile",
    "order_queue",
    "queue_for_thresholds",
    "save_clips",
    "serve",
    "verdicts_to_events",
    "write_errors",
]
