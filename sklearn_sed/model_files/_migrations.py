"""Bringing an older file's description to the current format, before anything is built from it.

An old model keeps its behaviour through the settings that are written in here.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Node = dict[str, Any]  # JSON from the file


def migrate(tree: Any, number: int) -> Any:
    """Return a tree of format `number` in the current format."""
    for step in _STEPS[number - 1 :]:
        tree = _rewritten(tree, step)
    return tree


def _rewritten(node: Any, step: dict[str, Callable[[Node], Node]]) -> Any:
    """Apply a step's rule for each type, from the leaves up."""
    if isinstance(node, list):
        return [_rewritten(item, step) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _rewritten(item, step) for key, item in node.items()}
    rule = step.get(str(node.get("type")))
    return rule(node) if rule else node


def _record(name: str, **fields: Any) -> Node:
    return {"type": name, "fields": fields}


_BANDS = ("n_mels", "fmin", "fmax")
_RECIPE_FIELDS = {
    "mel": _BANDS,
    "mfcc": (*_BANDS, "n_mfcc"),
    "intensity": _BANDS,
    "salsa": (*_BANDS, "max_phase_frequency", "mic_positions"),
    "gcc": ("n_lags", "max_delay", "fmax", "mic_positions"),
}


def _recipe_1(node: Node) -> Node:
    old, kind = node["fields"], node["fields"]["kind"]
    names = ("sample_rate", "frame_length", "hop_length", "n_channels", *_RECIPE_FIELDS[kind])
    levels = {"floor": 1e-10, "downmix": "samples"} if kind in ("mel", "mfcc", "salsa") else {}
    return _record(f"recipe.{kind}", **{n: old[n] for n in names}, **levels, remove_offset=False)


def _layout_1(node: Node) -> Node:
    old, rate = node["fields"], node["fields"]["frame_rate"]
    streams = [
        _record(
            "layout.stream",
            recipe=recipe or _record("recipe.plain"),
            frame_rate=rate,
            leveling=None,
            mean=mean,
            scale=scale,
        )
        for recipe, mean, scale in zip(old["recipes"], old["means"], old["scales"], strict=True)
    ]
    return _record("layout", frame_rate=rate, streams=streams)


def _crnn_1(node: Node) -> Node:
    config = node["config"]
    options = (
        {"level_differences": False, "readout": "mean"} if config["output"] == "direction" else {}
    )
    config["task"] = _record(
        f"task.{config.pop('output')}", n_classes=config.pop("n_classes"), **options
    )
    for stream in config["streams"]:
        stream.update(stem="bands" if stream.pop("banded") else "vector", stride=1)
    return node | {"type": "network.crnn"}


def _featurizer_1(node: Node) -> Node:
    node["fitted"].pop("sample_rate_", None)
    return node


def _detector_1(node: Node) -> Node:
    # A model that is fitted again learns as a new one does; until then its layout has no leveling.
    if block := node["fitted"].pop("block_frames_", None):
        causal = node["type"] == "MultiLabelLSTMDetector"
        node["fitted"]["windows_"] = _record(
            "windows", length=block, hop=max(1, block // 2), shortest=block, causal=causal
        )
    return node


def _gmm_1(node: Node) -> Node:
    if classes := node["fitted"].get("classes_"):
        node["fitted"]["rivals_"] = [0.0] * len(classes["items"])
    return node


def _embedding_recipe_2(node: Node) -> Node:
    fields = node["fields"]
    fields["scaling"] = "none" if fields.pop("absolute_levels") else "background"
    fields["downmix"] = "mean"
    return node


def _network_detector_2(node: Node) -> Node:
    if classes := node["fitted"].get("classes_"):
        node["fitted"]["task_"] = _record("task.activity", n_classes=len(classes["items"]))
    if "trained" in node["module"]:
        node["module"]["trained"] = [node["module"]["trained"]]
    return node


_STEPS: list[dict[str, Callable[[Node], Node]]] = [
    {
        "Recipe": _recipe_1,
        "Layout": _layout_1,
        "Decoding": lambda node: node | {"type": "decoding"},
        "CRNN": _crnn_1,
        "GMMEventDetector": _gmm_1,
        "MultiLabelLSTM": lambda node: node | {"type": "network.lstm"},
        **dict.fromkeys(
            ["MelBandEnergy", "MFCCDelta", "GCCPHAT", "SALSALite", "IntensityVector"], _featurizer_1
        ),
        **dict.fromkeys(["CRNNDetector", "CRNNSELD", "MultiLabelLSTMDetector"], _detector_1),
    },
    # From format 2 to 3: a rule for each stored type that has changed.
    {
        **dict.fromkeys(["recipe.yamnet", "recipe.model"], _embedding_recipe_2),
        "NetworkDetector": _network_detector_2,
    },
]
FORMAT = len(_STEPS) + 1
