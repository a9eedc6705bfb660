from copy import copy

import numpy as np
import pytest
from helpers import same_scores, tiny
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

from sklearn_sed import (
    CRNNSELD,
    GCCPHAT,
    CRNNDetector,
    Events,
    Features,
    FrameClassifierDetector,
    FrameScores,
    GMMEventDetector,
    IntensityVector,
    MelBandEnergy,
    MFCCDelta,
    MultiLabelLSTMDetector,
    Recording,
    SALSALite,
    make_detector,
)
from sklearn_sed._corpus import _layout
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.detectors._mixtures import log_likelihoods
from sklearn_sed.exceptions import InputError
from sklearn_sed.metrics import segment_f1_score, seld_scores

SMALL = {"hidden_size": 32, "batch_size": 8, "learning_rate": 0.01, "random_state": 0}
SMALL_CRNN = {**SMALL, "filters": (8, 16, 16), "block_frames": 128}
QUICK = [
    GMMEventDetector(2, random_state=0),
    FrameClassifierDetector(context=1, random_state=0),
    tiny(MultiLabelLSTMDetector),
    tiny(CRNNDetector),
]
every_detector = pytest.mark.parametrize("detector", QUICK, ids=lambda d: type(d).__name__)


@pytest.mark.parametrize(
    ("features", "detector"),
    [
        ("mfcc", GMMEventDetector(random_state=0)),
        ("mfcc", FrameClassifierDetector(random_state=0)),
        ("mfcc", FrameClassifierDetector(RandomForestClassifier(10), random_state=0)),
        ("mfcc", MultiLabelLSTMDetector(max_epochs=20, block_frames=128, **SMALL)),
        ("mel", CRNNDetector(max_epochs=15, **SMALL_CRNN)),
    ],
)
def test_detectors_learn(features, detector, scenes, request):
    X, y = request.getfixturevalue(features), scenes.target
    predicted = detector.fit(X[:12], y[:12]).predict(X[12:])
    always = [[(0, 6, label) for label in scenes.classes]] * 4
    assert segment_f1_score(y[12:], always, segment=0.2) < 0.55
    assert segment_f1_score(y[12:], predicted, segment=0.2) > 0.8


@pytest.mark.parametrize(
    ("array", "spatial", "worst_error", "least_f1"),
    [
        ("tetrahedral", GCCPHAT(mic_positions="tetrahedral"), 25, 0.45),
        ("foa", IntensityVector(), 40, 0.25),
        ("tetrahedral", SALSALite(mic_positions="tetrahedral"), 45, 0.25),
    ],
)
def test_localizers_learn(array, spatial, worst_error, least_f1):
    scenes = make_soundscapes(20, duration=6, n_classes=2, snr=(10, 20), mic_positions=array)
    X, y = make_union(MelBandEnergy(), spatial).fit_transform(scenes.data), scenes.target
    detector = CRNNSELD(transfer_from="sed", max_epochs=15, **SMALL_CRNN).fit(X[:16], y[:16])
    scores = seld_scores(y[16:], detector.predict(X[16:]))
    assert scores.localization_error < worst_error  # guessing gives 90
    assert scores.f1 == detector.score(X[16:], y[16:]) > least_f1


@pytest.mark.parametrize("array", ["tetrahedral", "foa", "stereo"])
def test_the_best_localizer_learns(array):
    scenes = make_soundscapes(20, duration=6, n_classes=2, snr=(10, 20), mic_positions=array)
    X, y = scenes.data, scenes.target
    model = make_detector(mic_positions=array).set_params(features__bands__n_mels=32)
    model[-1].set_params(n_networks=1, max_epochs=12, **SMALL_CRNN)
    found = model.fit(X[:16], y[:16]).predict(X[16:])
    scores = seld_scores(y[16:], found, version="2025" if array == "stereo" else "2022")
    assert scores.localization_error < 35 and scores.f1 > 0.65  # guessing gives 90 degrees
    assert model[-1].plan_.augment.low_pass and not model[-1].plan_.sel_augment.low_pass


