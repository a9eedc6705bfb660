import json

import numpy as np
import pytest
from helpers import DATA

from sklearn_sed import FrameScores
from sklearn_sed.exceptions import InputError
from sklearn_sed.metrics import psds
from sklearn_sed.metrics._runs import all_runs

# sed_scores_eval needs pandas 2, so its figures are stored instead of computed.
GOLDEN = json.loads((DATA / "psds.json").read_text())


@pytest.mark.parametrize("case", GOLDEN["cases"])
def test_agrees_with_sed_scores_eval(case):
    y_true = [recording["events"] for recording in GOLDEN["recordings"]]
    y_score = [
        FrameScores(np.transpose(r["percent"]) / 100, GOLDEN["frame_rate"], GOLDEN["classes"])
        for r in GOLDEN["recordings"]
    ]
    assert psds(y_true, y_score, **case["options"]) == pytest.approx(case["psds"], abs=1e-6)


def test_perfect_useless_and_missing_scores():
    y_true = [[(1, 2, "a"), (1.5, 3, "a")]]
    active = (np.arange(100) // 10)[:, None]
    assert psds(y_true, [FrameScores(np.isin(active, [1, 2]), 10, ["a"])]) == 1
    assert psds(y_true, [FrameScores(0 * active, 10, ["a"])]) == 0
    assert psds(y_true, [FrameScores(0 * active, 10, ["b"])]) == 0
    with pytest.raises(InputError, match="FrameScores"):
        psds(y_true, y_true)


@pytest.mark.parametrize("size", [1, 2, 7, 30, 62, 63, 300])
def test_runs_are_those_of_every_threshold(size, rng):
    values = rng.choice([-1, 0, 0.25, 0.5, 0.75, 1], size)
    bounds, levels = all_runs(values)
    for threshold in (0, 0.25, 0.5, 0.75, 1):
        expected = np.flatnonzero(np.diff(values >= threshold, prepend=False, append=False))
        alive = bounds[(levels[:, 0] >= threshold) & (threshold > levels[:, 1])]
        assert sorted(alive.ravel()) == expected.tolist()
