"""What pretrained featurizers compute."""

import json
import pickle
import shutil

import numpy as np
import pytest
import torch
from helpers import ROOT, in_blocks
from pretrained_models import loudness, write_huggingface, write_onnx, write_tflite
from sklearn.pipeline import make_pipeline

from sklearn_sed import (
    FrameClassifierDetector,
    ModelEmbedding,
    Recording,
    YAMNetEmbedding,
    make_detector,
)
from sklearn_sed.exceptions import InputError
from sklearn_sed.runtime import Stream

SHARED = ROOT.parent / "shared" / "data" / "yamnet"
RATE = 16_000


def noise(seconds, channels=1):
    samples = np.random.default_rng(0).normal(0, 0.003, (channels, int(seconds * RATE)))
    return samples.astype(np.float32)


def embed(featurizer, samples):
    return featurizer.fit_transform([Recording(samples, RATE)])[0, 0].values[..., 0]


@pytest.fixture(scope="module", params=["yamnet", "whisper", "wav2vec2", "ast", "onnx", "function"])
def featurizer(request, tmp_path_factory, yamnet):
    folder = tmp_path_factory.mktemp("model")
    if request.param == "yamnet":
        return YAMNetEmbedding()
    if request.param == "onnx":
        path = write_onnx(folder / "a.onnx", 8000, outputs={"inner": "out"}, sample_rate="16000")
        return ModelEmbedding(path)
    if request.param == "function":
        return ModelEmbedding(loudness)
    seconds = 1 if request.param == "wav2vec2" else None
    return ModelEmbedding(write_huggingface(folder, request.param), window_duration=seconds)


def test_a_click_shows_at_its_own_time(featurizer):
    quiet = noise(3)
    before = embed(featurizer, quiet)
    hop, errors = featurizer.hop_length_, []
    assert len(before) == 1 + quiet.shape[1] // hop
    for time in (0.41, 0.97, 1.33, 1.78, 2.25, 2.62):
        samples, at = quiet.copy(), round(time * RATE)
        samples[0, at - 80 : at + 80] *= 10
        change = np.square(embed(featurizer, samples) - before)[:, :384].sum(axis=1)
        strong = np.flatnonzero(change > change.max() / 4)
        errors.append(np.average(strong, weights=change[strong]) - at / hop)
    assert np.abs(errors).max() < 0.75 and abs(np.mean(errors)) < 0.3


def test_gain_offset_and_polarity_do_not_matter(featurizer):
    samples = noise(2) * np.linspace(1, 3, 2 * RATE, dtype=np.float32)
    plain, mirrored = embed(featurizer, samples), embed(featurizer, -samples)
    close = {"rtol": 1e-3, "atol": 2e-3 * plain.std()}
    for changed in (samples * 20, samples / 100, samples + 0.1, np.tile(samples, (3, 1))):
        np.testing.assert_allclose(embed(featurizer, changed), plain, **close)
    opposed = embed(featurizer, np.concatenate([samples, -samples]))
    np.testing.assert_allclose(opposed, (plain + mirrored) / 2, **close)


def test_earlier_audio_changes_nothing_later(featurizer):
    samples = noise(9)
    quiet_start = samples * np.where(np.arange(9 * RATE) < 3 * RATE, 1e-3, 1).astype(np.float32)
    plain, changed = embed(featurizer, samples), embed(featurizer, quiet_start)
    later = slice(int(5.5 * featurizer.recipe_.frame_rate), None)
    np.testing.assert_allclose(changed[later], plain[later], atol=1e-4 * plain.std())


def test_perch_gets_each_window_at_a_peak_of_a_quarter(tmp_path):
    perch = write_onnx(tmp_path / "a.onnx", 160_000, 1536, {"inner": "embedding"})
    recipe, peaks = ModelEmbedding(perch).fit([Recording(noise(1), RATE)]).recipe_, []

    def encoder(windows):
        peaks.extend(np.abs(windows).max(axis=1))
        return np.zeros((len(windows), 1, 1))

    recipe.embed(noise(16) * np.geomspace(0.01, 100, 16 * RATE), encoder, slice(None))
    np.testing.assert_allclose(peaks, [0.25] * 9, rtol=1e-6)


