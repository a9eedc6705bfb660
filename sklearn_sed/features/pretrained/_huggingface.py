"""Hugging Face's audio classifiers, and its Whisper, wav2vec 2.0 and spectrogram encoders."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ...exceptions import InputError
from ._encoder import Encoder
from ._weights import require

if TYPE_CHECKING:
    from transformers import PretrainedConfig, PreTrainedModel

_WAV2VEC2 = ("wav2vec2", "wav2vec2-conformer", "hubert", "wavlm", "data2vec-audio", "unispeech-sat")
_AST = "audio-spectrogram-transformer"
_AST_HOP, _AST_FRAME = 160, 400  # fixed in its feature extractor
_AUDIOSET_CLASSES = 527


def huggingface_classifier(folder: Path, name: str) -> Encoder:
    network, extractor = _load(folder, name, classifies=True)
    config = network.config

    def run(windows: np.ndarray) -> torch.Tensor:
        with torch.inference_mode():
            return network(_network_input(extractor, windows)).logits

    labels = tuple(str(label) for _, label in sorted((config.id2label or {}).items()))
    # Models of AudioSet are multi-label, though their settings seldom say so.
    is_multi_label = config.problem_type == "multi_label_classification"
    is_multi_label |= len(labels) in (1, _AUDIOSET_CLASSES)
    window = _timing(config, extractor)[0] if config.model_type in ("whisper", _AST) else None
    activation = "sigmoid" if is_multi_label else "softmax"
    rate = extractor.sampling_rate
    return Encoder(name, run, rate, window, 2.0, activation=activation, labels=labels)


def huggingface_encoder(folder: Path, name: str, layer: str | int | None) -> Encoder:
    network, extractor = _load(folder, name)
    config = network.config
    count = config.num_hidden_layers + 1
    if layer is not None and not (isinstance(layer, int | np.integer) and -count <= layer < count):
        raise InputError(f"output must be a layer of {name}, 0 to {count - 1}; got {layer!r}.")

    def run(windows: np.ndarray) -> torch.Tensor:
        with torch.inference_mode():
            given = _network_input(extractor, windows)
            layers = network(given, output_hidden_states=True).hidden_states
            if layer is None:
                scaled = [torch.nn.functional.layer_norm(one, one.shape[2:]) for one in layers]
            states = torch.stack(scaled).mean(dim=0) if layer is None else layers[layer]
            if config.model_type != _AST:
                return states
            # Two summary tokens come first, then a row of patches for each frequency.
            rows = (config.num_mel_bins - config.patch_size) // config.frequency_stride + 1
            return states[:, 2:].unflatten(1, (rows, -1)).mean(dim=1)

    window, first, step = _timing(config, extractor)
    return Encoder(name, run, extractor.sampling_rate, window, 5.0, (first, step))


def _network_input(extractor: Any, windows: np.ndarray) -> torch.Tensor:
    inputs = extractor(list(windows), sampling_rate=extractor.sampling_rate, return_tensors="pt")
    return inputs[extractor.model_input_names[0]].float()


def _timing(config: PretrainedConfig, extractor: Any) -> tuple[int | None, float, float]:
    """Return the window, the first step's centre and the steps' spacing, in samples."""
    if config.model_type == "whisper":
        return extractor.n_samples, 0, 2 * extractor.hop_length
    if config.model_type == _AST:
        first = ((config.patch_size - 1) * _AST_HOP + _AST_FRAME) / 2
        window = (config.max_length - 1) * _AST_HOP + _AST_FRAME
        return window, first, config.time_stride * _AST_HOP
    spacings = np.cumprod([1, *config.conv_stride])
    return None, float(np.subtract(config.conv_kernel, 1) @ spacings[:-1] / 2), int(spacings[-1])


def _load(folder: Path, name: str, classifies: bool = False) -> tuple[PreTrainedModel, Any]:
    """Return the network and its feature extractor, whose interface differs between models."""
    if not (folder / "config.json").is_file():
        raise InputError(f"{folder} has no config.json, so it is no Hugging Face model's folder.")
    require("huggingface", "transformers")
    from transformers import (
        AutoConfig,
        AutoFeatureExtractor,
        AutoModel,
        AutoModelForAudioClassification,
    )

    local_only: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    with _loading(name):
        config = AutoConfig.from_pretrained(folder, **local_only)
    kind, known = config.model_type, ("whisper", _AST, *_WAV2VEC2)
    if classifies and not any(a.endswith("Classification") for a in config.architectures or ()):
        raise InputError(f"{name} is no audio classifier, so it has no classes to detect.")
    if not classifies and kind not in known:
        raise InputError(
            f"{name} is a {kind} model, but the frames' times are known only for "
            f"{', '.join(known)}. Wrap it in a function, and give that to ModelEmbedding."
        )
    with _loading(name):
        extractor = AutoFeatureExtractor.from_pretrained(folder, **local_only)
        loader = AutoModelForAudioClassification if classifies else AutoModel
        network, report = loader.from_pretrained(folder, output_loading_info=True, **local_only)
    unused = re.compile(r"^decoder\.|masked_spec_embed")
    if missing := sorted(key for key in report["missing_keys"] if not unused.search(key)):
        raise InputError(f"{name} lacks weights, such as {missing[0]}. Download it again.")
    if kind == "whisper" and not classifies:
        network = network.get_encoder()
    return network.float().eval(), extractor


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Silence warnings about unused heads, and leave the random state as it is."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with torch.random.fork_rng([]), warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # each file format raises different errors
        raise InputError(f"{name} can't be loaded: {error!s:.400}") from error
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
