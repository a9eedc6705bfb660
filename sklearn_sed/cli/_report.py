"""Pooled and per-class scores with intervals, as a dict and as tables."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from .._core import Events, Label
from ..metrics import (
    bootstrap_score,
    class_report,
    event_f1_score,
    relative_distance_error,
    segment_error_rate,
    segment_f1_score,
    seld_scores,
    tag_f1_score,
)
from ._console import counted, say, table

_SELD_NAMES = ("seld_error_rate", "seld_f1", "localization_error", "localization_recall")
_TITLES = {
    "segment_error_rate": "error rate, {segment:g} s segments",
    "segment_f1": "F1, {segment:g} s segments",
    "event_f1": "F1, events within {collar:g} s",
    "seld_error_rate": "error rate within {max_angle:g} degrees ({version})",
    "seld_f1": "F1 within {max_angle:g} degrees ({version})",
    "localization_error": "localization error, degrees",
    "localization_recall": "localization recall",
    "relative_distance_error": "relative distance error",
    "tag_f1": "F1, whole recordings",
    "tag_error_rate": "error rate, whole recordings",
}
_SHORT = {
    "error_rate": "ER",
    "localization_error": "LE",
    "localization_recall": "LR",
    "relative_distance_error": "RDE",
}
MIN_GROUPS = 8  # fewer give too few different resamples for an interval


@dataclass(frozen=True)
class Scoring:
    segment: float = 1.0
    collar: float = 0.2
    average: str = "micro"
    version: str = "2022"
    max_angle: float = 20.0

    def __post_init__(self) -> None:
        # A bad option should fail before the training, not after it.
        segment_f1_score([], [], segment=self.segment, average=self.average)
        event_f1_score([], [], collar=self.collar)
        seld_scores([], [], version=self.version, average=self.average, max_angle=self.max_angle)

    def report(
        self,
        y_true: Sequence[Events],
        y_pred: Sequence[Events],
        groups: Any = None,
        labels: Sequence[Label] | None = None,
    ) -> dict[str, Any]:
        """Score `labels`, whether or not they occur; by default the classes of both sides."""
        by_groups = groups is not None and MIN_GROUPS <= len(set(groups)) < len(y_true)

        def interval(metric: Any, **options: Any) -> Any:
            options["labels"] = labels
            if len(y_true) < 2:
                return metric(y_true, y_pred, **options), None, None
            resampled = groups if by_groups else None
            return bootstrap_score(metric, y_true, y_pred, groups=resampled, **options)

        spatial: dict[str, Any] = {"version": self.version, "max_angle": self.max_angle}
        classes = class_report(
            y_true, y_pred, labels=labels, segment=self.segment, collar=self.collar, **spatial
        )
        if "tag_f1" in classes and not classes["events"].any():
            scores = {"tag_error_rate": interval(segment_error_rate)}
            classes = classes[
                ["recordings", "detections", "precision", "recall", "tag_f1", "error_rate"]
            ]
        else:
            scores = {
                "segment_error_rate": interval(segment_error_rate, segment=self.segment),
                "segment_f1": interval(
                    segment_f1_score, segment=self.segment, average=self.average
                ),
                "event_f1": interval(event_f1_score, collar=self.collar, average=self.average),
            }
        if "tag_f1" in classes:
            scores["tag_f1"] = interval(tag_f1_score, average=self.average)
        if "seld_f1" in classes:
            bounds = interval(seld_scores, average=self.average, **spatial)
            for index, name in enumerate(_SELD_NAMES):
                scores[name] = [bound and bound[index] for bound in bounds]
        if "relative_distance_error" in classes:
            rules = "2025" if self.version == "2025" else "2024"
            scores["relative_distance_error"] = interval(
                relative_distance_error, version=rules, average=self.average
            )
        return {
            "recordings": len(y_true),
            "partly_known": sum(not events.is_complete for events in y_true),
            "options": asdict(self),
            "resampled": None if len(y_true) < 2 else "groups" if by_groups else "recordings",
            "scores": {
                name: dict(zip(("value", "low", "high"), values, strict=True))
                for name, values in scores.items()
            },
            "classes": classes.reset_index().to_dict("records"),
        }


def print_report(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(report, indent=2))
        return
    recordings = counted(report["recordings"], "recording")
    say(f"{report.get('method', 'Scores')}, pooled over {recordings}.")
    if partly := report["partly_known"]:
        say(f"The labels of {partly} are incomplete. Nothing counts where they are unknown.")
    rows = [
        [_TITLES[name].format(**report["options"]), score["value"]]
        + ([f"{score['low']:.3f} to {score['high']:.3f}"] if report["resampled"] else [])
        for name, score in report["scores"].items()
    ]
    header = [f"score ({report['options']['average']})", "value"]
    table(header + [f"95% over {report['resampled']}"] * bool(report["resampled"]), rows)
    if 1 < report["recordings"] < MIN_GROUPS:
        say("With so few recordings, the intervals are only rough.")
    if classes := report["classes"]:
        unit = "segments" if "segment_f1" in report["scores"] else "recordings"
        say(f"By class; precision, recall, F1 and ER count {unit}.")
        names = [_SHORT.get(key, key).replace("_", " ").replace("f1", "F1") for key in classes[0]]
        table(names, [list(row.values()) for row in classes])