def test_blocks_equal_the_whole(featurizer):
    samples = noise(14) * np.geomspace(1, 30, 14 * RATE, dtype=np.float32)
    whole = embed(featurizer, samples)
    np.testing.assert_allclose(in_blocks(featurizer, samples, 701), whole, 1e-4, 1e-3 * whole.std())


def test_a_stream_finds_the_same_and_embeds_each_window_once():
    seen = []

    def counted(windows):
        seen.extend(windows[:, 0])
        return loudness(windows)

    samples = noise(8)
    samples[0, 2 * RATE : 5 * RATE] += 0.03 * np.sin(0.2 * np.arange(3 * RATE))
    X = [Recording(samples, RATE)]
    model = make_pipeline(ModelEmbedding(counted), FrameClassifierDetector()).fit(
        X, [[(2, 5, "a")]]
    )
    seen.clear()
    (expected,), count = model.predict(X), len(seen)
    stream = Stream(model, RATE)
    seen.clear()
    found = [event for chunk in np.split(samples, 80, axis=1) for event in stream.push(chunk)]
    assert [(event.onset, event.offset) for event in [*found, *stream.close()]] == [
        (event.onset, event.offset) for event in expected
    ]
    assert len(expected) == 1 and len(seen) == count


def test_silence_and_a_few_samples_are_embedded(featurizer):
    assert np.isfinite(embed(featurizer, np.zeros((1, RATE), np.float32))).all()
    assert len(embed(featurizer, noise(0.005))) == 1
    assert len(pickle.dumps(featurizer)) < 2000


@pytest.mark.parametrize(
    "made", [YAMNetEmbedding(), ModelEmbedding(loudness)], ids=["yamnet", "own"]
)
def test_absolute_levels_are_kept_on_request(made, yamnet):
    made.set_params(absolute_levels=True)
    assert (embed(made, noise(1) * 10) - embed(made, noise(1))).mean() > 0.1


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs Google's file")
@pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")
def test_yamnet_agrees_with_the_interpreter():
    from ai_edge_litert.interpreter import Interpreter

    path = SHARED / "yamnet_spectra_in.tflite"
    spectra = np.fromfile(SHARED / "yamnet_test_spectra.bin", np.float32).reshape(1, 96, 64)
    interpreter = Interpreter(str(path), experimental_preserve_all_tensors=True)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], spectra)
    interpreter.invoke()
    layers = [op["outputs"][0] for op in interpreter._get_ops_details() if "CONV" in op["op_name"]]
    network = YAMNetEmbedding(path).fit([Recording(noise(1), RATE)]).module()
    for number, ours in zip((6, 10, 22, 26), network.maps(torch.tensor(spectra)), strict=True):
        scale, zero = interpreter.get_tensor_details()[layers[number]]["quantization"]
        theirs = scale * (interpreter.get_tensor(layers[number]).mean(axis=2) - zero)
        # The interpreter rounds every layer's output to 8 bits.
        assert np.linalg.norm(ours.numpy() - theirs) < 0.06 * np.linalg.norm(theirs)


def test_yamnet_hears_htk_mel_magnitudes(yamnet):
    from librosa import feature

    samples = noise(2)
    fitted = YAMNetEmbedding(absolute_levels=True).fit([Recording(samples, RATE)])
    bands = {"n_mels": 64, "fmin": 125, "fmax": 7500, "htk": True, "norm": None, "power": 1}
    frames = {"n_fft": 512, "win_length": 400, "hop_length": 160}
    expected = feature.melspectrogram(y=samples[0], sr=RATE, **bands, **frames).T[89:185]
    ours = fitted.module().patches(torch.from_numpy(samples))[1]
    np.testing.assert_allclose(ours, np.log(expected + 0.001), atol=0.1)


@pytest.mark.parametrize(
    ("write", "options", "rate", "size"),
    [
        (write_tflite, {}, 48_000, 12),
        (write_onnx, {}, 48_000, 12),
        (write_onnx, {"outputs": {"squashed": "out"}}, 48_000, 12),
        (write_tflite, {"window": 160_000, "outputs": ["logits", "embedding"]}, 32_000, 1280),
        (write_onnx, {"window": 160_000, "outputs": {"logits": "a", "inner": "b"}}, 32_000, 1280),
        (
            write_onnx,
            {
                "window": 160_000,
                "outputs": {"sums": "spatial_embedding", "inner": "embedding", "logits": "label"},
            },
            32_000,
            1536,
        ),
        (
            write_onnx,
            {"window": 800, "outputs": {"logits": "logits"}, "sample_rate": "800"},
            800,
            5,
        ),
    ],
)
def test_files_give_their_embedding_and_not_their_logits(write, options, rate, size, tmp_path):
    featurizer = ModelEmbedding(write(tmp_path / "model", size=size, **options))
    assert embed(featurizer, noise(1)).shape[1] == size
    assert featurizer.sample_rate_ == rate