@pytest.mark.parametrize(
    "detector",
    [FrameClassifierDetector(LinearSVC()), CRNNDetector(max_epochs=10, **SMALL)],
    ids=["classifier", "crnn"],
)
def test_a_users_own_embeddings(detector, rng):
    starts = rng.integers(0, 15, 12)
    active = [(np.arange(20) >= start) & (np.arange(20) < start + 5) for start in starts]
    X = [Features(1000 + rng.normal(size=(20, 16)) + 2 * a[:, None], frame_rate=1) for a in active]
    y = [[(max(0, start - 0.5), start + 4.5, "x")] for start in starts]
    assert detector.fit(X[:8], y[:8]).score(X[8:], y[8:]) > 0.9


@every_detector
def test_unusual_but_normal_data(detector, scenes):
    silence, blip = Recording(np.zeros(32_000), 16_000), Recording(np.ones(10), 16_000)
    X = MFCCDelta().fit_transform([*scenes.data[:2], silence, blip, silence])
    overlapping = [(0, 2, "a"), (1, 3, "a"), (4, 4, "point"), (5.5, 6.3, "a")]
    y = [overlapping, [(1, 1.1, "five frames"), (6.1, 6.2, "beyond")], [], [], [(0, 2, "hush")]]
    with pytest.warns(UserWarning, match="too few.*'beyond': 0, 'five frames': 5, 'point': 1"):
        detector = clone(detector).fit(X, y)
    assert list(detector.classes_) == ["a", "beyond", "five frames", "hush", "point"]
    assert all(np.isfinite(scores.values).all() for scores in detector.predict_proba(X))
    assert all(event.offset <= 10 / 16_000 for event in detector.predict(X)[3])
    assert list(detector.set_params(threshold=1).predict(X)) == [Events()] * 5
    assert detector.predict(X[:0]).shape == (0,)


@every_detector
@pytest.mark.parametrize("samples", [1, 8000])
def test_a_class_may_fill_the_audio_but_is_never_in_digital_silence(detector, samples):
    hum, silence = (Recording(level * np.cos(np.arange(samples)), 8000) for level in (0.5, 0.0))
    X = MelBandEnergy().fit_transform([hum, silence])
    heard, silent = clone(detector).fit(X[:1], [[(0, 1, "hum")]]).predict_proba(X)
    assert np.median(heard.values) > 0.5
    assert silent.values.max() == 0


@pytest.mark.parametrize("detector", QUICK[:2], ids=["gmm", "classifier"])
def test_blocks_give_the_whole_recordings_scores(detector, mfcc, scenes, monkeypatch):
    detector = clone(detector).fit(mfcc[:4], scenes.target[:4])
    whole = detector.predict_proba(mfcc[5:6])[0].values
    monkeypatch.setattr(_layout, "BLOCK_FRAMES", 7)
    np.testing.assert_allclose(detector.predict_proba(mfcc[5:6])[0].values, whole, atol=1e-5)


def test_a_long_recording_loses_no_event_at_an_edge_or_the_tail(gmm, scenes):
    # Absolute levels, or each repeat would be measured against the one before it.
    gmm = clone(gmm).set_params(gmmeventdetector__absolute_levels=True)
    gmm.fit(scenes.data[:12], scenes.target[:12])
    scene = scenes.data[12]
    (once,) = gmm.predict([scene])
    (repeated,) = gmm.predict([Recording(np.tile(scene.samples, 40), 16_000)])
    inner = [event for event in once if event.onset > 1 and event.offset < 5.5]
    found = {(round(event.onset, 3), round(event.offset, 3)) for event in repeated}
    wanted = {
        (round(e.onset + 6 * k, 3), round(e.offset + 6 * k, 3)) for e in inner for k in range(40)
    }
    assert wanted and wanted <= found
    assert max(e.offset for e in repeated) == pytest.approx(234 + max(e.offset for e in once))


