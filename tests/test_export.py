import json
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import soundfile
import soxr
import torch
from helpers import DATA, Small, assert_same_events, eager, run, streamed, tiny
from hypothesis import given, settings, strategies as st
from sklearn.pipeline import make_pipeline, make_union
from test_released_models import pinned_inputs
from test_stream import Loudness, joined, small_gmm, untrained

from sklearn_sed import (
    CRNNSELD,
    GCCPHAT,
    CRNNDetector,
    EnsembleDetector,
    Event,
    FrameClassifierDetector,
    IntensityVector,
    MelBandEnergy,
    MFCCDelta,
    ModelEmbedding,
    MultiLabelLSTMDetector,
    NetworkDetector,
    PretrainedDetector,
    Recording,
    SALSALite,
    make_detector,
)
from sklearn_sed.exceptions import AudioError, InputError, ModelFileError
from sklearn_sed.export._resampling import TracedResampler
from sklearn_sed.export._tracing import tensors_in
from sklearn_sed.features._traced import ComplexPair, rfft
from sklearn_sed.io import export_onnx, load_model, read_event_table
from sklearn_sed.runtime import Blocks, Reach, Stream, load_onnx


class FixesTheBatch(Small):
    def forward(self, stream):
        return super().forward(stream).reshape(len(stream), -1, self.out.out_features)


class Branches(Small):
    def forward(self, stream):
        return super().forward(stream) + (5 if stream.std() > 0.5 else 0)


class Warns(Small):
    def forward(self, stream):
        if torch.jit.is_tracing():
            warnings.warn("this layer is deprecated", DeprecationWarning, stacklevel=1)
        return super().forward(stream)


def best(**options):
    small = untrained(CRNNDetector).get_params()
    names = ("filters", "hidden_size", "max_epochs", "block_frames")
    model = make_detector(random_state=0, **options)
    return model.set_params(**{f"detector__{name}": small[name] for name in names})


def seld():
    array = {"mic_positions": "tetrahedral"}
    features = make_union(MelBandEnergy(), GCCPHAT(**array), SALSALite(**array), IntensityVector())
    return make_pipeline(features, untrained(CRNNSELD, max_sources=2))


MODELS = {
    "best": best,
    "live": lambda: best(latency=0.5).set_params(detector__n_networks=2),
    "yamnet": lambda: best(pretrained="yamnet").set_params(detector__n_networks=1),
    "lstm": lambda: make_pipeline(MFCCDelta(), tiny(MultiLabelLSTMDetector)),
    "seld": seld,
    "best seld": lambda: best(mic_positions="tetrahedral").set_params(detector__n_networks=2),
    "network": lambda: make_pipeline(MelBandEnergy(), untrained(NetworkDetector, module=Small)),
    "one_by_one": lambda: make_pipeline(
        MelBandEnergy(), untrained(NetworkDetector, module=FixesTheBatch)
    ),
    "two_rates": lambda: make_pipeline(
        make_union(MFCCDelta(sample_rate=12_000), MFCCDelta(hop_duration=0.04)), small_gmm()
    ),
    "two_clocks": lambda: make_pipeline(
        make_union(MelBandEnergy(frame_duration=0.0333), MFCCDelta(hop_duration=0.04)),
        untrained(CRNNDetector, block_frames=31),
    ),
}


def whole_graph(path, samples):
    session = onnxruntime.InferenceSession(path)
    return session.run(["scores"], {"samples": np.atleast_2d(samples)})[0]


def metadata(path):
    return {entry.key: json.loads(entry.value) for entry in onnx.load(path).metadata_props}


