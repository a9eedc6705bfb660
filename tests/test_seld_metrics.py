import json

import pytest
from helpers import DATA

from sklearn_sed.exceptions import InputError
from sklearn_sed.io import read_events
from sklearn_sed.metrics import localization_error, localization_recall, seld_scorers, seld_scores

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
