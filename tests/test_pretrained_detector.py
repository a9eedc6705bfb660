"""A published model's own classes: names, scores, files, streams and commands."""

import shutil

import numpy as np
import pytest
import soundfile
import torch
from ai_edge_litert.interpreter import Interpreter
from pretrained_models import pitches, write_huggingface, write_onnx, write_tflite
from scipy.special import expit
from sklearn.pipeline import make_pipeline
from typer.testing import CliRunner

from sklearn_sed import MelBandEnergy, ModelEmbedding, PretrainedDetector, Recording
from sklearn_sed.cli import app
from sklearn_sed.exceptions import InputError, ModelFileError
from sklearn_sed.io import load_model, read_event_table, save_model
from sklearn_sed.runtime import Stream

SPECIES = [
    "Turdus merula_Eurasian Blackbird",
    "Cettia cetti_Cetti's Warbler",
    "Parus major_Great Tit",
    "Strix aluco_Tawny Owl",
    "Bubo bubo_Eurasian Eagle-Owl",
    "Pica pica_Eurasian Magpie",
    "Dog_Dog",
]


@pytest.fixture(scope="module")
def birdnet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("birdnet")
    (folder / "Model_Labels.txt").write_text("\n".join(SPECIES))
    (folder / "labels.csv").write_text("filename,onset,offset,label\na.wav,0,1,owl\n")
    return write_tflite(folder / "Model.tflite")


def tone_detector(**params):
    model = ModelEmbedding(pitches, sample_rate=8000, window_duration=0.2)
    return PretrainedDetector(model, **{"labels": ["Low hum", "High whistle"], **params})


def tones(gain=1.0):
    samples, time = np.random.default_rng(0).normal(0, 0.01, 48_000), np.arange(8000) / 8000
    samples[8000:16_000] += 0.3 * np.sin(2 * np.pi * 400 * time)
    samples[32_000:40_000] += 0.3 * np.sin(2 * np.pi * 2000 * time)
    return Recording(gain * samples, 8000)


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)))


@pytest.mark.parametrize("gain", [1, 1e-3])
def test_events_are_timed_whatever_the_gain(gain):
    low, high = tone_detector().predict([tones(gain)])[0]
    assert (low.label, high.label) == ("Low hum", "High whistle")
    times = [low.onset, low.offset, high.onset, high.offset]
    np.testing.assert_allclose(times, [1, 2, 4, 5], atol=0.11)


def test_a_stream_finds_the_same(yamnet_with_classes):
    for detector in (tone_detector(), PretrainedDetector(yamnet_with_classes)):
        stream = Stream(detector, 8000)
        found = [e for chunk in np.array_split(tones().samples, 7) for e in stream.push(chunk)]
        found = sorted([*found, *stream.close()], key=lambda e: (e.onset, e.offset, e.label))
        whole = sorted(detector.predict([tones()])[0], key=lambda e: (e.onset, e.offset, e.label))
        assert whole and [(e.onset, e.offset, e.label) for e in found] == [
            (e.onset, e.offset, e.label) for e in whole
        ]


def test_scores_are_the_interpreters(birdnet, rng):
    # Real BirdNET scales its windows itself, so here they are left as they are.
    samples = rng.normal(0, 1e-3, 288_000).astype(np.float32) * np.repeat(
        np.float32([0.5, 1]), 144_000
    )
    model = ModelEmbedding(birdnet, absolute_levels=True)
    scores = PretrainedDetector(model).predict_proba([Recording(samples, 48_000)])[0]
    interpreter = Interpreter(str(birdnet))
    interpreter.allocate_tensors()
    for frame, window in zip([1, 3], samples.reshape(2, 1, -1), strict=True):
        interpreter.set_tensor(0, window)
        interpreter.invoke()
        logits = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0]
        np.testing.assert_allclose(scores.values[frame], expit(logits), atol=1e-5)


def test_digital_silence_has_no_class(yamnet_with_classes):
    detector = PretrainedDetector(yamnet_with_classes)
    assert not detector.predict_proba([Recording(np.zeros(16_000), 16_000)])[0].values.any()


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (["great TIT", "strix aluco"], ["Great Tit", "Strix aluco"]),
        ("cetti\u2019s warbler, Eurasian eagle owl", ["Cetti's Warbler", "Eurasian Eagle-Owl"]),
        (["Parus major_Kohlmeise", SPECIES[0], "dog"], ["Kohlmeise", "Eurasian Blackbird", "Dog"]),
        (["Great Tit", "great tit"], ["Great Tit"]),
        (None, [line.partition("_")[2] for line in SPECIES]),
    ],
)
def test_classes_by_any_name(birdnet, classes, expected):
    assert list(PretrainedDetector(birdnet, classes).classes_) == expected


def test_chosen_and_grouped_classes_keep_their_scores(yamnet_with_classes, tmp_path):
    detector = PretrainedDetector(yamnet_with_classes, memory=tmp_path)
    everything = detector.predict_proba([tones()])[0].values
    chosen = detector.set_params(classes="bird,baby cry, infant cry").predict_proba([tones()])[0]
    assert chosen.classes == ("Bird", "Baby cry, infant cry")
    np.testing.assert_array_equal(chosen.values, everything[:, [4, 1]])
    grouped = detector.set_params(classes={"dog": ["Dog", "Bark"], 7: "Speech"})
    expected = np.column_stack([everything[:, 2:4].max(axis=1), everything[:, 0]])
    np.testing.assert_array_equal(grouped.predict_proba([tones()])[0].values, expected)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffParus major_Great Tit\r\n\r\n  Strix aluco_Tawny Owl \r\n",
        'Species,,\n"Great Tit",,\n,,\ntawny owl,,\n',
        "Birds\n\nScientific name;Common Name;n\nParus major;Great Tit;1\nStrix aluco;Tawny Owl\n",
    ],
)
def test_species_lists(birdnet, write, text):
    assert list(PretrainedDetector(birdnet, write(text)).classes_) == ["Great Tit", "Tawny Owl"]