def test_decoding_changes_without_refitting(mfcc, scenes):
    detector = GMMEventDetector(2, random_state=0).fit(mfcc[:8], scenes.target[:8])
    scores = detector.predict_proba(mfcc[8:])

    def labels():
        return {event.label for events in detector.predict(mfcc[8:]) for event in events}

    assert labels() == {"alarm", "bird", "engine"}
    detector.set_params(threshold={"bird": 1.0})
    assert labels() == {"alarm", "engine"}
    detector.set_params(min_duration=100)
    assert labels() == set()
    assert same_scores(detector.predict_proba(mfcc[8:]), scores)
    with pytest.raises(InputError, match="threshold"):
        detector.set_params(threshold=50).predict(mfcc)


def test_default_decoding_follows_each_class(mfcc):
    y = [[(0, 6, "drone"), *((k / 2, k / 2 + 0.03, "chirp") for k in range(10))]]
    settings = GMMEventDetector(1).fit(mfcc[:1], y).decoding_
    assert max(settings["chirp"][1:4]) < 0.03 < 0.2 < min(settings["drone"][1:4])


def test_gmm_scores_are_scikit_learns(gmm, rng):
    frames, mixtures = rng.normal(size=(5, 60)), gmm[-1].active_.values()
    expected = np.transpose([mixture.score_samples(frames) for mixture in mixtures])
    np.testing.assert_allclose(log_likelihoods(frames, mixtures), expected)


def test_gmm_background_from_the_same_files_only():
    X = [Features(np.full((100, 1), level), 50) for level in (0, 10)]
    y = [[(0, 1, "a")], []]
    means = [
        GMMEventDetector(1, background=choice).fit(X, y).background_["a"].means_[0, 0]
        for choice in ("same_files", "all")
    ]
    assert means == pytest.approx([-1, 1 / 3])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([[]], "2 recordings and y has 1"),
        ([[], [(2, 1, "a")]], "scene 1: offset 1 is before onset 2"),
        ([[(500, 1500, "a")], []], "scene 0 lasts 6 s.*milliseconds"),
        ([(0, 1, "a"), (1, 2, "a")], "one list of such rows for each recording"),
        ([[], []], "nothing to learn"),
    ],
)
def test_bad_labels(mfcc, y, message):
    with pytest.raises(InputError, match=message):
        GMMEventDetector().fit(mfcc[:2], y)


def test_bad_features(gmm, scenes, mel):
    X, y = scenes.data[:2], scenes.target[:2]
    cases = {
        "scene 0 has features of": MelBandEnergy(),
        "scene 0 has a frame rate of 100": MFCCDelta(hop_duration=0.01),
        "scene 0 were made with sample_rate=8000": MFCCDelta(sample_rate=8000),
    }
    for message, featurizer in cases.items():
        with pytest.raises(InputError, match=message):
            gmm[-1].predict(featurizer.fit_transform(X))
    clocks = [(row[0], Features(row[0].values, 100)) for row in mel[:2]]
    with pytest.raises(InputError, match=r"last 3\.01 and 6\.02 s"):
        GMMEventDetector().fit(clocks, y)
    with pytest.raises(InputError, match="featurizer"):
        GMMEventDetector().fit(["a.wav", "b.wav"], y)
    with pytest.raises(InputError, match=r"scene 0: .* no direction"):
        CRNNSELD().fit(mel[:2], y)


def test_an_events_score_is_above_the_threshold(gmm):
    values = np.tile([[0.9], [0.9], [0], [0], [0]], (4, 1))
    detector = copy(gmm[-1]).set_params(threshold=0.8, smoothing=0, min_gap=1)
    (event,) = detector.decode(FrameScores(values, 50, ["bird"]))
    assert event.score == 0.9
