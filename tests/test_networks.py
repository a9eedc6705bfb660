import numpy as np
import pytest
import torch
from helpers import same_scores, same_weights, tiny
from hypothesis import given, strategies as st
from joblib import Parallel, delayed
from skorch.callbacks import Callback, EarlyStopping

from sklearn_sed import CRNNSELD, CRNNDetector, Features, MultiLabelLSTMDetector
from sklearn_sed._corpus import build_corpus
from sklearn_sed.exceptions import InputError, TrainingError
from sklearn_sed.nn import MultiLabelLSTM, TrainingBatches
from sklearn_sed.nn.networks._gru import BiGRU
from sklearn_sed.nn.networks._lstm import OUTPUT_GAIN
from sklearn_sed.nn.networks._stems import MaxPool
from sklearn_sed.nn.training._muon import orthogonalize
from sklearn_sed.runtime import Windows, run_windows

both = pytest.mark.parametrize("cls", [CRNNDetector, MultiLabelLSTMDetector])


class CtrlC(Callback):
    def on_batch_end(self, net, **_):
        raise KeyboardInterrupt


def test_the_fast_gru_equals_torchs():
    torch.manual_seed(0)
    gru, x, weights = BiGRU(5, 4, 2), torch.randn(3, 7, 5, requires_grad=True), torch.randn(3, 7, 8)
    ours, theirs = (
        (y, *torch.autograd.grad((y * weights).sum(), [x, *gru.parameters()]))
        for y in (gru(x), torch.nn.GRU.forward(gru, x)[0])
    )
    torch.testing.assert_close(ours, theirs)


def test_each_labels_head_is_its_own_lstm():
    config = {"n_inputs": 3, "n_classes": 37, "hidden_size": 6, "head_size": 4, "time_pool": 1}
    heads, x = MultiLabelLSTM.seeded(config, 0).heads, torch.randn(2, 9, 6)
    heads.gate_bias.data.normal_()
    alone = torch.nn.LSTM(6, 4, batch_first=True)
    alone.load_state_dict(
        {
            "weight_ih_l0": heads.input_weight[20].flatten(0, 1),
            "weight_hh_l0": heads.recurrent_weight[20].flatten(0, 1),
            "bias_ih_l0": heads.gate_bias[20].flatten(),
            "bias_hh_l0": torch.zeros(16),
        }
    )
    output = heads(x)[:, :, 20]
    torch.testing.assert_close(output, OUTPUT_GAIN * alone(x)[0] @ heads.output_weight[20])
    output.sum().backward()
    for parameter in heads.parameters():
        assert parameter.grad.reshape(37, -1).any(dim=1).nonzero().tolist() == [[20]]


@pytest.mark.parametrize("cut", [5, 50, 131])
def test_the_lstm_is_causal(mfcc, scenes, cut):
    detector = tiny(MultiLabelLSTMDetector).fit(mfcc[:2], scenes.target[:2])
    whole, start = detector.predict_proba([mfcc[3, 0], Features(mfcc[3, 0].values[:cut], 50)])
    np.testing.assert_allclose(start.values, whole.values[:cut], atol=1e-6)