def test_both_formats_compute_the_same(tmp_path):
    paths = write_tflite(tmp_path / "a.tflite"), write_onnx(tmp_path / "a.onnx")
    np.testing.assert_allclose(*(embed(ModelEmbedding(path), noise(3)) for path in paths), 1e-3)
    assert embed(ModelEmbedding(paths[0], output="sums"), noise(3)).shape == (5, 10)


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ({"window": 160_000}, {}, "Set sample_rate"),
        ({"window": "n"}, {"sample_rate": 8000}, "Set window_duration"),
        ({"window": (96, 64)}, {}, "one float32 input of samples"),
        ({"outputs": {"sums": "a", "logits": "b"}}, {}, r"can't be told.*\(a, b\)"),
        ({}, {"output": "c"}, "no tensor 'c'"),
        ({}, {"window_duration": 2}, "takes 144000 samples"),
        ({}, {"hop_duration": 4}, "hop_duration"),
    ],
)
def test_what_cannot_be_told_is_refused(file, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        embed(ModelEmbedding(write_onnx(tmp_path / "a.onnx", **file), **options), noise(1))


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", None])
def test_damaged_files_are_refused(content, tmp_path, write, yamnet):
    for cls, whole in [
        (YAMNetEmbedding, yamnet),
        (ModelEmbedding, write_tflite(tmp_path / "a.tflite")),
        (ModelEmbedding, write_onnx(tmp_path / "a.onnx")),
    ]:
        half = whole.read_bytes()[: whole.stat().st_size // 2]
        path = write(half if content is None else content, f"bad{whole.suffix}")
        with pytest.raises(InputError, match=r"bad\."):
            embed(cls(path), noise(1))


def test_a_folders_own_code_is_never_run(tmp_path, write):
    code = {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}
    write(json.dumps(code), "config.json")
    write(f"open({str(tmp_path / 'ran')!r}, 'w')", "mine.py")
    with pytest.raises(InputError, match="can't be loaded"):
        embed(ModelEmbedding(tmp_path), noise(1))
    assert not (tmp_path / "ran").exists()


def test_a_missing_library_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("sklearn_sed.features.pretrained._weights.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install 'sklearn-sed\[tflite\]'"):
        embed(ModelEmbedding(write_tflite(tmp_path / "a.tflite")), noise(1))


def test_a_module_runs_frozen_and_stays_as_it_was():
    module = torch.nn.Sequential(torch.nn.Linear(RATE, 4), torch.nn.Dropout())
    np.testing.assert_array_equal(*(embed(ModelEmbedding(module), noise(1)) for _ in "ab"))
    assert module[1].training
    with pytest.raises(InputError, match=r"\(batch, size\)"):
        embed(ModelEmbedding(np.mean), noise(1))


def test_make_detector_tells_what_it_is_given(tmp_path, yamnet):
    mine, copy = ModelEmbedding(loudness, n_jobs=2), shutil.copy(yamnet, tmp_path / "any.tflite")
    for given, cls in [
        ("YAMNet", YAMNetEmbedding),
        (copy, YAMNetEmbedding),
        (write_tflite(tmp_path / "yamnet.tflite"), ModelEmbedding),
        ("openai/whisper-tiny", ModelEmbedding),
        (mine, ModelEmbedding),
    ]:
        embedding = make_detector(pretrained=given, memory="cache")[0]["pretrained"]
        assert type(embedding) is cls and embedding.memory == "cache"
    assert (mine.memory, embedding.n_jobs) == (None, 2)
    for wrong in ("yamnte", "models/birdnet.tflite", True, YAMNetEmbedding):
        with pytest.raises(InputError, match="yamnet"):
            make_detector(pretrained=wrong)
