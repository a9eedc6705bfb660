"""Search by example, over bands and over embeddings."""

import csv

import numpy as np
import pytest
import soundfile
from hypothesis import given, strategies as st
from scipy.signal import chirp, lfilter
from sklearn.pipeline import make_pipeline
from typer.testing import CliRunner

from sklearn_sed import (
    Event,
    Events,
    Features,
    MelBandEnergy,
    ModelEmbedding,
    Recording,
    SimilarityDetector,
    YAMNetEmbedding,
)
from sklearn_sed.cli import app
from sklearn_sed.exceptions import InputError
from sklearn_sed.features import _cache
from sklearn_sed.io import read_event_table
from sklearn_sed.review import Detection, Verdict, VerdictFile
from sklearn_sed.runtime import Stream

RATE = 8000
SWEEPS = {"up": (800, 1600), "down": (1600, 800), "steep": (800, 1750), "wide": (800, 2200)}


def scene(seed, seconds=8, **onsets):
    """Noise with sweeps of 0.4 s."""
    samples = np.random.default_rng(seed).normal(0, 0.02, seconds * RATE)
    time = np.arange(round(0.4 * RATE)) / RATE
    for kind, times in onsets.items():
        for onset in times:
            low, high = SWEEPS[kind]
            samples[round(onset * RATE) :][: len(time)] += 0.1 * chirp(time, low, 0.4, high)
    return Recording(samples, RATE)


def spectrum(windows):
    power = np.abs(np.fft.rfft(windows)[:, 1:]) ** 2
    return np.log(1e-9 + power.reshape(len(windows), 80, -1).mean(axis=2))


def templates():
    return make_pipeline(MelBandEnergy(), SimilarityDetector())


def neighbours():
    embedding = ModelEmbedding(spectrum, window_duration=0.4, hop_duration=0.1)
    return make_pipeline(embedding, SimilarityDetector())


def spans(events):
    return np.reshape([(event.onset, event.offset) for event in events], (-1, 2))


def command(*words):
    return CliRunner().invoke(app, ["search", *map(str, words)])


@pytest.mark.parametrize("as_clip", [False, True])
def test_one_template_finds_its_sound_through_another_recorder(as_clip):
    y = Events(tags=["up"]) if as_clip else [(1, 1.4, "up")]
    model = templates().fit([scene(0, 3, up=[1])], [y])
    samples = scene(1, up=[0.1, 3, 3.7, 7.5], down=[2, 5]).samples
    found = model.predict([Recording(0.01 * lfilter([1, 0.9], 1, samples), RATE)])[0]
    np.testing.assert_allclose(spans(found), np.add.outer([0.1, 3, 3.7, 7.5], [0, 0.4]), atol=0.05)
    assert all(600 < e.low_frequency < 1000 and 1400 < e.high_frequency < 1900 for e in found)


def test_unmarked_calls_beside_the_example_are_found():
    recording = scene(0, up=[1, 4, 6])
    for model in (templates(), neighbours()):
        found = model.fit([recording], [[(1, 1.4, "up")]]).predict([recording])[0]
        np.testing.assert_allclose(spans(found).mean(axis=1), [1.2, 4.2, 6.2], atol=0.11)


def test_a_drawn_box_chooses_the_bands():
    example = Event(1, 1.4, "up", low_frequency=800, high_frequency=1200)
    settings = templates().fit([scene(0, up=[1])], [[example]])[-1].decoding_["up"]
    assert 600 < settings.low_frequency < 800 and 1200 < settings.high_frequency < 1500


# A window's spectrum doesn't tell the steep sweep from the example.
@pytest.mark.parametrize(("model", "other"), [(templates(), "steep"), (neighbours(), "wide")])
def test_a_rejected_match_counts_against_its_like(model, other):
    def ratio(reviewed):
        model.fit([scene(0, up=[1], **{other: [4]})], [Events([(1, 1.4, "up")], reviewed=reviewed)])
        scores = model.predict_proba([scene(1, up=[2], **{other: [5]})])[0]
        right, wrong = scores.values[[round(t * scores.frame_rate) for t in (2.2, 5.2)], 0]
        assert right > 0.4
        return wrong / right

    assert ratio([(4, 4.4, "up")]) < 0.8 * ratio([])
    assert ratio([(0, 8)]) == ratio([])


@pytest.mark.parametrize("model", [templates(), neighbours()])
def test_a_stream_finds_the_same(model):
    y = Events([(1, 1.4, "up"), (2, 2.42, "down")], reviewed=[(4, 4.4, "up")])
    model.fit([scene(0, up=[1], down=[2], steep=[4])], [y])
    recording, stream = scene(1, up=[0, 3], down=[5, 7.6]), Stream(model, RATE, interval=0.3)
    found = [e for chunk in np.array_split(recording.samples, 31) for e in stream.push(chunk)]
    found = sorted([*found, *stream.close()], key=lambda e: (e.label, e.onset))
    whole = sorted(model.predict([recording])[0], key=lambda e: (e.label, e.onset))
    assert len(whole) >= 4 and spans(found).tolist() == spans(whole).tolist()
    np.testing.assert_allclose([e.score for e in found], [e.score for e in whole], atol=1e-4)


