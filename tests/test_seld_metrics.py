import json

import numpy as np
import pytest
from helpers import DATA

from sklearn_sed import Event
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import read_events
from sklearn_sed.metrics import (
    bootstrap_score,
    class_report,
    localization_error,
    localization_recall,
    relative_distance_error,
    seld_scorers,
    seld_scores,
)

FOLDER = DATA / "seld_scores"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def sources(text):
    return [[(0, 1, part[0], float(part[2:]), 0) for part in text.split()]]


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize("variant", ["2020", "2022 micro", "2022 macro"])
def test_scores_agree_with_the_organisers(name, variant):
    names = [f"{index}.csv" for index in range(4)] if name == "all" else [name]
    y_true, y_pred = (
        [read_events(FOLDER / side / file, "dcase_polar") for file in names]
        for side in ("reference", "system")
    )
    version, _, average = variant.partition(" ")
    scores = seld_scores(y_true, y_pred, version=version, average=average or "micro")
    assert scores._asdict() == pytest.approx(EXPECTED[name][variant], abs=1e-4)


@pytest.mark.parametrize(
    ("reference", "prediction", "in_2020", "in_2022"),
    [
        ("a@0", "", (1, 0, 180, 0), None),
        ("", "", (0, 0, 180, 0), None),
        ("a@0", "a@30", (1, 0, 30, 1), None),
        ("a@0", "a@20", (0, 1, 20, 1), None),
        ("a@179", "a@-179", (0, 1, 2, 1), None),
        ("a@0", "a@0 b@90", (1, 2 / 3, 0, 2 / 3), (1, 2 / 3, 0, 1)),
        ("a@0 b@90", "a@60", (1, 0, 60, 2 / 3), (0.5, 0, 60, 0.5)),
        ("a@0", "a@60 b@90", (1, 0, 60, 2 / 3), (2, 0, 60, 1)),
        ("a@0 a@90", "a@15 a@105", (1, 0, 30, 1), (0, 1, 15, 1)),
        ("a@0 a@90", "a@0", (0, 1, 0, 1), (0.5, 2 / 3, 0, 0.5)),
    ],
)
def test_short_cases(reference, prediction, in_2020, in_2022):
    pair = sources(reference), sources(prediction)
    assert seld_scores(*pair, version="2020") == pytest.approx(in_2020)
    assert seld_scores(*pair) == pytest.approx(in_2022 or in_2020)
    assert (localization_error(*pair), localization_recall(*pair)) == seld_scores(*pair)[2:]


@pytest.mark.parametrize("version", ["2020", "2022"])
def test_no_common_frame_is_a_miss(version):
    pair = [[(0, 0.5, "a", 0, 0)]], [[(0.5, 1, "a", 0, 0)]]
    assert seld_scores(*pair, version=version) == (1, 0, 180, 0)


def test_row_order_never_changes_a_score(write, rng):
    def load(side, shuffle):
        lines = (FOLDER / side / "0.csv").read_text().splitlines()
        text = "\n".join(rng.permutation(lines) if shuffle else lines)
        return [read_events(write(text), "dcase_polar")]

    ordered, shuffled = ([load(side, s) for side in ("reference", "system")] for s in (False, True))
    assert seld_scores(*shuffled) == seld_scores(*ordered)


def test_refusals():
    with pytest.raises(InputError, match=r"recording 1.*no direction"):
        seld_scores([[], [(0, 1, "a")]], [[], []])
    with pytest.raises(InputError, match="limit"):
        seld_scores([[(0, 9e6, "a", 0, 0)]], [[]])
    with pytest.raises(InputError, match="average"):
        seld_scorers(version="2020", average="macro")


def with_distances(version, side):
    for path in sorted((DATA / "seld_scores_distance" / version / side).iterdir()):
        rows = np.loadtxt(path, delimiter=",", skiprows=int(version == "2025"))
        if version == "2025":
            rows = np.insert(rows[:, :5], 4, np.nan, axis=1)
        yield [
            Event(k / 10, (k + 1) / 10, label, az, el, track=track, distance=cm / 100)
            for k, label, track, az, el, cm in rows
        ]


@pytest.mark.parametrize("version", ["2024", "2025"])
@pytest.mark.parametrize("average", ["micro", "macro"])
def test_scores_with_distance_agree_with_the_organisers(version, average):
    expected = json.loads((DATA / "seld_scores_distance/expected.json").read_text())
    expected, options = expected[version][average], {"version": version, "average": average}
    pair = [list(with_distances(version, side)) for side in ("reference", "system")]
    scores = seld_scores(*pair, **options)._asdict()
    error = scores["relative_distance_error"] = relative_distance_error(*pair, **options)
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    interval = bootstrap_score(relative_distance_error, *pair, n_resamples=20, **options)
    assert interval.low < interval.estimate == pytest.approx(error)
    if average == "macro":
        by_class = class_report(*pair, version=version)["relative_distance_error"]
        assert by_class.mean() == pytest.approx(error)


def test_distance_rules():
    def at(distance, label="a"):
        return [Event(0, 1, label, 0, 0, distance=distance)]

    assert seld_scores([at(2)], [at(4)], version="2024").f1 == 1
    assert seld_scores([at(2)], [at(4.1)], version="2024").f1 == 0
    assert seld_scores([at(None)], [at(9)], version="2024").f1 == 1
    assert relative_distance_error([at(2)], [[]]) == 1
    pair = [at(2) + at(2, "missed")], [at(3)]
    assert relative_distance_error(*pair, average="macro") == 0.5
    assert seld_scores(*pair, version="2024", average="macro") == (0.5, 0.5, 0, 0.5)
    assert "neg_relative_distance_error" in seld_scorers(version="2025")
    with pytest.raises(InputError, match="distances"):
        seld_scores([at(2)], [at(None)], version="2024")


@pytest.mark.parametrize("version", ["2020", "2022", "2024", "2025"])
@pytest.mark.parametrize("elevations", [(None, None), (None, 60), (60, None)])
def test_azimuths_are_compared_where_an_elevation_is_unknown(version, elevations):
    pair = [[(0, 1, "a", 175, elevations[0])]], [[(0, 1, "a", -170, elevations[1])]]
    assert seld_scores(*pair, version=version) == pytest.approx((0, 1, 15, 1))
