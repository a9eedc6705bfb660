"""Getting pretrained weights, and finding them again for a saved model."""

import contextlib
import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from helpers import DATA
from pretrained_models import loudness, write_onnx, write_yamnet
from sklearn.pipeline import make_pipeline
from typer.testing import CliRunner

import sklearn_sed as sed
from sklearn_sed.cli import app
from sklearn_sed.exceptions import InputError, MissingFileError, ModelFileError
from sklearn_sed.features.pretrained import _yamnet, _yamnet_file
from sklearn_sed.io import load_model, save_model

X = [sed.Recording(np.random.default_rng(0).normal(0, 0.1, 80_000), 16_000)]
Y = [[(0.5, 3, "wren")]]
SMALL = {"window": 1600, "outputs": {"inner": "embedding"}, "sample_rate": "16000"}


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch, yamnet):
    """A computer without any weights, and the publisher on its loopback."""

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.requests += 1

    server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=yamnet.parent))
    server.requests = 0
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setattr(_yamnet_file, "URL", f"http://127.0.0.1:{server.server_port}/{yamnet.name}")
    monkeypatch.setattr(_yamnet_file, "SHA256", hashlib.sha256(yamnet.read_bytes()).hexdigest())
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "home")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SKLEARN_SED_WEIGHTS")
    _yamnet._network.cache_clear()
    yield server
    server.shutdown()
    server.server_close()


def fitted(embedding):
    return make_pipeline(embedding, sed.FrameClassifierDetector(random_state=0)).fit(X, Y)


def scores(model):
    return model.predict_proba(X)[0].values.tolist()


def test_yamnet_is_downloaded_once(server, tmp_path, monkeypatch):
    sed.YAMNetEmbedding().fit(X)
    sed.YAMNetEmbedding().fit(X)
    assert server.requests == 1
    monkeypatch.setenv("SKLEARN_SED_WEIGHTS", str(tmp_path / "mine"))
    sed.YAMNetEmbedding().fit(X)
    assert (tmp_path / "mine" / "yamnet_spectra_in.tflite").is_file()


def test_a_failed_download_says_how_to_give_a_path(server, tmp_path, monkeypatch):
    monkeypatch.setattr(_yamnet_file, "SHA256", "0" * 64)
    with pytest.raises(MissingFileError, match=r"(?s)SHA256.*weights=.*SKLEARN_SED_WEIGHTS"):
        sed.YAMNetEmbedding().fit(X)
    assert not list(tmp_path.rglob("*.tflite"))
    server.shutdown()
    server.server_close()
    with pytest.raises(MissingFileError, match="could not be downloaded"):
        sed.YAMNetEmbedding().fit(X)


def test_loading_downloads_only_when_asked(server, tmp_path):
    model, path = fitted(sed.YAMNetEmbedding()), tmp_path / "model"
    save_model(model, path)
    shutil.rmtree(tmp_path / "home")
    with pytest.raises(ModelFileError, match=f"{_yamnet_file.SHA256}.*give yamnet"):
        load_model(path)
    with pytest.raises(ModelFileError, match="other weights"):
        load_model(path, weights=write_yamnet(tmp_path / "other.tflite", seed=1))
    assert server.requests == 1
    assert scores(load_model(path, weights="yamnet")) == scores(load_model(path)) == scores(model)
    assert server.requests == 2


def test_a_model_moves_without_its_paths(tmp_path, monkeypatch):
    for folder in ("private", "there", "elsewhere"):
        (tmp_path / folder).mkdir()
    weights, path = write_onnx(tmp_path / "private/net.onnx", **SMALL), tmp_path / "there/model"
    member = make_pipeline(sed.ModelEmbedding(weights), sed.FrameClassifierDetector())
    model = sed.EnsembleDetector([member, member]).fit(X, Y)
    save_model(model, path)
    assert b"private" not in path.read_bytes() and not (tmp_path / "home").exists()
    with pytest.raises(ModelFileError, match=r"net\.onnx.*beside it.*SKLEARN_SED_WEIGHTS"):
        load_model(path)
    with contextlib.chdir(weights.parent):
        assert scores(load_model(path)) == scores(model)

    other = write_onnx(tmp_path / "other.onnx", seed=1, **SMALL)
    with pytest.raises(ModelFileError, match="other weights"):
        load_model(path, weights=other)
    moved = weights.rename(tmp_path / "elsewhere/net.onnx")
    shutil.copy(other, path.with_name("net.onnx"))
    with pytest.raises(ModelFileError, match=r"net\.onnx with the SHA-256.*other weights"):
        load_model(path)
    for given in (moved, moved.parent, [str(moved)]):
        assert scores(load_model(path, weights=given)) == scores(model)
    assert load_model(path, weights=moved).fit(X, Y).classes_ == ["wren"]
    monkeypatch.setenv("SKLEARN_SED_WEIGHTS", str(moved.parent))
    assert scores(load_model(path)) == scores(model)
    moved.rename(path.with_name("net.onnx"))
    assert scores(load_model(path)) == scores(model)


