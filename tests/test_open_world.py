"""Audio that is mostly other sounds: synthetic and hard negatives, padding, and background."""

import numpy as np
import pytest
import soundfile
from helpers import run, small_crnn, tiny, tones
from hypothesis import given, strategies as st
from sklearn.pipeline import make_pipeline

import sklearn_sed as sed
from sklearn_sed import Events, Features, Recording
from sklearn_sed._corpus import build_corpus
from sklearn_sed.datasets import load_folder
from sklearn_sed.exceptions import AnnotationError
from sklearn_sed.metrics import false_alarms_per_hour, segment_f1_score
from sklearn_sed.nn import TrainingBatches, as_augmentation
from sklearn_sed.nn.training._augmenter import Augmenter
from sklearn_sed.nn.training._mining import MOST_CROPS, HardNegatives

RATE = 16_000
TONES = {"a": (1000, 0.02), "b": (3000, 0.02)}


def noise(seconds, seed=1):
    return np.random.default_rng(seed).normal(0, 0.003, round(seconds * RATE))


def sine(hertz, seconds):
    return 0.02 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE)


def seconds_found(model, samples):
    return sum(event.duration for event in model.predict([Recording(samples, RATE)])[0])


@pytest.fixture(scope="module")
def model():
    X, y = tones(TONES, 10, length=0.25)
    model = make_pipeline(sed.MelBandEnergy(), small_crnn(max_epochs=40)).fit(X[:8], y[:8])
    assert segment_f1_score(y[8:], model.predict(X[8:]), segment=0.1) > 0.85
    return model


def test_a_steady_tone_is_not_a_call(model):
    assert seconds_found(model, noise(20) + sine(3000, 20)) < 2


def test_a_call_at_another_pitch_is_not_the_class(model):
    X, _ = tones({"other": (1800, 0.02)}, 2, length=0.25)
    assert false_alarms_per_hour([[], []], model.predict(X), durations=4) == 0


def test_synthetic_negatives_are_made_only_where_the_labels_show_them_safe():
    rng, rows = np.random.default_rng(0), [(0.5, 0.8, "peep"), (2, 2.3, "hiss"), (4, 9, "alarm")]
    X = []
    for seed in range(4):
        samples = noise(12, seed)
        samples[8000:12_800] += sine(2000, 0.3)
        samples[32_000:36_800] += rng.normal(0, 0.03, 4800)
        samples[64_000:144_000] += sine(700, 5)
        X.append(Recording(samples, RATE))
    detector = tiny(sed.CRNNDetector, max_epochs=0, block_frames=128)
    augment = make_pipeline(sed.MelBandEnergy(), detector).fit(X, [rows] * 4)[-1].plan_.augment
    assert augment.shifted_negatives["peep"] > 0 == augment.shifted_negatives["hiss"]
    assert augment.steady_tones["peep"] > 0 == augment.steady_tones["alarm"]
    tags = [Events(tags=["peep"])] * 3 + [[]]
    augment = make_pipeline(sed.MelBandEnergy(), detector).fit(X, tags)[-1].plan_.augment
    assert augment.shifted_negatives == augment.steady_tones == 0


def test_a_long_sound_is_found_throughout():
    def engine(seconds, seed):
        samples = noise(seconds + 4, seed)
        samples[2 * RATE : -2 * RATE] += np.convolve(noise(seconds, seed + 9), [9] * 8, "same")
        return samples

    X = [Recording(engine(3, seed), RATE) for seed in range(5)]
    for steps in [
        (sed.MFCCDelta(), sed.GMMEventDetector(2, random_state=0)),
        (sed.MelBandEnergy(), small_crnn()),
    ]:
        model = make_pipeline(*steps).fit(X, [[(2, 5, "engine")]] * 5)
        assert seconds_found(model, engine(30, 7)) == pytest.approx(30, abs=1)


def test_zero_padding_is_no_cue_and_holds_no_event():
    def clip(has_call, is_padded, seed):
        samples, call = noise(2, seed), slice(8000 + 500 * seed, 16_000 + 500 * seed)
        samples[call] += has_call * sine(1300, 0.5)
        return np.pad(samples[call], (call.start, 2 * RATE - call.stop)) if is_padded else samples

    X = [Recording(clip(seed < 6, seed < 6, seed), RATE) for seed in range(12)]
    model = make_pipeline(sed.MelBandEnergy(), small_crnn(block_frames=None, max_epochs=15))
    model.fit(X, [Events(tags=["frog"])] * 6 + [[]] * 6)
    assert all(seconds_found(model, clip(True, False, seed)) > 0.2 for seed in range(12, 16))
    assert not any(seconds_found(model, clip(False, True, seed)) for seed in range(12, 16))
    assert not model.predict_proba([Recording(np.zeros(RATE), RATE)])[0].values.any()


