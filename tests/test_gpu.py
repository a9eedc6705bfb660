import numpy as np
import pytest
import torch

from sklearn_sed import CRNNSELD, MultiLabelLSTMDetector
from sklearn_sed.io import load_model, save_model
from sklearn_sed.nn._devices import resolve_device

pytestmark = pytest.mark.skipif(
    not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="needs a GPU"
)


@pytest.mark.parametrize("cls", [CRNNSELD, MultiLabelLSTMDetector])
def test_a_model_from_the_gpu_learns_and_loads_on_the_cpu(cls, spatial, array_scenes, tmp_path):
    assert resolve_device("auto").type != "cpu"
    y = array_scenes.target
    detector = cls(max_epochs=30, random_state=0).fit(spatial[:12], y[:12])
    assert detector.score(spatial[12:], y[12:]) > 0.4
    networks = [value for value in vars(detector).values() if isinstance(value, torch.nn.Module)]
    assert {p.device.type for network in networks for p in network.parameters()} == {"cpu"}
    save_model(detector, tmp_path / "model")
    on_cpu = load_model(tmp_path / "model").set_params(device="cpu")
    scores = [model.predict_proba(spatial[12:])[0].values for model in (detector, on_cpu)]
    np.testing.assert_allclose(*scores, atol=0.02)
