"""Pooled and per-class scores with intervals, as a dict and as tables."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from .. import metrics
from .._core import Events, FrameScores, Label
from ._console import counted, say, table

if TYPE_CHECKING:
    import pandas as pd

_SELD_NAMES = ("seld_error_rate", "seld_f1", "localization_error", "localization_recall")
_TITLES = {
    "segment_error_rate": "error rate, {segment:g} s segments",
    "segment_f1": "F1, {segment:g} s segments",
    "segment_recall": "recall, {segment:g} s segments",
    "event_f1": "F1, events within {collar:g} s, offsets {offset_ratio:.0%}",
    "event_precision": "precision, events within {collar:g} s",
    "event_recall": "recall, events within {collar:g} s",
    "false_alarms_per_hour": "false alarms an hour",
    "psds1": "PSDS, scenario 1",
    "psds2": "PSDS, scenario 2",
    "seld_error_rate": "error rate within {max_angle:g} degrees ({version})",
    "seld_f1": "F1 within {max_angle:g} degrees ({version})",
    "localization_error": "localization error, degrees",
    "localization_recall": "localization recall",
    "relative_distance_error": "relative distance error",
    "tag_f1": "F1, whole recordings",
    "tag_error_rate": "error rate, whole recordings",
    "tag_recall": "recall, whole recordings",
}
_HEADINGS = {
    "error_rate": "ER",
    "event_precision": "event P",
    "event_recall": "event R",
    "false_alarms": "FA",
    "false_alarms_per_hour": "FA/h",
    "psds1": "PSDS1",
    "psds2": "PSDS2",
    "localization_error": "LE",
    "localization_recall": "LR",
    "relative_distance_error": "RDE",
}
_ALARM_COLUMNS = ["false_alarms", "hours", "false_alarms_per_hour"]
_TAG_COLUMNS = ["recordings", "detections", "precision", "recall", "tag_f1", "error_rate"]
# A report with many columns prints these in a second table.
_SECOND_TABLE = ["event_f1", "event_precision", "event_recall", *_ALARM_COLUMNS]
MIN_GROUPS = 8  # fewer give too few different resamples for an interval


class Estimate(TypedDict):
    value: float
    low: float | None
    high: float | None


class Report(TypedDict):
    """What ``--json`` prints."""

    recordings: int
    partly_known: int
    without_background: list[Label]  # classes whose false alarms can't be counted
    options: dict[str, object]
    resampled: str | None
    scores: dict[str, Estimate]
    classes: list[dict[str, object]]


@dataclass(frozen=True)
class Scoring:
    """The options of the metrics."""

    segment: float = 1.0
    collar: float = 0.2
    average: str = "micro"
    version: str = "2022"
    max_angle: float = 20.0
    offset_ratio: float = 0.5

    def __post_init__(self) -> None:
        # A bad option should fail before the training, not after it.
        metrics.segment_f1_score([], [], segment=self.segment, average=self.average)
        metrics.event_f1_score([], [], collar=self.collar, offset_ratio=self.offset_ratio)
        metrics.seld_scores(
            [], [], version=self.version, average=self.average, max_angle=self.max_angle
        )

    def report(
        self,
        y_true: Sequence[Events],
        y_pred: Sequence[Events],
        groups: Sequence[Hashable] | None = None,
        labels: Sequence[Label] | None = None,
        durations: Sequence[float] | None = None,
        ranked: Sequence[FrameScores] | Sequence[Events] | None = None,
    ) -> Report:
        """Score `labels`, whether or not they occur; by default the classes of both sides.

        With `ranked`, which is frame scores or events, it adds their PSDS.
        """
        if groups is not None and not MIN_GROUPS <= len(set(groups)) < len(y_true):
            groups = None
        classes = metrics.class_report(
            y_true,
            y_pred,
            labels=labels,
            durations=durations,
            segment=self.segment,
            collar=self.collar,
            offset_ratio=self.offset_ratio,
            version=self.version,
            max_angle=self.max_angle,
        )
        without_background = list(classes.index[classes["f1"].isna()])
        everything = _Resampler(y_true, y_pred, groups, labels)
        # Where false alarms can't be counted, a model that always fires would look perfect.
        judged: _Resampler | None = everything
        if without_background:
            others = [label for label in classes.index if label not in without_background]
            judged = _Resampler(y_true, y_pred, groups, others) if others else None

        if not any(events.labels for events in y_true):
            scores, classes = {}, classes.filter(["detections", *_ALARM_COLUMNS])
        elif "tag_f1" in classes and not classes["events"].any():
            scores = self._tag_scores(everything, judged)
            classes = classes.filter([*_TAG_COLUMNS, *_ALARM_COLUMNS])
        else:
            scores = self._timed_scores(everything, judged, "tag_f1" in classes)
        if durations is not None and (classes["hours"].any() or (classes.empty and judged)):
            rate = metrics.false_alarms_per_hour
            scores["false_alarms_per_hour"] = everything.estimate(rate, durations=durations)
        else:
            classes = classes.drop(columns="hours", errors="ignore")
        if ranked is not None and judged is not None and any(map(len, y_true)):
            scores |= _psds_scores(replace(judged, y_pred=ranked), durations, classes)
        if "seld_f1" in classes:
            scores |= self._spatial_scores(everything, judged, classes)
        if len(classes):
            classes = classes.dropna(axis="columns", how="all")
        rows = classes.reset_index().astype(object)
        return {
            "recordings": len(y_true),
            "partly_known": sum(not events.is_complete for events in y_true),
            "without_background": without_background,
            "options": asdict(self),
            "resampled": None if len(y_true) < 2 else "recordings" if groups is None else "groups",
            "scores": scores,
            "classes": rows.where(rows.notna(), None).to_dict("records"),
        }

    def _tag_scores(self, everything: _Resampler, judged: _Resampler | None) -> dict[str, Estimate]:
        if judged is None:
            recall = everything.estimate(metrics.segment_recall_score, average=self.average)
            return {"tag_recall": recall}
        return {
            "tag_error_rate": judged.estimate(metrics.segment_error_rate),
            "tag_f1": judged.estimate(metrics.tag_f1_score, average=self.average),
        }

    def _timed_scores(
        self, everything: _Resampler, judged: _Resampler | None, has_tags: bool
    ) -> dict[str, Estimate]:
        segments = {"segment": self.segment, "average": self.average}
        events = {"collar": self.collar, "offset_ratio": self.offset_ratio, "average": self.average}
        recall = {"event_recall": everything.estimate(metrics.event_recall_score, **events)}
        if judged is None:
            by_segment = everything.estimate(metrics.segment_recall_score, **segments)
            return {"segment_recall": by_segment, **recall}
        scores = {
            "segment_error_rate": judged.estimate(metrics.segment_error_rate, segment=self.segment),
            "segment_f1": judged.estimate(metrics.segment_f1_score, **segments),
            "event_f1": judged.estimate(metrics.event_f1_score, **events),
            "event_precision": judged.estimate(metrics.event_precision_score, **events),
            **recall,
        }
        if has_tags:
            scores["tag_f1"] = judged.estimate(metrics.tag_f1_score, average=self.average)
        return scores

    def _spatial_scores(
        self, everything: _Resampler, judged: _Resampler | None, classes: pd.DataFrame
    ) -> dict[str, Estimate]:
        options = {"average": self.average, "version": self.version, "max_angle": self.max_angle}
        estimates = (judged or everything).estimates(metrics.seld_scores, **options)
        scores = dict(zip(_SELD_NAMES, estimates, strict=True))
        if judged is None:
            del scores["seld_error_rate"], scores["seld_f1"]
        if "relative_distance_error" in classes:
            rules = "2025" if self.version == "2025" else "2024"
            scores["relative_distance_error"] = everything.estimate(
                metrics.relative_distance_error, version=rules, average=self.average
            )
        return scores


@dataclass(frozen=True)
class _Resampler:
    """Computes a metric, with a bootstrap interval if there are at least two recordings."""

    y_true: Sequence[Events]
    y_pred: Sequence[Events] | Sequence[FrameScores]
    groups: Sequence[Hashable] | None
    labels: Sequence[Label] | None

    def estimate(self, metric: Callable[..., float], **options: object) -> Estimate:
        return self.estimates(metric, **options)[0]

    def estimates(
        self, metric: Callable[..., float | metrics.SELDScores], **options: object
    ) -> list[Estimate]:
        """Return an estimate for each number that the metric gives."""
        metric = partial(metric, labels=self.labels, **options)
        if len(self.y_true) < 2:
            values = np.atleast_1d(metric(self.y_true, self.y_pred)).tolist()
            return [Estimate(value=value, low=None, high=None) for value in values]
        interval = metrics.bootstrap_score(metric, self.y_true, self.y_pred, groups=self.groups)
        rows = np.reshape(interval, (3, -1)).T.tolist()
        return [Estimate(value=value, low=low, high=high) for value, low, high in rows]


def _psds_scores(
    resampler: _Resampler, durations: Sequence[float] | None, classes: pd.DataFrame
) -> dict[str, Estimate]:
    """Return the PSDS of each scenario, and add each class's to `classes`."""
    y_true, y_score, labels = resampler.y_true, resampler.y_pred, resampler.labels
    scores = {}
    for name in metrics.SCENARIOS:
        scores[name] = resampler.estimate(metrics.psds, scenario=name, durations=durations)
        curves = metrics.psds_curves(
            y_true, y_score, scenario=name, labels=labels, durations=durations
        )
        classes[name] = curves.class_scores
    return scores