@given(
    st.lists(st.integers(1, 700), max_size=4),
    st.integers(2, 64),
    st.floats(0.5, 1),
    st.booleans(),
    st.integers(1, 300),
)
def test_windows_cover_every_frame_once(lengths, length, overlap, causal, batch_frames):
    windows = Windows(length, int(overlap * length), length // 2, causal)

    def run(recordings, frames):
        values = (frames + np.array(recordings)[:, None])[..., None].astype("f")
        return {"values": values, "peaks": values[..., None, None]}

    results = run_windows(windows, enumerate(lengths), run, batch_frames)
    for index, (count, result) in enumerate(zip(lengths, results, strict=True)):
        np.testing.assert_allclose(result["values"][:, 0], index + np.arange(count), rtol=1e-5)
        np.testing.assert_array_equal(result["peaks"][:, 0, 0, 0], index + np.arange(count))


@both
def test_scores_ignore_which_recordings_share_a_batch(cls, mel, scenes):
    detector = tiny(cls).fit(mel[:2], scenes.target[:2])
    X = [Features(mel[k, 0].values[: 20 + 19 * k], 50) for k in range(9)]
    assert same_scores(detector.predict_proba(X), [detector.predict_proba([x])[0] for x in X])


@given(st.integers(1, 9), st.integers(1, 9), st.sampled_from([(1, 2), (2, 2), (3, 1), (4, 2)]))
def test_pooling_without_gradients_equals_torchs(frames, bins, size):
    x = torch.randn(2, 3, frames, bins, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        ours = MaxPool(size, ceil_mode=True)(x)
    assert torch.equal(ours, torch.nn.functional.max_pool2d(x, size, ceil_mode=True))


@pytest.mark.parametrize("number", [0, 1], ids=["activity", "direction"])
def test_padding_never_counts_in_a_loss(number, spatial, array_scenes):
    X, y = spatial[:2], array_scenes.target[:2]
    detector = tiny(CRNNSELD, max_epochs=0, time_pool=1, block_frames=400, augment=False).fit(X, y)
    network, task, _ = detector._jobs()[number]
    streams, target = next(
        iter(TrainingBatches(build_corpus(X, y), network, task, detector.plan_, 0, None))
    )
    assert target["valid"].sum(axis=1).tolist() == [301, 301]

    def loss_with_a_source_in(frames):
        target["sources" if number else "activity"][:, frames] = [0, 0, 1, 0] if number else True
        tensors = {key: torch.from_numpy(value) for key, value in target.items()}
        return task.loss(network, [torch.from_numpy(s) for s in streams], tensors).value

    before = loss_with_a_source_in([])
    assert loss_with_a_source_in(slice(301, None)) == before
    assert loss_with_a_source_in(300) != before


def test_ctrl_c_raises_and_leaves_nothing_behind(mel, scenes, tmp_path):
    detector = tiny(CRNNDetector, callbacks=[CtrlC()], memory=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        detector.fit(mel[:2], scenes.target[:2])
    assert not [name for name in vars(detector) if name.endswith("_")]
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]

    before = detector.set_params(callbacks=None).fit(mel[:2], scenes.target[:2]).predict_proba(mel)
    with pytest.raises(KeyboardInterrupt):
        detector.set_params(callbacks=[CtrlC()]).fit(mel[2:4], scenes.target[2:4])
    assert same_scores(detector.predict_proba(mel), before)


def test_early_stopping_is_not_ctrl_c(mel, scenes):
    stop = EarlyStopping("train_loss", patience=1, threshold=0.99)
    detector = tiny(CRNNDetector, max_epochs=9, callbacks=[stop]).fit(mel[:2], scenes.target[:2])
    assert [epoch["epoch"] for epoch in detector.history_] == [1, 2]
    assert len(detector.fit(mel[:2], scenes.target[:2]).history_) == 2  # it starts afresh


@both
@pytest.mark.parametrize("rate", [1e3, 1e30])
def test_divergence_raises(cls, rate, mel, scenes):
    with pytest.raises(TrainingError, match="learning_rate"):
        tiny(cls, learning_rate=rate).fit(mel[:2], scenes.target[:2])


@both
def test_seeds_hold_in_threads_and_differ_from_each_other(cls, mel, scenes):
    def fit(seed, **params):
        return tiny(cls, random_state=seed, **params).fit(mel[:2], scenes.target[:2]).module_

    alone = [fit(seed) for seed in range(3)]
    together = Parallel(3, backend="threading")(delayed(fit)(seed) for seed in range(3))
    assert all(map(same_weights, alone, together))
    assert not same_weights(alone[0], alone[1])
    assert not same_weights(alone[0], fit(0, augment=False))


def test_the_papers_settings_are_reachable(spatial, array_scenes):
    settings = {"optimizer": "adam", "lr_schedule": "constant", "learning_rate": 0.001}
    detector = tiny(CRNNSELD, block_frames=256, max_epochs=2, augment=False, **settings)
    history = detector.fit(spatial[:2], array_scenes.target[:2]).history_
    assert [(e["network"], e["epoch"]) for e in history] == [
        (name, epoch) for name in ("sed", "sel") for epoch in (1, 2)
    ]
    assert detector.block_frames_ == 256


def test_quiet_when_not_on_a_terminal(mel, scenes, capsys):
    tiny(CRNNDetector).fit(mel[:2], scenes.target[:2])
    assert capsys.readouterr() == ("", "")
    with pytest.raises(InputError, match="device"):
        tiny(CRNNDetector, device="abacus").fit(mel[:2], scenes.target[:2])


@pytest.mark.parametrize("shape", [(2, 16, 40), (1, 40, 16)])
def test_muon_evens_out_a_gradients_directions(shape):
    gradient = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    gradient[:, 0] *= 10
    left, _, right = torch.linalg.svd(gradient, full_matrices=False)
    sizes = left.mT @ orthogonalize(gradient) @ right.mT
    torch.testing.assert_close(sizes, torch.eye(16).expand_as(sizes), atol=0.35, rtol=0)
