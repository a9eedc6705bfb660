"""Reading a table of thresholds, and applying it to the model that it was made for."""

from __future__ import annotations

import hashlib
import math
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .._core import Label
from ..exceptions import AnnotationError, InputError
from ..io import Row, at_row, is_absent, name_key, read_rows, to_number, unescape
from ..survey import LEFT_OUT
from ._console import note
from ._settings import parse_value

if TYPE_CHECKING:
    import pandas as pd

# A column of detections and of thresholds: the model's digest, and its --set options.
DETECTED_WITH = "detected_with"
_MODEL_KINDS = ("model", "onnx")
# These settings depend on the computer, not on the thresholds.
_LOCAL_SETTINGS = ("device", "memory", "n_jobs", "verbose")


class ClassThreshold(NamedTuple):
    """One row. Only `threshold` is needed; the rest is what ``thresholds`` adds."""

    threshold: float | None  # None if the goal was not reached
    goal: str
    status: str
    more_verdicts: float | None
    review_from: float | None


@dataclass(frozen=True)
class ThresholdTable:
    path: Path
    rows: dict[str, ClassThreshold]
    detected_with: str

    @property
    def is_computed(self) -> bool:
        """Whether it came from verdicts or labels, as opposed to being typed."""
        return any(row.status for row in self.rows.values())

    def to_dataframe(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.rows.values(), list(self.rows), ClassThreshold._fields)

    def settings_for(self, model: Path, given: Sequence[str] | None) -> list[str]:
        """Return the ``--set`` options with which the model finds the events that were checked."""
        if not self.detected_with:
            if self.is_computed and not given:
                note(
                    f"Warning: {self.path} doesn't say how its detections were made. If that was "
                    "with --set, give the same options here."
                )
            return list(given or ())
        needed = _by_name(shlex.split(self.detected_with))
        self._check_model(
            model, {kind: needed.pop(kind) for kind in _MODEL_KINDS if kind in needed}
        )
        for name, value in _by_name(given or ()).items():
            is_same = name in needed and parse_value(value) == parse_value(needed[name])
            if name not in _LOCAL_SETTINGS and not is_same:
                then = f"with {name}={needed[name]}" if name in needed else "without it"
                raise InputError(
                    f"--set {name}={value} changes the detections, but the thresholds in "
                    f"{self.path} were chosen {then}. Leave the option out."
                )
        return [*(given or ()), *(f"{name}={value}" for name, value in needed.items())]

    def min_scores(self, classes: Iterable[Label]) -> dict[Label, float]:
        """Return the lowest score to keep for each class, and warn of the unchecked ones."""
        by_key = {name_key(name): name for name in self.rows}
        names = {
            c: str(c) if str(c) in self.rows else by_key.get(name_key(str(c))) for c in classes
        }
        if not any(names.values()):
            listed = ", ".join(map(str, names))
            raise InputError(f"{self.path} names none of the model's classes: {listed}.")
        scores: dict[Label, float] = {}
        remarks: dict[str, list[str]] = {}
        for label, name in names.items():
            scores[label], remark = self._min_score(self.rows[name] if name else None)
            if remark:
                remarks.setdefault(remark, []).append(str(label))
        if unused := [name for name in self.rows if name not in names.values()]:
            remarks["the model doesn't detect {}"] = unused
        for remark, labels in remarks.items():
            note(f"Warning: in {self.path}, {remark.format(', '.join(labels))}.")
        return scores

    def _min_score(self, row: ClassThreshold | None) -> tuple[float, str | None]:
        """Return a class's lowest score, and any warning, with {} for the class."""
        left_out = "so their detections are left out. To keep them unchecked, enter a threshold"
        if row is None and self.is_computed:
            return math.inf, "there is no row for {}, " + left_out
        if row is None:
            return 0, "there is no row for {}, so all their detections are kept"
        if row.threshold is not None:
            is_unchecked = row.status.startswith("not reachable")
            return row.threshold, "the threshold for {} is unchecked" if is_unchecked else None
        if row.goal.startswith("recall"):
            return 0, "the recall is not reachable for {}, although all their detections are kept"
        return math.inf, "the goal is not reachable for {}, " + left_out

    def _check_model(self, model: Path, recorded: dict[str, str]) -> None:
        kind, digest = _identity(model)
        if recorded.get(kind, digest) != digest:
            raise InputError(
                f"The thresholds in {self.path} were chosen for another model than {model}, whose "
                "scores mean something else. Choose them again or, to use them unchecked, delete "
                f"the column {DETECTED_WITH}."
            )
        if recorded and kind not in recorded:
            note(
                f"Warning: the thresholds in {self.path} hold only if the ONNX file was exported "
                "from the same model, without --set. Prefer export --thresholds."
            )


