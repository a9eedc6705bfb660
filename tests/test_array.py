"""Directions from an array's geometry."""

import copy
import json
import math

import numpy as np
import pytest
import soundfile
from helpers import assert_same_events, plane_wave, run, streamed
from hypothesis import given, settings, strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from typer.testing import CliRunner

import sklearn_sed as sed
from sklearn_sed import ArrayLocalizer, Event, Events, Recording
from sklearn_sed.cli import app
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.exceptions import AudioError, InputError, ModelFileError
from sklearn_sed.geometry import angle_between, resolve_positions, to_vector
from sklearn_sed.io import export_onnx, load_model, read_event_table, save_model, write_event_table
from sklearn_sed.metrics import seld_scorers, seld_scores
from sklearn_sed.runtime import Stream
from sklearn_sed.runtime._array import StreamingLocator

RATE = 16_000
TETRAHEDRON = resolve_positions("tetrahedral")
PAIR = np.array([[0, 0.1, 0], [0, -0.1, 0]])
SQUARE = 0.05 * np.array([[1, 1, 0], [1, -1, 0], [-1, -1, 0], [-1, 1, 0]])


def scene(positions, *sources, seconds=3, rate=RATE):
    """Render (onset, offset, azimuth, elevation, low Hz, high Hz) as plane waves of noise."""
    rng, size = np.random.default_rng(0), seconds * rate
    frequencies, times = np.fft.rfftfreq(size, 1 / rate), np.arange(size) / rate
    samples = 0.001 * rng.standard_normal((len(positions), size))
    for onset, offset, azimuth, elevation, low, high in sources:
        spectrum = np.fft.rfft(0.1 * rng.standard_normal(size) * (onset < times) * (times < offset))
        spectrum *= (low < frequencies) & (frequencies < high)
        leads = np.asarray(positions) @ to_vector(azimuth, elevation) / 343
        samples += np.fft.irfft(spectrum * np.exp(2j * np.pi * np.outer(leads, frequencies)))
    return Recording(samples, rate)


def locate(positions, recording, *events):
    return ArrayLocalizer(None, positions).locate([recording], [events])[0]


def error(event, azimuth, elevation):
    return angle_between(to_vector(event.azimuth, event.elevation), to_vector(azimuth, elevation))


@pytest.fixture(scope="module")
def localizer(array_scenes):
    """It sees no direction."""
    detector = make_pipeline(sed.MFCCDelta(), sed.GMMEventDetector(4, random_state=0))
    y = [[(e.onset, e.offset, e.label) for e in events] for events in array_scenes.target[:12]]
    return ArrayLocalizer(detector, "tetrahedral").fit(array_scenes.data[:12], y)


@settings(max_examples=12)
@given(st.floats(-180, 180), st.floats(-90, 90), st.sampled_from(["foa", "tetrahedral"]))
def test_a_plane_wave_is_found(azimuth, elevation, array):
    positions = None if array == "foa" else TETRAHEDRON
    recording = plane_wave(positions, to_vector(azimuth, elevation))
    (event,) = locate(array, recording, (0, 0.5, "a"))
    assert error(event, azimuth, elevation) < 3 and event.trajectory is None


@pytest.mark.parametrize(
    ("positions", "band", "rate"),
    [
        (25 * TETRAHEDRON, (3000, 7000), RATE),  # its peaks are narrower than the grid
        (50 * TETRAHEDRON, (40, 140), 2000),
        (TETRAHEDRON / 2, (30_000, 45_000), 96_000),
        (np.random.default_rng(0).uniform(-0.1, 0.1, (16, 3)), (300, 4000), RATE),
    ],
)
def test_other_sizes_and_rates(positions, band, rate):
    recording = scene(positions, (0.4, 0.9, -130, 25, *band), seconds=1, rate=rate)
    event = Event(0.4, 0.9, "a", low_frequency=band[0], high_frequency=band[1])
    assert error(locate(positions, recording, event)[0], -130, 25) < 6