@pytest.fixture(scope="module")
def exported(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("onnx") / "gmm.onnx"
    run("export", model, "-o", path)
    return path


@pytest.mark.parametrize("name", MODELS)
def test_the_file_gives_the_models_scores_and_events(name, request, tmp_path):
    scenes = request.getfixturevalue("array_scenes" if name.endswith("seld") else "scenes")
    if name == "yamnet":
        request.getfixturevalue("yamnet")
    whole, path = joined(scenes, 2), tmp_path / "model.onnx"
    whole = Recording(whole.samples + 0.05, whole.sample_rate)  # a recorder's offset
    model = eager(MODELS[name]().fit(scenes.data[:3], scenes.target[:3]), whole)
    with warnings.catch_warnings(action="error"):
        export_onnx(model, path)
    onnx.checker.check_model(path)
    loaded, expected = load_onnx(path), model.predict_proba([whole])[0]
    assert list(loaded.classes_) == list(model.classes_)
    assert loaded.localizes == (name.endswith("seld"))
    assert loaded.sample_rate_ == whole.sample_rate
    np.testing.assert_allclose(whole_graph(path, whole.samples), expected.values, atol=1e-4)
    scores = loaded.predict_proba([whole])[0]
    np.testing.assert_allclose(scores.values, expected.values, atol=1e-4)
    events = loaded.predict([whole])[0]
    assert len(events) > 3
    assert_same_events(events, loaded.decode(scores))
    assert_same_events(events, model.predict([whole])[0])
    stream = Stream(loaded, whole.sample_rate)
    assert_same_events(streamed(stream, whole.samples, [1600]), events)
    if name in ("best", "live", "lstm", "two_rates", "two_clocks"):
        check_reach(path, np.tile(whole.samples, 8))


def check_reach(path, samples):
    """Blocks cut as the metadata says give the frames of the whole."""
    blocks, parts = Blocks(Reach(**metadata(path)["reach"])), []
    for number, chunk in enumerate(np.array_split(samples[None], 4, axis=1)):
        blocks.add(chunk)
        block, keep = blocks.take(last=number == 3)
        parts.append(whole_graph(path, block)[keep])
    assert block.size < 0.7 * samples.size
    np.testing.assert_allclose(np.concatenate(parts), whole_graph(path, samples), atol=1e-5)


@pytest.mark.parametrize("name", ["lstm", "foa", "tuned"])
def test_released_models_export(name, tmp_path):
    model = load_model(DATA / "format_1" / f"{name}.safetensors")
    export_onnx(model, tmp_path / "model.onnx")
    found = load_onnx(tmp_path / "model.onnx").predict(pinned_inputs())
    for events, expected in zip(found, model.predict(pinned_inputs()), strict=True):
        assert_same_events(events, expected, 1e-3)


def test_a_released_onnx_file_finds_what_it_found():
    """Never regenerate this file. It is a CRNN on two clocks, trained on tones."""
    time = np.arange(12_345) / 2000
    low = np.sin(2 * np.pi * 200 * time) * (time % 2 > 1.6)
    high = np.sin(2 * np.pi * 700 * time) * ((time + 1) % 2.3 > 1.9)
    samples = 0.1 * (low + high) + 0.004 * np.sin(1e6 * time**2)
    pinned = [Event(**row) for row in json.loads((DATA / "onnx_1/pinned_events.json").read_text())]
    loaded = load_onnx(DATA / "onnx_1/crnn.onnx")
    assert_same_events(loaded.predict([Recording(samples, 2000)])[0], pinned, 1e-3)
    assert_same_events(streamed(Stream(loaded, 2000), samples, [300]), pinned, 1e-3)


@pytest.mark.parametrize("module", [Small, FixesTheBatch])
def test_the_weights_are_stored_once(module, scenes, tmp_path):
    model = make_pipeline(MelBandEnergy(256), untrained(NetworkDetector, module=module))
    export_onnx(model.fit(scenes.data[:2], scenes.target[:2]), tmp_path / "model.onnx")
    weights = model[-1].module_.encoder.weight.detach().numpy().tobytes()
    assert (tmp_path / "model.onnx").read_bytes().count(weights) == 1
    assert len(json.dumps(metadata(tmp_path / "model.onnx")["stages"])) < len(weights) / 2


def test_a_modules_warnings_are_shown(scenes, tmp_path):
    model = make_pipeline(MelBandEnergy(8), untrained(NetworkDetector, module=Warns))
    model.fit(scenes.data[:2], scenes.target[:2])
    with pytest.warns(DeprecationWarning, match="this layer"):
        export_onnx(model, tmp_path / "model.onnx")


def test_other_tools_may_add_metadata_but_not_change_weights(exported, scenes, write):
    file, X = onnx.load(exported), scenes.data[-1:]
    file.doc_string = "Deployed on the north mast"
    file.metadata_props.add(key="note", value="not JSON")
    noted = load_onnx(write(file.SerializeToString(), "noted.onnx"))
    assert noted.predict(X)[0] == load_onnx(exported).predict(X)[0]
    content, weights = file.SerializeToString(), max(tensors_in(file.graph), key=len)
    with pytest.raises(ModelFileError, match="weights have changed"):
        load_onnx(write(content.replace(weights, weights[::-1]), "changed.onnx"))


@settings(max_examples=12)
@given(st.integers(2, 5000), st.integers(0, 2))
@pytest.mark.filterwarnings("ignore")
def test_the_traced_transform_is_the_fourier_transform(length, padding):
    n_fft = 1 << (length - 1).bit_length() + padding
    frames = torch.randn(2, 3, length, generator=torch.Generator().manual_seed(length))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.jit, "is_tracing", lambda: True)
        pair = rfft(frames, n_fft)
    expected = torch.fft.rfft(frames, n_fft)
    torch.testing.assert_close(torch.complex(pair.real, pair.imag), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("rates", [(44_100, 16_000), (48_000, 16_000), (16_000, 11_025)])
def test_the_traced_resampler_is_soxrs(rates, rng):
    resample = TracedResampler(*rates)
    for count in (5, 882, 3001):
        samples = rng.normal(0, 0.1, (2, count)).astype(np.float32)
        expected = soxr.resample(samples.T, *rates).T
        errors = np.abs(resample(torch.from_numpy(samples)).numpy() - expected)
        assert errors.max() < 0.01 and errors[:, 10:].max(initial=0) < 1e-5


def test_yamnet_exports_as_a_detector(yamnet_with_classes, tmp_path, rng):
    classes, path = {"dog": ["Dog", "Bark"], "bird": "Bird"}, tmp_path / "yamnet.onnx"
    detector = PretrainedDetector(yamnet_with_classes, classes)
    export_onnx(detector, path)
    # One dead channel, an offset, and a stretch of digital silence.
    samples = (rng.normal(0, [[0.1], [1e-5]], (2, 50_000)) + 0.02).astype(np.float32)
    samples[:, 10_000:35_000] = 0
    X = [Recording(samples, 16_000), Recording(samples[0], 22_050)]
    expected = detector.predict_proba(X)
    assert expected[0].values.min() == 0 < expected[0].values.max()
    np.testing.assert_allclose(whole_graph(path, samples), expected[0].values, atol=1e-3)
    for found, scores in zip(load_onnx(path).predict_proba(X), expected, strict=True):
        assert found.classes == ("dog", "bird")
        np.testing.assert_allclose(found.values, scores.values, atol=1e-3)
    run("export", yamnet_with_classes, "--classes", "bird", "-o", path, "--overwrite")
    assert list(load_onnx(path).classes_) == ["Bird"]
    with pytest.raises(ModelFileError, match="only YAMNet"):
        model = ModelEmbedding(lambda windows: 0 * windows[:, :1], sample_rate=8000)
        export_onnx(PretrainedDetector(model, labels=["quiet"]), path)


def test_angles_on_the_axes():
    real, imag = torch.cartesian_prod(*[torch.tensor([-2.0, 0, 1])] * 2).T
    torch.testing.assert_close(ComplexPair(real, imag).angle(), torch.atan2(imag, real))


def test_the_file_describes_itself(exported, gmm):
    session, entries = onnxruntime.InferenceSession(exported), metadata(exported)
    assert [(i.name, i.shape) for i in session.get_inputs()] == [("samples", ["channels", "n"])]
    assert session.get_outputs()[0].shape == ["frames", 3]
    assert (entries["sample_rate"], entries["frame_rate"]) == (gmm[0].sample_rate_, 50)
    assert entries["classes"] == list(gmm.classes_)
    assert entries["threshold"] == [each.threshold for each in gmm[-1].decoding_.values()]
    assert len(entries["band_edges"]) == session.get_outputs()[1].shape[1] + 1


def test_files_of_another_rate_and_silence(exported, gmm, scenes, tmp_path):
    whole = joined(scenes, 4)
    samples = soxr.resample(whole.samples, whole.sample_rate, 44_100)
    samples[: 3 * 44_100] = 0
    soundfile.write(tmp_path / "a.flac", np.outer(samples, [1, -0.5]), 44_100)
    expected = gmm.predict([tmp_path / "a.flac"])[0]
    assert expected
    assert_same_events(load_onnx(exported).predict([tmp_path / "a.flac"])[0], expected, 1e-3)


def test_decoding_can_change(exported, scenes):
    loaded, X = load_onnx(exported), scenes.data[-1:]
    first, *others = {event.label for event in loaded.predict(X)[0]}
    loaded = pickle.loads(pickle.dumps(loaded.set_params(threshold={first: 1.0})))
    assert {event.label for event in loaded.predict(X)[0]} == set(others)
    with pytest.raises(InputError, match="can't change n_mels"):
        loaded.set_params(n_mels=3)
    with pytest.raises(InputError, match="threshold"):
        loaded.set_params(threshold=2).predict(X)


def test_a_long_file_needs_no_more_memory(exported, wav):
    loaded, peaks = load_onnx(exported), []
    for path in [wav(f"{n}.wav", n, 16_000) for n in (560, 1400)]:
        tracemalloc.start()
        loaded.predict([path])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_threads_follow_the_environment(exported, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    together = threading.Barrier(3, timeout=20)
    assert sorted(load_onnx(exported).stages().apply(lambda _: together.wait(), "abc")) == [0, 1, 2]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert load_onnx(exported).stages().apply is map


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: make_pipeline(Loudness(), small_gmm()), "Loudness"),
        (lambda: make_pipeline(MFCCDelta(), FrameClassifierDetector()), "FrameClassifierDetector"),
        (lambda: make_pipeline(MFCCDelta(), EnsembleDetector([small_gmm()])), "EnsembleDetector"),
        (
            lambda: make_pipeline(
                make_union(MFCCDelta(), MFCCDelta(sample_rate=7919)), small_gmm()
            ),
            "16000 and 7919 Hz",
        ),
        (
            lambda: make_pipeline(MelBandEnergy(), untrained(NetworkDetector, module=Branches)),
            "Branches.*differ",
        ),
    ],
)
def test_a_refusal_names_the_part_and_keeps_the_old_file(make, name, scenes, write):
    path = write("old", "model.onnx")
    with pytest.raises(ModelFileError, match=name):
        export_onnx(make().fit(scenes.data[:2], scenes.target[:2]), path)
    assert [p.read_text() for p in path.parent.iterdir()] == ["old"]