@given(st.lists(st.tuples(st.integers(0, 590), st.integers(1, 10)), min_size=1, max_size=5))
def test_background_is_all_the_labelled_audio_far_from_events(spans):
    rows = [(start, start + length, "a") for start, length in spans]
    corpus = build_corpus([Features(np.zeros((600, 1)), 1)] * 3, [rows, [], None])
    near, background = corpus.split_background(20)
    covered = np.zeros((3, 600), int)
    for index, start, stop in [*near, *background]:
        covered[index, start:stop] += 1
    assert (covered.T == [1, 1, 0]).all() and [1, 0, 600] in background.tolist()
    for index, start, stop in background:
        assert index or all(stop <= a - 20 or start >= b + 20 for a, b, _ in rows)


def test_hours_of_background_take_a_bounded_share_and_leave_the_events_theirs():
    def plan(minutes):
        X = [Features(np.zeros((3000, 1)), 50)] * (10 + minutes)
        y = [[(k, k + 1, "a") for k in range(0, 60, 2)]] * 10 + [[]] * minutes
        return sed.CRNNDetector()._plan(build_corpus(X, y))

    without, some, hours = plan(0), plan(10), plan(600)
    for other in (some, hours):
        on_events = other.n_steps * (1 - other.background_share)
        assert on_events == pytest.approx(without.n_steps, rel=0.05)
    assert hours.n_steps < 1.8 * without.n_steps


def test_the_background_that_scores_high_is_drawn_more_often():
    values = np.zeros((100, 64, 1), np.float32)
    values[7] = 1
    X, y = [Features(part, 50) for part in values], [[(0, 1, "a")]] + [[]] * 99
    detector = tiny(sed.CRNNDetector, max_epochs=0, block_frames=64, batch_size=32, augment=False)
    plan = detector.fit(X, y).plan_

    def score(streams):
        return np.where(streams[0][:, 0] > 1, 0.9, 0.001)

    task = detector.module_.config["task"]
    batches = TrainingBatches(build_corpus(X, y), detector.module_, task, plan, 0, score)
    before, after = (np.mean([s[0][:, 0, 0, 0] > 1 for s, _ in batches]) for _ in range(2))
    assert before < 0.03 and after > 0.1


def test_a_scan_of_very_much_background_keeps_the_hardest_and_tries_others(rng):
    negatives, scanned = HardNegatives(5 * MOST_CROPS, 10), []
    truth = rng.random(5 * MOST_CROPS)
    for _ in range(2):
        negatives.scan(lambda rows: scanned.append(set(rows)) or truth[rows], rng)
    assert len(scanned[1]) == MOST_CROPS and max(scanned[0], key=truth.__getitem__) in scanned[1]
    assert len(scanned[1] - scanned[0]) > MOST_CROPS / 2


def test_background_from_anywhere(corpus, scenes, wav, tmp_path):
    slow = [wav(f"other/{name}.wav", 9, rate=4000) for name in range(20)]
    data = load_folder(corpus, background=tmp_path / "other")
    assert set(data.data[16:]) == set(map(str, slow)) and list(data.target[16:]) == [[]] * 20
    assert sed.AdaptiveBands().fit(data.data, data.target).sample_rate_ == 16_000
    options = ["--background", tmp_path / "other", "--set", "max_epochs=0"]
    output = run("train", corpus, "-o", tmp_path / "model", *options).output
    assert "36 recordings" in output and "minutes are known to hold no event" in output

    soundfile.write(tmp_path / "other" / "copy.wav", scenes.data[0].samples, 16_000)
    for background in (tmp_path / "other", corpus):
        with pytest.raises(AnnotationError, match=r"site0_00\.wav has labels"):
            load_folder(corpus, background=background)


@given(st.integers(0, 10**6))
def test_spliced_crops_keep_their_labels_with_their_sound(seed):
    X, y = tones({"call": (3000, 0.02)}, 1)
    corpus = build_corpus(sed.MelBandEnergy(16).fit_transform(X), y)
    rng = np.random.default_rng(seed)
    activity = rng.random((4, 20, 1)) < 0.5
    tags = np.array([[True], [False], [False], [False]])
    streams = [np.where(activity, 0, -60).astype(np.float32)[:, None].repeat(16, axis=3)]
    before = streams[0].copy()
    target = {"activity": activity, "known": activity | True, "tags": tags}
    target["valid"] = np.ones((4, 20), bool)
    augmentation = as_augmentation(False).set_params(splice=1)
    Augmenter(augmentation, corpus, rng).change(streams, target, np.zeros(4, int))
    is_known = target["known"][..., 0]
    is_loud = streams[0].mean(axis=(1, 3)) > -1
    assert np.array_equal(is_loud[is_known], activity[..., 0][is_known])
    assert np.array_equal(is_known, target["valid"])
    np.testing.assert_allclose(streams[0][0], before[0], atol=1e-3)  # a tagged crop stays whole
    assert not np.allclose(streams[0], before, atol=1e-3)


def test_a_class_that_fills_its_recordings_needs_only_its_own_band():
    X = [Recording(noise(2, seed) + seed % 2 * sine(1000, 2), RATE) for seed in range(6)]
    y = [[(0, 2, "whine")] * (seed % 2) for seed in range(6)]
    (bands,) = build_corpus(sed.MelBandEnergy().fit_transform(X), y).bands
    assert 900 < bands.needed < 1300