def test_embeddings_of_version_0_2_keep_their_running_background_and_plain_mean(yamnet):
    path = DATA / "format_2" / "embeddings.safetensors"
    model = load_model(path, weights=yamnet, trusted=[loudness])
    samples = np.random.default_rng(0).normal(0, [[0.1], [0.003]], (2, 64_000))
    samples *= np.geomspace(1, 4, 64_000)
    samples[1, 16_000:40_000] += 0.1 * np.sin(0.3 * np.arange(24_000))
    hissing = [sed.Recording(samples, 16_000)]
    means = [stream.values[5::20].mean(axis=(1, 2)) for stream in model[0].transform(hissing)[0]]
    released = [[-10.2353, -4.0963, -0.6403], [0.2019, 0.2126, 0.2534], [-7.6831, -6.347, -6.6739]]
    np.testing.assert_allclose(means, released, atol=1e-3)
    found = model.predict_proba(hissing)[0].values[5::10, 0]
    np.testing.assert_allclose(found, [0.0377, 0.971, 0.938, 0.0225, 0.0644], atol=2e-3)


def test_a_fitted_featurizer_refuses_other_weights(tmp_path):
    featurizer = sed.ModelEmbedding(write_onnx(tmp_path / "a.onnx", **SMALL)).fit(X)
    featurizer.set_params(model=write_onnx(tmp_path / "b.onnx", seed=1, **SMALL))
    with pytest.raises(InputError, match="other weights"):
        featurizer.transform(X)


@pytest.mark.parametrize("name", ["../net.onnx", "..", "C:net.onnx", "a\\b", "/{}/net.onnx"])
def test_a_file_cannot_choose_a_folder(name, tmp_path, monkeypatch):
    model = fitted(sed.ModelEmbedding(write_onnx(tmp_path / "net.onnx", **SMALL)))
    monkeypatch.setattr(
        "sklearn_sed.model_files._outside.portable_name", lambda _: name.format(tmp_path)
    )
    save_model(model, tmp_path / "below/model")
    with pytest.raises(ModelFileError, match="not allowed"):
        load_model(tmp_path / "below/model")


def test_a_callable_is_given_again_and_must_be_the_same(tmp_path):
    def changed(windows):
        return 2 * loudness(windows)

    changed.__name__ = "loudness"
    model, path = fitted(sed.ModelEmbedding(loudness)), tmp_path / "model"
    save_model(model, path)
    assert scores(load_model(path, trusted=[loudness])) == scores(model)
    with pytest.raises(ModelFileError, match=r"trusted=\[loudness\]"):
        load_model(path)
    with pytest.raises(ModelFileError, match="computes something else"):
        load_model(path, trusted=[changed])


def test_the_command_line(tmp_path, monkeypatch, wav, write):
    def run(command):
        return CliRunner().invoke(app, command.split())

    monkeypatch.chdir(tmp_path)
    wav("audio/a.wav", rate=16_000)
    write("0.5\t1.2\twren\n", "audio/a.txt")
    write_onnx(tmp_path / "net.onnx", **SMALL)
    brief = "--set max_epochs=1 --set n_networks=1"
    result = run(f"train audio -o model --pretrained net.onnx {brief}")
    assert result.exit_code == 0, result.output
    (tmp_path / "net.onnx").rename("moved.onnx")
    assert "--weights" in run("detect model audio -o found.csv -j 1").output
    assert run("detect model audio -o found.csv -j 1 --weights moved.onnx").exit_code == 0
    assert run("evaluate audio --model model --weights moved.onnx").exit_code == 0
    assert "goes with" in run("train audio -o gmm --model gmm --pretrained yamnet").output