@given(st.integers(0, 99), st.integers(1, 30))
def test_a_template_scores_one_over_exactly_its_own_frames(start, length):
    recipe = MelBandEnergy(16).fit([Recording(np.zeros(8), RATE)]).recipe_
    X = [Features(np.random.default_rng(start).normal(0, 3, (130, 16)), 50, recipe=recipe)]
    y = [[(start / 50, (start + length) / 50, "a")]]
    scores = SimilarityDetector().fit(X, y).predict_proba(X)[0].values[:, 0]
    assert np.flatnonzero(scores > 0.999).tolist() == list(range(start, start + length))


def test_a_silent_example_is_refused(yamnet):
    for model in (
        templates(),
        neighbours(),
        make_pipeline(YAMNetEmbedding(), SimilarityDetector()),
    ):
        with pytest.raises(InputError, match="'up' from 0 to 2 s in quiet is silent"):
            model.fit([Recording(np.zeros(2 * RATE), RATE, "quiet")], [[(0, 2, "up")]])


def test_zero_padding_around_an_example_is_not_searched_for():
    padded = Recording(np.pad(scene(0, 1, up=[0.3]).samples, (0, 6 * RATE)), RATE)
    model = neighbours().fit([padded, scene(1, 30)], [Events(tags=["up"]), None])
    scores = model.predict_proba([padded])[0].values[:, 0]
    assert scores[:12].max() > scores[20:].max()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "all").mkdir()
    recordings = {
        "all/a.wav": scene(1, up=[1], steep=[4]),
        "all/b.wav": scene(2, up=[3], down=[6]),
        "all/c.wav": scene(3, up=[2], steep=[5]),
        "call.wav": scene(0, 1, up=[0.3]),
    }
    for name, recording in recordings.items():
        soundfile.write(name, recording.samples, RATE)
    return tmp_path


def best(count):
    with open("matches.csv") as file:
        rows = list(csv.DictReader(file))
    scores = [float(row["score"]) for row in rows]
    assert scores == sorted(scores, reverse=True)
    return {(row["filename"], round(float(row["onset"]))) for row in rows[:count]}


def test_search_ranks_matches_and_learns_from_verdicts(folder, write):
    calls = {("a.wav", 1), ("b.wav", 3), ("c.wav", 2)}
    assert command("call.wav", "all").exit_code == 0
    assert best(3) == calls and best(5) - calls == {("a.wav", 4), ("c.wav", 5)}
    assert read_event_table("matches.csv")["b.wav"][0].label == "call"
    assert "exists" in command("call.wav", "all").output

    write("1\t1.4\tup\n", "a.txt")
    for marks in (["--start", "0:01", "--end", "1,4"], ["-a", "a.txt"]):
        assert command("all/a.wav", "all", *marks, "--top", 3, "--overwrite").exit_code == 0
        assert best(9) == calls

    with VerdictFile("verdicts.csv") as file:
        file.add(Verdict.accept(Detection("b.wav", Event(3, 3.4, "Call"))))
        file.add(Verdict.reject(Detection("a.wav", Event(4, 4.4, "Call"))))
    write(b"broken", "all/d.wav")
    result = command("call.wav", "all", "--verdicts", "verdicts.csv", "--overwrite")
    assert result.exit_code == 3 and "d.wav" in result.output
    assert best(2) == {("a.wav", 1), ("c.wav", 2)} and not best(3) & {("b.wav", 3), ("a.wav", 4)}


def test_a_second_search_reads_no_audio(folder, yamnet, monkeypatch):
    monkeypatch.setattr(_cache.time, "time", lambda: 1e11)  # the files were written long ago
    words = ["call.wav", "all", "--pretrained", "yamnet", "--cache", "cache", "--overwrite"]
    assert command(*words).exit_code == 0
    first, hash_file = (folder / "matches.csv").read_text(), _cache._hash_file

    def hash_only_weights(path, version):
        assert not path.endswith(".wav")
        return hash_file(path, version)

    monkeypatch.setattr(_cache, "_hash_file", hash_only_weights)
    monkeypatch.setattr(_cache, "_write", None)
    assert command(*words).exit_code == 0
    assert (folder / "matches.csv").read_text() == first and best(1)


def test_search_explains_wrong_input(folder):
    soundfile.write("quiet.wav", np.zeros(RATE), RATE)
    problems = {
        "is silent": ["quiet.wav", "all"],
        "example comes first": ["all", "call.wav"],
        "within the 1 s": ["call.wav", "all", "--start", "5", "--end", "6"],
        "--pretrained takes": ["call.wav", "all", "--pretrained", ""],
        "holds your labels": ["call.wav", "all", "--verdicts", "v.csv", "-o", "v.csv"],
    }
    for message, words in problems.items():
        result = command(*words)
        assert result.exit_code == 1 and message in result.output