def print_report(
    report: Report, as_json: bool, *, method: str | None = None, held_out: bool = True
) -> None:
    """Print a report. `method` says how the predictions were made, if they were made here."""
    if as_json:
        about = {"method": method, "held_out": held_out} if method else {}
        print(json.dumps({**about, **report}, indent=2))
        return
    say(f"{method or 'Scores'}, pooled over {counted(report['recordings'], 'recording')}.")
    if partly := report["partly_known"]:
        say(f"The labels of {partly} are incomplete. Nothing counts where they are unknown.")
    if (n_lacking := len(report["without_background"])) == len(report["classes"]) > 0:
        say(
            "No audio is known to be background, so only recall is measured. To count false "
            "alarms, label some stretches completely, or add recordings without any event."
        )
    elif n_lacking:
        names = ", ".join(map(str, report["without_background"]))
        say(f"No audio is known to be without {names}, so these count towards recall only.")
    if report["scores"]:
        _print_scores(report)
    if report["classes"]:
        _print_classes(report)


def _print_scores(report: Report) -> None:
    rows = [
        [_TITLES[name].format(**report["options"]), score["value"]]
        + ([f"{score['low']:.3f} to {score['high']:.3f}"] if report["resampled"] else [])
        for name, score in report["scores"].items()
    ]
    header = [f"score ({report['options']['average']})", "value"]
    table(header + [f"95% over {report['resampled']}"] * bool(report["resampled"]), rows)
    if 1 < report["recordings"] < MIN_GROUPS:
        say("With so few recordings, the intervals are only rough.")


def _print_classes(report: Report) -> None:
    columns = list(report["classes"][0])[1:]
    first = [name for name in columns if name not in _SECOND_TABLE]
    second = [name for name in columns if name in _SECOND_TABLE]
    unit = "segments" if "event_recall" in report["scores"] else "recordings"
    if "f1" in columns or "tag_f1" in columns:
        say(f"By class; precision, recall, F1 and ER count {unit}.")
    elif "recall" in columns:
        say(f"By class; recall counts {unit}.")
    for names in [first, second] if len(columns) > 7 else [columns]:
        headings = [_HEADINGS.get(n, n).replace("_", " ").replace("f1", "F1") for n in names]
        rows = [[row["label"], *(_cell(n, row[n]) for n in names)] for row in report["classes"]]
        if names:
            table(["label", *headings], rows)
    if "false_alarms" in columns:
        say("A false alarm (FA) is a detection that overlaps no event of its class.")


def _cell(column: str, value: object) -> object:
    decimals = {"false_alarms": 0, "false_alarms_per_hour": 1}.get(column)
    return "-" if value is None else value if decimals is None else f"{value:.{decimals}f}"