def test_bad_files_and_audio(exported, model, write, wav):
    content, file = exported.read_bytes(), onnx.load(exported)
    next(entry for entry in file.metadata_props if entry.key == "format").value = "99"
    newer = file.SerializeToString()
    del file.metadata_props[:]
    for data, message in [
        (b"", "damaged"),
        (content[:5000], "damaged"),
        (content[:-200] + b"AAAAAAAA" + content[-192:], "damaged"),
        (model.read_bytes(), "not a file from export_onnx"),
        (file.SerializeToString(), "not one from export_onnx"),
        (newer, "upgrade"),
    ]:
        with pytest.raises(ModelFileError, match=message):
            load_onnx(write(data, "bad.onnx"))
    with pytest.raises(AudioError, match=r"a\.wav is sampled at 8000"):
        load_onnx(exported).predict([wav()])
    with pytest.raises(InputError, match="Recording"):
        load_onnx(exported).predict([np.zeros(100)])


def test_the_export_command_guards_files(exported, model):
    assert "--overwrite" in run("export", model, "-o", exported, status=1).stderr
    assert ".onnx" in run("export", model, "-o", model, "--overwrite", status=1).stderr
    assert "exported already" in run("export", exported, status=1).stderr


def test_detect_and_listen_import_nothing_heavy(exported, model, corpus, scenes, tmp_path):
    code = (
        "import sys\nfrom sklearn_sed.cli import app\napp(standalone_mode=False)\n"
        'heavy = {"torch", "sklearn", "scipy", "pandas", "librosa", "onnx"} & set(sys.modules)\n'
        "sys.exit(str(heavy) if heavy else 0)"
    )

    def light(*args, **options):
        command = [sys.executable, "-c", code, *map(os.fspath, args)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout

    options = ["--set", "min_duration=0.3", "-j", "1"]
    light("detect", exported, corpus, "-o", tmp_path / "onnx.csv", *options)
    run("detect", model, corpus, "-o", tmp_path / "torch.csv", *options)
    found, expected = (read_event_table(tmp_path / name) for name in ("onnx.csv", "torch.csv"))
    assert found.keys() == expected.keys()
    for name, events in expected.items():
        assert_same_events(found[name], events, 2e-3)
    raw = scenes.data[0].samples.tobytes()
    lines = light("listen", exported, "--sample-rate", "16000", "--dtype", "float32", input=raw)
    assert len(lines.splitlines()) == len(load_onnx(exported).predict(scenes.data[:1])[0]) > 0
