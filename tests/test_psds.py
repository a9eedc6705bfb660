import json

import numpy as np
import pytest
from helpers import DATA

from sklearn_sed import FrameScores
from sklearn_sed.exceptions import InputError
from sklearn_sed.metrics import psds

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