def read_thresholds(path: Path) -> ThresholdTable:
    rows = read_rows(path, lambda opening: any(map(_is_header, opening)))
    if (header := next(filter(_is_header, rows), None)) is None:
        raise AnnotationError(f"{path} needs the columns label and threshold.")
    thresholds: dict[str, ClassThreshold] = {}
    origins: set[str] = set()
    for row in rows[rows.index(header) + 1 :]:
        if row.cells == header.cells:  # tables that were pasted together
            continue
        with at_row(path, row):
            if len(row.cells) > len(header.cells):
                raise InputError("it has more cells than the header. Is a comma unquoted?")
            cells = dict(zip(_names(header), map(unescape, row.cells), strict=False))
            if not (label := cells.get("label")):
                raise InputError("the label is empty. Fill it in, or delete the row.")
            if label in thresholds:
                raise InputError(f"each label needs one row, got {label!r}.")
            thresholds[label] = _to_threshold(cells)
            origins.add(cells.get(DETECTED_WITH, ""))
    return ThresholdTable(path, thresholds, common_origin(origins, path))


def describe_detection(model: Path, settings: Sequence[str] | None) -> str:
    """Return the `DETECTED_WITH` cell of a run, such as ``model=1a2b3c4d threshold=0.1``."""
    chosen = sorted(
        item for item in _by_name(settings or ()).items() if item[0] not in _LOCAL_SETTINGS
    )
    return shlex.join("=".join(item) for item in [_identity(model), *chosen])


def common_origin(cells: Iterable[str], path: Path) -> str:
    """Return what a file's `DETECTED_WITH` cells share. Models may differ, as folds' do."""
    origins = sorted({LEFT_OUT.sub("", cell) for cell in cells if not is_absent(cell)})
    try:
        words = [shlex.split(origin) for origin in origins]
    except ValueError as error:
        raise AnnotationError(f"{path}: a {DETECTED_WITH} cell is damaged ({error}).") from None
    settings = {
        shlex.join(w for w in row if w.partition("=")[0] not in _MODEL_KINDS) for row in words
    }
    if len(settings) > 1:
        raise AnnotationError(
            f"{path} mixes runs with different settings: {origins[0]!r} and {origins[-1]!r}. "
            "Detect everything with the same ones."
        )
    return origins[0] if len(origins) == 1 else "".join(settings)


def model_digest(model: Path) -> str:
    """Return the SHA-256 of a model's file, or of a Hugging Face model's folder."""
    if model.is_dir():
        from ..features import checksum

        return checksum(model)
    with open(model, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _identity(model: Path) -> tuple[str, str]:
    return "onnx" if model.suffix.lower() == ".onnx" else "model", model_digest(model)[:8]


def _by_name(settings: Iterable[str]) -> dict[str, str]:
    """Return ``NAME=VALUE`` options by the bare name, without a step's prefix."""
    parts = (setting.partition("=") for setting in settings)
    return {n.strip().replace("-", "_").split("__")[-1]: value.strip() for n, _, value in parts}


def _names(row: Row) -> list[str]:
    return [cell.casefold().replace(" ", "_") for cell in row.cells]


def _is_header(row: Row) -> bool:
    return {"label", "threshold"} <= set(_names(row))


def _to_threshold(cells: dict[str, str]) -> ClassThreshold:
    threshold, more, lowest = (
        None if is_absent(text := cells.get(name, "")) else to_number(text, name)
        for name in ("threshold", "more_verdicts", "review_from")
    )
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"a threshold is a number from 0 to 1, got {cells['threshold']!r:.60}.")
    goal, status = (cells.get(name, "").lower() for name in ("goal", "status"))
    return ClassThreshold(threshold, goal, status, more, lowest)