@pytest.mark.parametrize(
    ("positions", "source", "azimuth", "elevation"),
    [
        (PAIR, (40, 0), 40, None),
        (PAIR, (140, 0), 40, None),
        (PAIR, (90, 60), 30, None),  # 60 degrees from the axis
        (PAIR[::-1], (-70, 0), -70, None),
        ([[x, 0, 0] for x in (0, 0.04, 0.1)], (-120, 0), 120, None),
        (SQUARE, (-150, -30), -150, None),
        (SQUARE[:, ::-1], (150, -20), 30, -20),  # upright, and facing the front
    ],
)
def test_an_array_gives_only_what_it_can_tell(positions, source, azimuth, elevation):
    recording = scene(positions, (0.3, 0.9, *source, 200, 7000), seconds=1)
    (event,) = locate(positions, recording, (0.3, 0.9, "a"))
    assert (event.azimuth, event.elevation) == pytest.approx((azimuth, elevation), abs=3)


def test_simultaneous_events_are_told_apart_by_their_bands():
    recording = scene(TETRAHEDRON, (1, 2, 60, 10, 500, 1500), (1, 2, -90, -20, 2500, 7000))
    low = Event(1, 2, "low", low_frequency=500, high_frequency=1500)
    high = Event(1, 2, "high", low_frequency=2500, high_frequency=7000)
    found = locate("tetrahedral", recording, low, high)
    assert error(found[0], 60, 10) < 6 and error(found[1], -90, -20) < 6


def test_a_source_that_was_there_before_is_not_taken():
    recording = scene(TETRAHEDRON, (0, 3, 60, 10, 200, 7000), (1.5, 2, -90, -20, 2000, 2600))
    louder = scene(TETRAHEDRON, (1.5, 2, -90, -20, 2000, 2600)).samples
    recording = Recording(recording.samples + 4 * louder, RATE)
    found = locate("tetrahedral", recording, (0, 3, "long"), (1.5, 2, "short"))
    assert error(found[0], 60, 10) < 5 and error(found[1], -90, -20) < 10


def test_two_sources_in_a_row_give_no_direction_between_them():
    recording = scene(TETRAHEDRON, (0, 2, 90, 0, 200, 7000), (2, 4, -30, 0, 200, 7000), seconds=4)
    path = locate("tetrahedral", recording, (0, 4, "a"))[0].path()
    np.testing.assert_allclose(path[:, 1], np.where(path[:, 0] < 1.95, 90, -30), atol=4)


@pytest.mark.parametrize("array", ["foa", "tetrahedral"])
def test_moving_sources_are_followed(array):
    scenes = make_soundscapes(
        3, duration=6, polyphony=1, snr=(10, 20), mic_positions=array, moving=1
    )
    found = ArrayLocalizer(None, array).locate(scenes.data, scenes.target)
    assert any(event.trajectory for events in found for event in events)
    assert seld_scores(scenes.target, found, version="2024").localization_error < 5


def test_gain_offset_and_what_else_is_known_stay_out_of_it():
    recording = scene(TETRAHEDRON, (1, 2, 60, 10, 500, 5000))
    labels = Events([Event(1, 2, "a", 5, 5, score=0.7)], reviewed=[(0, 2)])
    X = [recording, Recording(1e-3 * recording.samples + 1e-3, RATE), recording]
    first, second, empty = ArrayLocalizer(None, "tetrahedral").locate(X, [labels, labels, []])
    assert (first.reviewed, first[0].score, empty) == (labels.reviewed, 0.7, [])
    assert error(first[0], 60, 10) < 3
    assert_same_events(first, second)


@pytest.mark.parametrize("gains", [[0, 0, 0, 0], [1, 1, 0, 1], None])
def test_no_direction_is_made_up_from_dead_or_copied_channels(gains):
    samples = scene(TETRAHEDRON, (1, 2, 60, 10, 500, 5000)).samples
    samples = samples[[0] * 4] if gains is None else samples * np.array(gains)[:, None]
    with pytest.warns(UserWarning, match="get no direction"):
        assert locate("tetrahedral", Recording(samples, RATE), (1, 2, "a"))[0].azimuth is None


