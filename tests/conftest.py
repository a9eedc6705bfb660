import os
import struct
import tempfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, settings
from sklearn.pipeline import make_pipeline, make_union

from sklearn_sed import GCCPHAT, GMMEventDetector, MelBandEnergy, MFCCDelta
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.io import save_model, write_event_table

os.environ["MPLBACKEND"] = "Agg"
# Set before any worker starts. It names a file, so no test can download YAMNet.
WEIGHTS = tempfile.TemporaryDirectory()
os.environ["SKLEARN_SED_WEIGHTS"] = os.path.join(WEIGHTS.name, "yamnet.tflite")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def scenes():
    """Easy mono scenes."""
    return make_soundscapes(16, duration=6, n_classes=3, snr=(10, 20))


@pytest.fixture(scope="session")
def array_scenes():
    return make_soundscapes(16, duration=6, n_classes=2, snr=(10, 20), mic_positions="tetrahedral")


@pytest.fixture(scope="session")
def mel(scenes):
    return MelBandEnergy().fit_transform(scenes.data)


@pytest.fixture(scope="session")
def mfcc(scenes):
    return MFCCDelta().fit_transform(scenes.data)


@pytest.fixture(scope="session")
def spatial(array_scenes):
    union = make_union(MelBandEnergy(), GCCPHAT(mic_positions="tetrahedral"))
    return union.fit_transform(array_scenes.data)


@pytest.fixture(scope="session")
def gmm(scenes):
    """A pipeline fitted to the first twelve scenes."""
    pipeline = make_pipeline(MFCCDelta(), GMMEventDetector(4, random_state=0))
    return pipeline.fit(scenes.data[:12], scenes.target[:12])


@pytest.fixture(scope="session")
def model(gmm, tmp_path_factory):
    """The file of that pipeline."""
    path = tmp_path_factory.mktemp("model") / "gmm.safetensors"
    save_model(gmm, path)
    return path


@pytest.fixture(scope="session")
def corpus(scenes, tmp_path_factory):
    """The scenes as a user's folder, with events.tsv in it. Don't change it."""
    root = tmp_path_factory.mktemp("corpus")
    names = [f"site{index % 4}_{index:02}.wav" for index in range(len(scenes.data))]
    for name, recording in zip(names, scenes.data, strict=True):
        soundfile.write(root / name, recording.samples, recording.sample_rate)
    write_event_table(dict(zip(names, scenes.target, strict=True)), root / "events.tsv")
    return root


@pytest.fixture(scope="session")
def yamnet():
    """The file that YAMNetEmbedding() finds, with random weights."""
    from pretrained_models import write_yamnet

    return write_yamnet(Path(WEIGHTS.name, "yamnet.tflite"))


@pytest.fixture(scope="session")
def yamnet_with_classes(tmp_path_factory):
    """Such a file with its last layer, and with the table of its classes beside it."""
    from pretrained_models import write_yamnet

    path = tmp_path_factory.mktemp("classifier") / "yamnet_spectra_in.tflite"
    return write_yamnet(path, classes=["Speech", "Baby cry, infant cry", "Dog", "Bark", "Bird"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def write(tmp_path):
    def write(text, name="labels.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def wav(tmp_path, rng):
    def wav(name="a.wav", seconds=3, rate=8000, channels=1, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        noise = 0.1 * rng.standard_normal((int(seconds * rate), channels))
        soundfile.write(path, noise, rate, **options)
        return path

    return wav


@pytest.fixture
def record(wav):
    """Write a recording at a rate so low that hours cost nothing."""

    def record(name, seconds=60, guano=None, comment=None, bext=None):
        path = wav(name, seconds, rate=2)
        chunks = {b"guan": guano and f"GUANO|Version: 1.0\n{guano}\n".encode()}
        chunks[b"bext"] = bext and (bytes(320) + bext.encode()).ljust(602, b"\0")
        if comment:
            chunks[b"LIST"] = b"INFOICMT" + struct.pack("<I", 384) + comment.encode().ljust(384)
        with open(path, "ab") as file:
            for key, body in chunks.items():
                if body:
                    file.write(key + struct.pack("<I", len(body)) + body + bytes(len(body) % 2))
        return path

    return record