def test_wrong_input_is_explained(birdnet, write, tmp_path):
    alone = shutil.copy(birdnet, tmp_path)
    problems = {
        "Did you mean 'Great Tit'": PretrainedDetector(birdnet, ["Graet tit"]),
        "'Tawny Owl' or 'Eurasian Eagle-Owl'": PretrainedDetector(birdnet, ["owl"]),
        "has 3 names, but Model.tflite scores 7": PretrainedDetector(
            birdnet, labels=write("\n".join(SPECIES[:3]), "list.txt")
        ),
        "doesn't name its 7 classes": PretrainedDetector(alone),
        "one or more names": PretrainedDetector(birdnet, []),
        "no probabilities": PretrainedDetector(birdnet, activation="none"),
        "sample_rate": PretrainedDetector(pitches, labels=["a", "b"]),
        "takes audio": make_pipeline(MelBandEnergy().fit([tones()]), tone_detector()),
    }
    for message, detector in problems.items():
        with pytest.raises(InputError, match=message):
            detector.predict([tones()])


def test_perch_takes_its_label_output_and_skips_the_header(tmp_path, write):
    outputs = {"inner": "embedding", "sums": "spectrogram", "squashed": "label"}
    path = write_onnx(tmp_path / "perch.onnx", 160_000, outputs=outputs, sample_rate="32000")
    names = [line.partition("_")[0] for line in SPECIES[:6]] + ["Acoustic_guitar"]
    write("\n".join(["inat2024_fsd50k", *names]), "assets/labels.csv")
    scores = PretrainedDetector(path).predict_proba([tones()])[0]
    assert list(scores.classes) == names and scores.frame_rate == 0.4
    assert scores.values.max() > expit(1)  # the sigmoid wasn't applied twice
    assert command("classes", path, "guitar").output == "Acoustic_guitar\n"


def test_hugging_face(tmp_path, wav):
    import transformers

    folder = write_huggingface(tmp_path / "ast", "ast")
    samples = np.random.default_rng(0).normal(0, 0.1, 20_720).astype(np.float32)
    samples -= samples.mean()
    detector = PretrainedDetector(ModelEmbedding(folder, absolute_levels=True))
    scores = detector.predict_proba([Recording(samples, 16_000)])[0]
    extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
    network = transformers.AutoModelForAudioClassification.from_pretrained(folder)
    with torch.no_grad():
        logits = network(**extractor(samples, sampling_rate=16_000, return_tensors="pt")).logits
    np.testing.assert_allclose(scores.values[1], logits.softmax(1)[0], atol=1e-5)
    result = command("detect", folder, wav(), "--classes", "label_1", "-o", tmp_path / "out.csv")
    assert result.exit_code == 0, result.output
    with pytest.raises(InputError, match="no audio classifier"):
        PretrainedDetector(write_huggingface(tmp_path / "speech", "wav2vec2")).fit()


def test_a_model_file_needs_only_the_weights(birdnet, write, tmp_path, monkeypatch):
    detector = PretrainedDetector(birdnet, write("Great Tit\n", "private.txt"))
    save_model(detector, path := tmp_path / "saved.safetensors")
    assert b"private" not in path.read_bytes() and b"birdnet0" not in path.read_bytes()
    with pytest.raises(ModelFileError, match="needs the weights"):
        load_model(path)
    shutil.copy(birdnet, tmp_path)
    loaded = load_model(path)
    assert loaded.predict([tones()])[0] == detector.predict([tones()])[0] != []
    assert list(loaded.set_params(classes=["dog"]).classes_) == ["Dog"]

    monkeypatch.setattr(PretrainedDetector, "portable_params", lambda self: {"labels": "/a.txt"})
    save_model(PretrainedDetector("someone/model"), path)
    with pytest.raises(ModelFileError, match="names a file"):
        load_model(path)


def test_detect_and_listen(yamnet_with_classes, tmp_path, monkeypatch):
    monkeypatch.setenv("SKLEARN_SED_WEIGHTS", str(yamnet_with_classes))
    soundfile.write(audio := tmp_path / "a.wav", tones().samples, 8000, "FLOAT")
    detect = ["detect", "yamnet", audio, "-o", tmp_path / "out.csv", "--set", "threshold=0.01"]
    for classes in ("dog,Speech", "bird"):  # the second must not reuse the first's results
        result = command(*detect, "--classes", classes, "--overwrite")
        assert result.exit_code == 0, result.output
        expected = PretrainedDetector("yamnet", classes, threshold=0.01).predict([audio])[0]
        assert read_event_table(tmp_path / "out.csv")["a.wav"] == expected != []
    assert "Did you mean 'Dog'?" in command(*detect, "--classes", "dogs").output

    options = ["--sample-rate", "8000", "--dtype", "float32", "--classes", "bird", *detect[-2:]]
    result = CliRunner().invoke(app, ["listen", "yamnet", "-", *options], tones().samples.tobytes())
    assert result.stdout.count('"Bird"') == len(expected)

    save_model(PretrainedDetector("yamnet", "bird"), tmp_path / "m.safetensors")
    result = command("detect", tmp_path / "m.safetensors", *detect[2:], "--overwrite")
    assert result.exit_code == 0 and read_event_table(tmp_path / "out.csv")["a.wav"] == expected
    assert "is not a file" in command("detect", "models/gone.safetensors", *detect[2:]).output