def test_it_localizes_without_labelled_directions(localizer, array_scenes):
    X, y = array_scenes.data[12:], array_scenes.target[12:]
    found, detected = localizer.predict(X), localizer.estimator_.predict(X)
    assert localizer.score(X, y) == seld_scores(y, found).f1 > 0.7
    assert seld_scores(y, localizer.locate(X, y)).f1 > 0.95
    assert localizer.score(X, detected) == 1
    for events, plain in zip(found, detected, strict=True):
        assert [(e.onset, e.offset, e.score) for e in events] == [
            (e.onset, e.offset, e.score) for e in plain
        ]


def test_a_fitted_model_needs_no_fit(localizer, array_scenes, tmp_path):
    X = array_scenes.data[15:]
    wrapped = ArrayLocalizer(localizer.estimator_, TETRAHEDRON)
    frozen = ArrayLocalizer(FrozenEstimator(localizer.estimator_), "tetrahedral").fit(X, [[]])
    for model in (wrapped, frozen, make_pipeline(localizer)):
        save_model(model, tmp_path / "model")
        assert load_model(tmp_path / "model").predict(X)[0] == localizer.predict(X)[0]
    with pytest.raises(NotFittedError):
        clone(wrapped).predict(X)
    with pytest.raises(ModelFileError, match="not fitted"):
        save_model(clone(wrapped), tmp_path / "model")


def test_a_search_finds_the_order_of_the_channels(localizer, array_scenes):
    model = ArrayLocalizer(FrozenEstimator(localizer.estimator_), "tetrahedral")
    grid = {"mic_positions": [TETRAHEDRON[::-1], TETRAHEDRON]}
    search = GridSearchCV(model, grid, scoring=seld_scorers()["f1"], cv=2, error_score="raise")
    assert search.fit(array_scenes.data[14:], array_scenes.target[14:]).best_index_ == 1


@pytest.mark.parametrize("sizes", [[10**6], [700, 9001]])
def test_a_stream_gives_the_same_events(localizer, array_scenes, sizes):
    recording = Recording(np.hstack([r.samples for r in array_scenes.data[14:]]), RATE)
    stream = Stream(localizer, RATE, interval=0.2)
    assert_same_events(
        streamed(stream, recording.samples, sizes), localizer.predict([recording])[0]
    )
    with pytest.raises(AudioError, match=r"2 channel.*4 microphones"):
        Stream(localizer, RATE).push(np.zeros((2, 100)))


def test_a_stream_forgets_old_audio_and_cuts_long_events(localizer, monkeypatch):
    monkeypatch.setattr(StreamingLocator, "longest_event", 2.0)
    always = ArrayLocalizer(copy.deepcopy(localizer.estimator_), "tetrahedral")
    always.estimator[-1].set_params(threshold=0.0, min_gap=0.5)
    stream = Stream(always, RATE, interval=0.5)
    samples = scene(TETRAHEDRON, (0, 20, 60, 10, 200, 7000), seconds=20).samples
    events = [e for chunk in np.split(samples, 40, axis=1) for e in stream.push(chunk)]
    assert events and all(e.duration < 3 and error(e, 60, 10) < 5 for e in events)
    assert stream._locator._audio.first > 5 * RATE


def test_a_model_for_mono_audio_gets_the_first_channel(scenes, array_scenes):
    detector = make_pipeline(sed.MelBandEnergy(12), sed.GMMEventDetector(2, random_state=0))
    model = ArrayLocalizer(detector, "tetrahedral").fit(scenes.data[:4], scenes.target[:4])
    recording = array_scenes.data[0]
    (found,), (plain,) = (
        model.predict([recording]),
        model.estimator_.predict([Recording(recording.samples[0], RATE)]),
    )
    assert plain and [e.onset for e in found] == [e.onset for e in plain]
    assert_same_events(streamed(Stream(model, RATE), recording.samples, [20_000]), found)


