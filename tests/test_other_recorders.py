"""What an ear ignores, a model ignores."""

import numpy as np
import pytest
import soxr
from helpers import small_crnn, tiny, tones
from hypothesis import given, strategies as st
from scipy.signal import lfilter
from sklearn.pipeline import make_pipeline

import sklearn_sed as sed
from sklearn_sed import Recording
from sklearn_sed.exceptions import AudioError
from sklearn_sed.metrics import segment_f1_score
from sklearn_sed.runtime import Stream

TONES = {"a": (1000, 0.02), "b": (3000, 0.02)}
CHANGES = {
    "quieter": lambda x: x / 100,
    "louder": lambda x: x * 10,
    "inverted": lambda x: -x,
    "antiphase": lambda x: np.stack([x, -x]),
    "one dead channel": lambda x: np.stack([x, 0 * x]),
    "offset": lambda x: x + 0.2,
}


def f1(model, X, y):
    return segment_f1_score(y, model.predict(X), segment=0.1)


@pytest.fixture(scope="module", params=["gmm", "classifier", "lstm", "crnn"])
def model(request):
    steps = {
        "gmm": (sed.MFCCDelta(), sed.GMMEventDetector(2, random_state=0)),
        "classifier": (sed.MelBandEnergy(mono=True), sed.FrameClassifierDetector(random_state=0)),
        "lstm": (sed.MFCCDelta(), tiny(sed.MultiLabelLSTMDetector)),
        "crnn": (sed.AdaptiveBands(), tiny(sed.CRNNDetector)),
    }
    return make_pipeline(*steps[request.param]).fit(*tones(TONES, 4))


@pytest.mark.parametrize("change", CHANGES)
def test_scores_stay_the_same(model, change):
    original = tones(TONES, 5)[0][-1]
    before, after = model.predict_proba(
        [original, Recording(CHANGES[change](original.samples), 16_000)]
    )
    # Removing an offset also takes a trace of the noise under it.
    np.testing.assert_allclose(
        after.values, before.values, atol=0.03 if change == "offset" else 1e-3
    )


@pytest.mark.parametrize("lead", [0, 1e-5, 0.3], ids=["zeros", "dither", "loud"])
def test_a_frame_ignores_what_came_a_second_earlier_or_later(lead, rng):
    X, y = tones(TONES, 3)
    model = make_pipeline(sed.MFCCDelta(), sed.GMMEventDetector(1)).fit(X, y)
    other = rng.normal(0, lead, 32_000)
    a, b = model.predict_proba([X[0], Recording(np.r_[other, X[0].samples, other], 16_000)])
    np.testing.assert_allclose(a.values[25:-25], b.values[125:-125], atol=1e-4)


def test_a_network_takes_any_rate_that_holds_its_classes():
    X, y = tones({"a": (2000, 0.02), "b": (5000, 0.02)}, 10, rate=44_100)
    model = make_pipeline(sed.MelBandEnergy(), small_crnn(max_epochs=25)).fit(X[:7], y[:7])
    copies = [Recording(soxr.resample(r.samples, 44_100, 16_000), 16_000) for r in X[7:]]
    assert f1(model, copies, y[7:]) > f1(model, X[7:], y[7:]) - 0.03 > 0.82
    with pytest.raises(AudioError, match="sampled at 8000 Hz"):
        model.predict([Recording(soxr.resample(X[7].samples, 44_100, 8000), 8000)])
    with pytest.raises(AudioError, match="sampled at 8000 Hz"):
        Stream(model, 8000)


@pytest.mark.parametrize(
    ("steps", "rate"),
    [
        ((sed.MFCCDelta(), sed.GMMEventDetector(1)), 22_050),
        ((sed.MelBandEnergy(), tiny(sed.CRNNDetector, augment=False)), 22_050),
        ((sed.MelBandEnergy(), tiny(sed.CRNNDetector)), 6000),
    ],
)
def test_missing_bands_that_a_model_needs_are_refused_by_content(steps, rate):
    X, y = tones({"a": (2000, 0.02), "b": (5000, 0.02)}, 5, rate=44_100)
    model = make_pipeline(*steps).fit(X[:4], y[:4])
    copy = soxr.resample(soxr.resample(X[4].samples, 44_100, rate), rate, 44_100)
    with pytest.raises(AudioError, match="empty above"):
        model.predict([Recording(copy, 44_100)])
    with pytest.raises(AudioError, match="empty above"):
        Stream(model, 44_100).push(copy)
    dull = lfilter([1], [1, -0.98], lfilter([1], [1, -0.9], X[4].samples)) / 500
    assert len(model.predict([Recording(dull, 44_100), X[4]])) == 2  # another microphone passes


