"""Scores for detection and localization, and scorers for scikit-learn's searches.

Each metric takes ``(y_true, y_pred)``, pools its counts over the recordings, and is finite.
"""

from ._alarms import false_alarms_per_hour
from ._bootstrap import Interval, bootstrap_difference, bootstrap_score
from ._curves import precision_recall_curves
from ._detection import (
    event_f1_score,
    event_precision_score,
    event_recall_score,
    segment_error_rate,
    segment_f1_score,
    segment_recall_score,
    tag_f1_score,
)
from ._errors import error_table, event_confusion_matrix
from ._psds import (
    SCENARIOS as SCENARIOS,
    PSDSCurves,
    ScenarioChanges as ScenarioChanges,
    psds,
    psds_curves,
)
from ._psds_counts import ClassCounts as ClassCounts
from ._ranking import average_precision
from ._report import class_report
from ._scorers import PSDSScorer as PSDSScorer, psds_scorer, sed_scorers, seld_scorers
from ._seld import (
    SELDScores,
    localization_error,
    localization_recall,
    relative_distance_error,
    seld_scores,
)
from ._thresholds import choose_thresholds
from ._true_share import true_shares

__all__ = [
    "Interval",
    "PSDSCurves",
    "SELDScores",
    "average_precision",
    "bootstrap_difference",
    "bootstrap_score",
    "choose_thresholds",
    "class_report",
    "error_table",
    "event_confusion_matrix",
    "event_f1_score",
    "event_precision_score",
    "event_recall_score",
    "false_alarms_per_hour",
    "localization_error",
    "localization_recall",
    "precision_recall_curves",
    "psds",
    "psds_curves",
    "psds_scorer",
    "relative_distance_error",
    "sed_scorers",
    "segment_error_rate",
    "segment_f1_score",
    "segment_recall_score",
    "seld_scorers",
    "seld_scores",
    "tag_f1_score",
    "true_shares",
]