@pytest.mark.parametrize(
    ("positions", "message"),
    [
        (PAIR, r"scene 0 has 4 channel.*2 microphones"),
        (100 * TETRAHEDRON, "not centimetres"),
        ("stereo", "each microphone's x, y and z"),
        (TETRAHEDRON[:, :2], r"\(n, 3\)"),
        ([[0, 0, z] for z in range(4)], "upright line"),
        ([[0, 0, math.nan]] * 4, r"\(n, 3\)"),
    ],
)
def test_wrong_positions(localizer, array_scenes, positions, message):
    model = ArrayLocalizer(localizer.estimator_, positions)
    with pytest.raises(InputError, match=message):
        model.predict(array_scenes.data[:1])
    with pytest.raises(InputError, match=message):
        model.fit(array_scenes.data[:1], array_scenes.target[:1])


def test_wrong_models(localizer, array_scenes, tmp_path):
    X, y = array_scenes.data[:2], array_scenes.target[:2]
    inside = make_pipeline(sed.MFCCDelta(), ArrayLocalizer(sed.GMMEventDetector(), "foa"))
    for model, message in [
        (inside, "whole pipeline inside"),
        (ArrayLocalizer(sed.GMMEventDetector(), "foa"), "Put a featurizer"),
        (ArrayLocalizer(sed.MFCCDelta(), "foa"), "must be a detector"),
        (ArrayLocalizer(sed.CRNNSELD(), "foa"), "only detects"),
        (sed.EnsembleDetector([localizer]), "around the ensemble"),
    ]:
        with pytest.raises(InputError, match=message):
            model.fit(X, y)
    with pytest.raises(ModelFileError, match="--array"):
        export_onnx(localizer, tmp_path / "model.onnx")


@pytest.fixture
def folder(localizer, array_scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new").mkdir()
    soundfile.write("new/a.wav", array_scenes.data[15].samples.T, RATE, "FLOAT")
    save_model(localizer.estimator_, "plain")
    save_model(localizer, "located")
    return localizer.predict(["new/a.wav"])[0]


def test_detect(folder, array_scenes):
    def azimuths(*args):
        run("detect", *args, "new", "-o", "found.csv", "--overwrite")
        return [event.azimuth for event in read_event_table("found.csv")["a.wav"]]

    expected = np.array([event.azimuth for event in folder])
    assert azimuths("plain") == [None] * len(folder)
    assert azimuths("plain", "--array", "Tetrahedral") == pytest.approx(expected, abs=0.1)
    assert azimuths("located", "--set", "min_gap=none") == pytest.approx(expected, abs=0.1)
    mirrored = str((TETRAHEDRON * [1, -1, 1]).tolist())
    assert azimuths("located", "--array", mirrored) == pytest.approx(-expected, abs=3)

    detect = ["detect", "plain", "new", "-o", "other.csv", "--array"]
    assert "2 microphones" in run(*detect, PAIR.tolist(), status=3).output
    assert "'[[0,1,0]'" in run(*detect, "[[0,1,0]", status=1).output
    assert "Leave out --channel" in run(*detect, "foa", "--channel", 0, status=1).output

    write_event_table({"a.wav": array_scenes.target[15]}, "new/events.tsv")
    assert "localization_error" in run("evaluate", "new", "--model", "located", "--json").output


def test_listen(folder, array_scenes):
    arguments = f"listen plain - --sample-rate {RATE} --dtype float32 --array tetrahedral".split()
    result = CliRunner().invoke(app, arguments, input=array_scenes.data[15].samples.T.tobytes())
    found = sorted(json.loads(line)["azimuth"] for line in result.stdout.splitlines())
    assert found == pytest.approx(sorted(event.azimuth for event in folder), abs=0.1)