def test_digital_silence_is_not_taken_for_the_background():
    X, y = tones(TONES, 5)
    model = make_pipeline(sed.MFCCDelta(), sed.GMMEventDetector(2, random_state=0)).fit(
        X[:4], y[:4]
    )
    padded = Recording(np.r_[np.zeros(80_000), X[4].samples], 16_000)
    assert f1(model, [padded], [[(e.onset + 5, e.offset + 5, e.label) for e in y[4]]]) > 0.85


def test_absolute_levels_hear_loudness(rng):
    X = [Recording(level * rng.standard_normal(16_000), 8000) for level in [0.1, 0.001] * 3]
    y = [[(0, 2, "loud")], []] * 3
    detector = sed.GMMEventDetector(1, absolute_levels=True)
    assert make_pipeline(sed.MFCCDelta(), detector).fit(X[:4], y[:4]).score(X[4:], y[4:]) == 1


@given(st.sampled_from([sed.MelBandEnergy, sed.GCCPHAT, sed.SALSALite]), st.floats(0.01, 0.5))
def test_an_offset_leaves_features_as_they_were(cls, offset):
    samples = 0.01 * np.random.default_rng(0).standard_normal((2, 8000))
    X = [Recording(samples, 8000), Recording(samples + [[offset], [-offset]], 8000)]  # noqa: RUF005
    before, after = cls().fit(X[:1]).transform(X)[:, 0]
    # Whitening gives the lowest bin, from which a trace of noise goes too, a full say.
    assert np.abs(after.values - before.values).mean() < 0.03 * before.values.std()


def test_infrasound_is_not_taken_for_an_offset():
    rumble = Recording(np.sin(2 * np.pi * 12 * np.arange(8000) / 400), 400)
    features = sed.MelBandEnergy(20, frame_duration=0.5, hop_duration=0.05).fit_transform([rumble])
    levels = features[0, 0].values[20:-20, :, 0]
    assert levels[:, 0].min() > 0 and np.ptp(levels[:, 0]) < 0.1


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([(48_000, 1)] * 3 + [(8000, 1)], 48_000),
        ([(48_000, 1)] * 3 + [(8000, 60)], 48_000),
        ([(48_000, 60)] + [(8000, 1)] * 3, 48_000),
        ([(48_000, 1)] * 3 + [(44_100, 1), (8000, 1)], 44_100),
        ([(16_000, 1)] * 3 + [(96_000, 1)], 16_000),
    ],
)
def test_an_odd_file_does_not_set_the_rate(files, expected):
    X = [Recording(np.zeros(rate * seconds, "f"), rate) for rate, seconds in files]
    assert sed.MelBandEnergy().fit(X).sample_rate_ == expected


@pytest.mark.parametrize(
    "classes",
    [{"a": (3000, 0.05), "b": (3350, 0.05)}, {"a": (3000, 0.05), "b": (3000, 0.1)}],
    ids=["two semitones", "six decibels"],
)
def test_augmentation_keeps_close_classes_apart(classes):
    X, y = tones(classes, rate=44_100)
    model = make_pipeline(sed.MelBandEnergy(), small_crnn(max_epochs=20)).fit(X[:6], y[:6])
    assert f1(model, X[6:], y[6:]) > 0.85


def test_detections_have_a_peak_and_a_band():
    X, y = tones(TONES, 6)
    model = make_pipeline(sed.MelBandEnergy(), sed.GMMEventDetector(2, random_state=0))
    found = [event for events in model.fit(X[:4], y[:4]).predict(X[4:]) for event in events]
    assert {event.label for event in found} == {"a", "b"}
    for event in found:
        hertz = TONES[event.label][0]
        assert 0.8 * hertz < event.low_frequency < hertz < event.high_frequency < 1.2 * hertz
        assert event.score <= event.peak_score <= 1
