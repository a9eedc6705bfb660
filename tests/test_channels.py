"""Merging channels, choosing one, and detecting on each."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from helpers import in_blocks, small_crnn, tones
from pretrained_models import loudness
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from typer.testing import CliRunner

import sklearn_sed as sed
from sklearn_sed.cli import app
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import export_onnx, load_model, read_event_table, save_model, write_events
from sklearn_sed.metrics import segment_f1_score
from sklearn_sed.runtime import Stream, load_onnx

RATE = 16_000
CLASSES = {"a": (1000, 0.03), "b": (3000, 0.03)}
FEATURIZERS = {
    "adaptive": sed.AdaptiveBands(),
    "mfcc": sed.MFCCDelta(),
    "mel": sed.MelBandEnergy(mono=True),
    "yamnet": sed.YAMNetEmbedding(),
    "model": sed.ModelEmbedding(loudness),
}


def noise(level, seconds=6, seed=1, colour=0.0):
    samples = lfilter([1], [1, -colour], np.random.default_rng(seed).normal(size=seconds * RATE))
    return level * samples / samples.std()


def calls(seconds=6):
    return np.ravel(tones(CLASSES, 1, seconds=seconds, each=2 * seconds, length=0.2)[0][0].samples)


CLICKS = noise(0.14).round() / 2**15  # a muted input, whose last bit flips now and then


def values(featurizer, *channels):
    recording = sed.Recording(np.stack(channels), RATE)
    return featurizer.fit_transform([recording])[0, 0].values[..., 0]


def departure(found, expected):
    """The typical difference but for a gain, relative to how much the features vary in time."""
    difference = found - expected
    return np.abs(difference - difference.mean(axis=0)).mean() / expected.std(axis=0).mean()


@pytest.fixture(params=FEATURIZERS)
def featurizer(request, yamnet):
    return clone(FEATURIZERS[request.param])


@pytest.fixture(scope="module")
def data():
    X, y = tones(CLASSES)
    hissing = [sed.Recording([noise(0.1, 4), np.ravel(r.samples)], RATE) for r in X[6:]]
    return X[:6], y[:6], hissing, y[6:]


@pytest.mark.parametrize(
    "bad",
    [noise(0.03), noise(0.2), noise(0.3, colour=0.9), noise(1e-5), CLICKS, noise(0)],
    ids=["hiss", "loud hiss", "coloured hiss", "dither", "clicks", "zeros"],
)
def test_a_failed_channel_does_not_drown_a_good_one(featurizer, bad):
    good = calls()
    alone = values(featurizer, good)
    later = slice(int(0.6 * featurizer.recipe_.frame_rate), None)  # past the first call's onset
    for channels in [(bad, good), (good, good, bad)]:
        assert departure(values(featurizer, *channels)[later], alone[later]) < 0.05


def test_white_hiss_is_left_out_before_any_event():
    quiet = noise(0.003, seed=2, colour=0.9)
    bands = sed.AdaptiveBands()
    np.testing.assert_allclose(values(bands, noise(0.1), quiet), values(bands, quiet), atol=0.01)


@pytest.mark.parametrize(
    "channels",
    [
        (calls(), -calls()),
        (noise(0.1), noise(0.01)),
        (calls() + noise(0.003), calls()),
        (noise(0.01, seed=3), noise(0.012, seed=4), noise(0.009, seed=5)),
        (noise(0.01, colour=0.95), noise(0.0003, seed=2)),
    ],
    ids=["opposed", "two gains", "stereo", "array", "steady beside dead"],
)
def test_other_channels_get_the_mean_of_their_powers(channels):
    each = sed.MelBandEnergy().fit_transform([sed.Recording(np.stack(channels), RATE)])[0, 0].values
    expected = 10 * np.log10(np.mean(10 ** (each / 10), axis=2))
    np.testing.assert_allclose(values(sed.MelBandEnergy(mono=True), *channels), expected, atol=0.05)


def test_an_event_in_the_noisy_channel_is_kept():
    loud = noise(0.05)
    loud[3 * RATE : 4 * RATE] += 0.2 * np.sin(0.7 * np.arange(RATE))
    bands = sed.AdaptiveBands()
    both, alone = values(bands, loud, calls())[151:200], values(bands, loud)[151:200]
    np.testing.assert_allclose(both.max(axis=1), alone.max(axis=1) - 3, atol=0.1)


def test_merging_ignores_gain_and_blocks(featurizer):
    samples = np.float32([noise(0.1, 12, colour=0.9), calls(12)])
    samples[1, 2 * RATE : 9 * RATE] = noise(0.003, 7, seed=2)  # so that the weights change
    whole = values(featurizer, *samples)
    assert departure(values(featurizer, *samples / 50), whole) < 1e-3
    np.testing.assert_allclose(in_blocks(featurizer, samples, 31), whole, 1e-4, 1e-3 * whole.std())


def test_a_chosen_channel_is_used_alone(featurizer):
    good, other = calls(2), noise(0.003, 2)
    alone = values(featurizer, good)
    featurizer.set_params(channel=1)
    np.testing.assert_array_equal(values(featurizer, other, good, other), alone)
    np.testing.assert_array_equal(values(featurizer, good), alone)
    with pytest.raises(InputError, match="numbered 0 to 1, so channel can't be 2"):
        values(featurizer.set_params(channel=2), other, good)
    for wrong in (-1, "left", 0.5):
        with pytest.raises(InputError, match="channel must be a whole number"):
            values(featurizer.set_params(channel=wrong), other, good)


@pytest.mark.parametrize("channel", [None, 1])
def test_saved_streamed_and_exported_models_agree_on_hiss(data, channel, tmp_path):
    X, y, hissing, truth = data
    model = make_pipeline(sed.AdaptiveBands(16, channel=channel), small_crnn(max_epochs=1)).fit(
        X, y
    )
    save_model(model, tmp_path / "model")
    export_onnx(model, tmp_path / "model.onnx")
    good = sed.split_channels(hissing[0])[1]
    expected = model.predict_proba([good])[0].values
    for copy in (load_model(tmp_path / "model"), load_onnx(tmp_path / "model.onnx")):
        for scores in copy.predict_proba([hissing[0], good]):
            np.testing.assert_allclose(scores.values, expected, atol=5e-3)

    gmm = make_pipeline(sed.MFCCDelta(channel=channel), sed.GMMEventDetector(2, random_state=0))
    stream = Stream(gmm.fit(X, y), RATE)
    found = [e for chunk in np.split(hissing[0].samples, 20, axis=1) for e in stream.push(chunk)]
    assert segment_f1_score(truth[:1], [[*found, *stream.close()]], segment=0.1) > 0.85


def test_each_channel_has_its_own_events(data, tmp_path):
    X, y, *_ = data
    model = make_pipeline(sed.MFCCDelta(memory=tmp_path), sed.GMMEventDetector(2, random_state=0))
    path = tmp_path / "both.wav"
    soundfile.write(path, np.transpose([np.ravel(r.samples) for r in X[:2]]), RATE, "FLOAT")
    found = model.fit(X, y).predict(sed.split_channels(path))
    assert list(found) == list(model.predict(X[:2])) and found[0] != found[1]


def test_a_users_featurizer_keeps_its_own_meaning_of_channel():
    class Samples(sed.features.Featurizer):
        channel = 1

        def compute(self, samples, sample_rate):
            return samples[self.channel, :: self.hop_length_, None]

    np.testing.assert_array_equal(values(Samples(), np.zeros(RATE), np.ones(RATE)), 1)


def test_the_command_line(data, tmp_path, monkeypatch):
    def run(command, status=0):
        result = CliRunner().invoke(app, command.split())
        assert result.exit_code == status, result.output
        return result.output

    X, y, *_ = data
    monkeypatch.chdir(tmp_path)
    (tmp_path / "audio").mkdir()
    for k in range(4):  # the labels are those of channel 1
        pair = [np.ravel(X[k + 1].samples), np.ravel(X[k].samples)]
        soundfile.write(f"audio/{k}.wav", np.transpose(pair), RATE, "FLOAT")
        write_events(y[k], f"audio/{k}.txt", "audacity")
    run("train audio -o model --model gmm --set n_components=2 --channel 1")
    model = load_model("model")
    assert model[0].channel == 1
    scores = [run(f"evaluate audio --model model --json {more}") for more in ("", "--channel 1")]
    assert scores[0] == scores[1] != run("evaluate audio --model model --json --channel 0")

    (tmp_path / "limits.csv").write_text("label,threshold\na,0\nb,1\n")
    run("detect model audio/0.wav -o each.csv -j 1 --channel each --thresholds limits.csv")
    table = pd.read_csv("each.csv")
    for channel, events in enumerate(model.predict([X[1], X[0]])):
        onsets = [event.onset for event in events if event.label == "a" or event.score == 1]
        assert onsets and list(table.onset[table.channel == channel]) == pytest.approx(onsets)
    assert len(read_event_table("each.csv")["0.wav"]) == len(table)
    run("detect model audio/0.wav -o one.txt -j 1 --format raven --channel 1")
    assert set(pd.read_csv("one.txt", sep="\t").Channel) == {2}
    for more, status, message in [
        ("one.txt --format raven --channel 0", 1, "another --channel"),
        ("new.csv --channel 2", 3, "--channel can't be 2"),
        ("new.csv --channel left", 1, "takes a number"),
        ("new --format audacity --channel each", 1, "needs a column"),
    ]:
        assert message in run(f"detect model audio/0.wav -j 1 -o {more}", status)
