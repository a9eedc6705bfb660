"""Files from released versions give what they gave then. Never regenerate anything here."""

import json

import numpy as np
import pytest
from helpers import DATA, Small

from sklearn_sed import Recording
from sklearn_sed.io import load_model, save_model

NAMES = {
    1: ["gmm", "frames", "lstm", "crnn", "seld", "foa", "tuned"],
    2: ["best", "seld", "lstm", "ensemble"],
}


def pinned_inputs():
    """Four channels that need no random generator, whose stream might change.

    One spans many prediction windows, and the other is resampled and shorter than one.
    """
    recordings = []
    for seconds, rate in [(9.37, 8000), (0.45, 11_025)]:
        time = np.arange(round(seconds * rate)) / rate + np.arange(4)[:, None] * 9e-5
        sweep = np.sin(2500 * time + 900 * np.sin(3 * time)) * (np.sin(2.2 * time) > 0.2)
        chirps = np.sin(14_000 * time + 90 * np.sin(40 * time)) * (np.sin(3.1 * time + 1) > 0.5)
        hiss = np.sin(1e6 * (time + np.arange(4)[:, None]) ** 2)
        recordings.append(Recording(0.03 * sweep + 0.02 * chirps + 0.004 * hiss + 0.001, rate))
    return recordings


@pytest.mark.parametrize("resave", [False, True])
@pytest.mark.parametrize(("version", "name"), [(v, name) for v in NAMES for name in NAMES[v]])
def test_a_file_gives_its_pinned_scores_and_events(version, name, resave, tmp_path):
    folder = DATA / f"format_{version}"
    model = load_model(folder / f"{name}.safetensors")
    if resave:
        save_model(model, tmp_path / "again")
        model = load_model(tmp_path / "again")
    arrays = np.load(folder / "pinned_scores.npz")
    for index, scores in enumerate(model.predict_proba(pinned_inputs())):
        np.testing.assert_allclose(scores.values, arrays[f"{name}_{index}_values"], atol=2e-3)
        assert (scores.directions is not None) == (f"{name}_{index}_directions" in arrays)
        if scores.directions is not None:
            pinned = arrays[f"{name}_{index}_directions"]
            np.testing.assert_allclose(scores.directions, pinned, atol=2e-3)
    expected = json.loads((folder / "pinned_events.json").read_text())[name]
    for events, rows in zip(model.predict(pinned_inputs()), expected, strict=True):
        assert [event.label for event in events] == [row["label"] for row in rows]
        for event, row in zip(events, rows, strict=True):
            assert (event.onset, event.offset) == pytest.approx((row["onset"], row["offset"]))
            assert event.score == pytest.approx(row["score"], abs=2e-3)
            place = (event.azimuth, event.elevation)
            assert place == pytest.approx((row["azimuth"], row["elevation"]), abs=0.2)
            assert event.distance == pytest.approx(row.get("distance"), abs=0.02)
            assert len(event.trajectory or ()) == row["turns"]


def test_a_users_module_gives_its_pinned_scores():
    model = load_model(DATA / "format_2" / "network.safetensors", trusted=[Small])
    pinned = np.load(DATA / "format_2" / "network_scores.npy")
    np.testing.assert_allclose(
        model.predict_proba(pinned_inputs()[:1])[0].values, pinned, atol=2e-3
    )
