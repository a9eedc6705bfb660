"""The polyphonic sound detection score (Bilen et al., 2020), over every threshold."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypedDict, Unpack, cast

import numpy as np

from .._core import FrameScores, Label, to_events
from .._utils import check_choice, check_number
from ..exceptions import InputError
from ._pairs import align, check_label_types, scored_classes
from ._psds_counts import ClassCounts, ClassCurve, Scenario
from ._surveyed import to_seconds
from ._timeline import Output, Timeline
from ._types import Durations, EventLists, PerRecording, ScoreLists

if TYPE_CHECKING:
    import pandas as pd

# Those of DCASE Task 4 since 2021. The first asks for exact times, the second for the right class.
SCENARIOS = {
    "psds1": Scenario(dtc=0.7, gtc=0.7, cttc=0.3, alpha_ct=0.0, alpha_st=1.0, max_efpr=100.0),
    "psds2": Scenario(dtc=0.1, gtc=0.1, cttc=0.3, alpha_ct=0.5, alpha_st=1.0, max_efpr=100.0),
}


class ScenarioChanges(TypedDict, total=False):
    dtc: float | None
    gtc: float | None
    cttc: float | None
    alpha_ct: float | None
    alpha_st: float | None
    max_efpr: float | None


class PSDSCurves(NamedTuple):
    """A PSDS, and the curves that it is the area under.

    Attributes
    ----------
    score : float
    class_scores : Series
        By label, the area under the class's own curve.
    curve : DataFrame
        The effective true positive rate ``etpr``, from each ``efpr`` (effective false positives
        an hour) up to the next. It ends at `max_efpr`.
    class_curves : DataFrame
        Each ``label``'s best operating points: keeping the scores of at least ``threshold``
        finds the share ``tpr`` of its events, at the rate ``efpr``.
    """

    score: float
    class_scores: pd.Series
    curve: pd.DataFrame
    class_curves: pd.DataFrame


def psds(
    y_true: EventLists,
    y_score: ScoreLists | EventLists,
    *,
    scenario: str | int = "psds1",
    labels: Iterable[Label] | None = None,
    durations: Durations | None = None,
    dtc: float | None = None,
    gtc: float | None = None,
    cttc: float | None = None,
    alpha_ct: float | None = None,
    alpha_st: float | None = None,
    max_efpr: float | None = None,
) -> float:
    """Area under the curve of events found against false positives an hour.

    It needs no threshold, since every one is tried (Ebbers et al., 2022). Overlapping events of
    one class count as one. Only the time in which a class is known is scored, and makes up its
    hours.

    Parameters
    ----------
    y_true : sequence of Events, or dict of Events by file name
    y_score : sequence or dict of FrameScores, or of Events
        Frame scores are taken as they are: ``predict_proba`` gives raw ones, and a detector's
        ``postprocess`` applies its decoding to them. Events are kept or dropped whole, by their
        ``score``, so detect them with a low threshold. Without scores they are one operating point.
    scenario : {"psds1", "psds2", 1, 2}, default="psds1"
        DCASE Task 4's values for the last six parameters, unless those are given.
    labels : list, optional
        The classes to score; by default those with a reference event.
    durations : sequence or dict of float, or float, optional
        The seconds of each recording. Events need them, and frame scores have their own.
    dtc : float, optional
        A detection is false unless this share of it lies on reference events of its class.
        It is 0.7 in scenario 1, and 0.1 in scenario 2.
    gtc : float, optional
        A reference event is found once detections that aren't false cover this share of it.
        It is 0.7, or 0.1.
    cttc : float, optional
        A false detection with this share on another class's events is a cross-trigger. It is 0.3.
    alpha_ct : float, optional
        Weight of cross-triggers in the false positive rate. It is 0, or 0.5.
    alpha_st : float, optional
        Weight of the penalty for unequal results across classes. It is 1.
    max_efpr : float, optional
        False positives an hour up to which the curve counts. It is 100.

    Returns
    -------
    float
        Between 0 and 1.
    """
    shares: ScenarioChanges = {"dtc": dtc, "gtc": gtc, "cttc": cttc}
    changes = shares | {"alpha_ct": alpha_ct, "alpha_st": alpha_st, "max_efpr": max_efpr}
    return weighted_psds(y_true, y_score, scenario, labels, durations, **changes)(None)


def psds_curves(
    y_true: EventLists,
    y_score: ScoreLists | EventLists,
    *,
    scenario: str | int = "psds1",
    labels: Iterable[Label] | None = None,
    durations: Durations | None = None,
    **changes: Unpack[ScenarioChanges],
) -> PSDSCurves:
    """Return the PSDS with its curve, the PSD-ROC, and each class's value and curve.

    Parameters
    ----------
    y_true, y_score, scenario, labels, durations, **changes
        As in :func:`psds`.

    Returns
    -------
    PSDSCurves
    """
    import pandas as pd

    counter = PSDSCounter(y_true, y_score, to_scenario(scenario, **changes), labels, durations)
    curves = counter.curves(counter.count_all())
    efpr, etpr = _effective_curve(list(curves.values()), counter.scenario)
    areas = [_area(c.efpr, c.tpr, counter.scenario) for c in curves.values()]
    points = [(label, *point) for label, c in curves.items() for point in zip(*c, strict=True)]
    return PSDSCurves(
        _area(efpr, etpr, counter.scenario),
        pd.Series(areas, pd.Index(list(curves), name="label"), float, "psds"),
        pd.DataFrame({"efpr": efpr, "etpr": etpr}),
        pd.DataFrame(points, columns=["label", *ClassCurve._fields]),
    )


def weighted_psds(
    y_true: EventLists,
    y_score: ScoreLists | EventLists,
    scenario: str | int,
    labels: Iterable[Label] | None,
    durations: Durations | None,
    **changes: Unpack[ScenarioChanges],
) -> Callable[[np.ndarray | None], float]:
    """Return the PSDS as a function of how often each recording counts."""
    counter = PSDSCounter(y_true, y_score, to_scenario(scenario, **changes), labels, durations)
    return partial(counter.score, counter.count_all())


def to_scenario(scenario: str | int, **changes: Unpack[ScenarioChanges]) -> Scenario:
    name = f"psds{scenario}" if scenario in (1, 2, "1", "2") else str(scenario).lower()
    check_choice(name, "scenario", SCENARIOS)
    checked = {}
    for key, value in changes.items():
        check_choice(key, "a parameter of PSDS", Scenario._fields)
        if value is not None:
            highest = 1 if key in ("dtc", "gtc", "cttc") else np.inf
            checked[key] = check_number(value, key, 0, highest, above=not key.startswith("alpha"))
    return SCENARIOS[name]._replace(**checked)


class PSDSCounter:
    """Counts each class by itself, and then combines them. A search can so recount just one."""

    def __init__(
        self,
        y_true: EventLists,
        y_score: ScoreLists | EventLists,
        scenario: Scenario,
        labels: Iterable[Label] | None = None,
        durations: Durations | None = None,
    ) -> None:
        names, references, items = align(y_true, cast(PerRecording[Output], y_score))
        self._outputs = _checked_outputs(items, names)
        present = {event.label for events in references for event in events}
        offered = (o.classes if isinstance(o, FrameScores) else o.labels for o in self._outputs)
        check_label_types(present, set().union(*offered))
        if durations is None:
            durations = [item.duration for item in self._outputs if isinstance(item, FrameScores)]
            if len(durations) < len(names):
                raise InputError(
                    "The PSDS of events needs durations, the seconds of each recording, to count "
                    "false positives an hour. Give them, or FrameScores from predict_proba."
                )
        self.scenario, self.classes = scenario, scored_classes(labels, present)
        self._keeps_absent_classes = labels is not None
        self._timeline = Timeline(references, self._outputs, to_seconds(durations, names))

    def count(self, label: Label, outputs: Sequence[Output]) -> ClassCounts:
        """Count a class in outputs of the same kind and length as `y_score`."""
        return ClassCounts(self._timeline, label, self.classes, outputs, self.scenario)

    def count_all(self) -> dict[Label, ClassCounts]:
        return {label: self.count(label, self._outputs) for label in self.classes if self._outputs}

    def curves(
        self, counts: Mapping[Label, ClassCounts], weights: np.ndarray | None = None
    ) -> dict[Label, ClassCurve]:
        weights = np.ones(len(self._outputs)) if weights is None else weights
        scored = {
            label: each
            for label, each in counts.items()
            if self._keeps_absent_classes or each.n_events @ weights
        }
        return {label: each.curve(weights, len(scored)) for label, each in scored.items()}

    def score(
        self, counts: Mapping[Label, ClassCounts], weights: np.ndarray | None = None
    ) -> float:
        curves = list(self.curves(counts, weights).values())
        return _area(*_effective_curve(curves, self.scenario), self.scenario)


def _checked_outputs(items: list[Output], names: list[str]) -> list[Output]:
    """Return frame scores for every recording, or events that all have a score or all have none."""
    lacking = [n for n, item in zip(names, items, strict=True) if not isinstance(item, FrameScores)]
    if not lacking:
        return items
    if len(lacking) < len(names):
        raise InputError(f"{lacking[0]} has no FrameScores, but other recordings do.")
    outputs = list(map(to_events, cast(list[Iterable], items), names))
    unscored = [
        n for n, events in zip(names, outputs, strict=True) for e in events if e.score is None
    ]
    if 0 < len(unscored) < sum(map(len, outputs)):
        raise InputError(
            f"{unscored[0]} has a detection without a score, but others have one. PSDS needs a "
            "score on every detection, or on none."
        )
    return list(outputs)


def _effective_curve(curves: list[ClassCurve], scenario: Scenario) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes' mean share of events found, less the penalty for its spread."""
    rates = np.unique(np.concatenate([[0, scenario.max_efpr], *(c.efpr for c in curves)]))
    found = [c.tpr[np.searchsorted(c.efpr, rates, "right") - 1] for c in curves] or [0 * rates]
    effective = np.mean(found, axis=0) - scenario.alpha_st * np.std(found, axis=0)
    return rates, effective.clip(0)


def _area(rates: np.ndarray, found: np.ndarray, scenario: Scenario) -> float:
    return float(found @ np.diff(rates, append=scenario.max_efpr) / scenario.max_efpr)
