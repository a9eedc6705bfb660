"""What ONNX and TFLite files share: finding their window, rate, embedding and class scores."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ...exceptions import InputError
from ._encoder import Encoder

_BIRDNET_WINDOW, _PERCH_WINDOW = 144_000, 160_000
_PERCH_SIZES = (1024, 1280, 1536)  # of Perch and BirdNET 3; others may take 10 s at 16 kHz
_FEWEST_SPECIES = 9_000  # that any of them has scores for
_PERCH_2_CLASSES = 14_795  # it was trained with a softmax, and Perch 1 with sigmoids
_SCORES = r"logit|score|prob|label|class|predict"
# Kinds of operation: a dense layer, a sigmoid or softmax, and one that only rescales or reshapes.
DENSE, SQUASH, PASS = "dense", "squash", "pass"
Key = TypeVar("Key", bound=str | int)  # ONNX names its tensors, and TFLite numbers them


@dataclass(frozen=True)
class Graph(Generic[Key]):
    """A file's tensors, each under whatever key its format uses."""

    name: str
    inputs: list[tuple[bool, list[int | None]]]  # whether it's float32, and its shape
    outputs: dict[str, Key]
    tensors: dict[str, Key]
    producers: dict[Key, tuple[str, Key]]  # the kind of operation behind a tensor, and its input

    def input_shape(self) -> tuple[list[int], int | None]:
        """Return one window's shape, with -1 for its samples, and their number if it's fixed."""
        is_float, shape = self.inputs[0] if len(self.inputs) == 1 else (False, [])
        long = [axis for axis, size in enumerate(shape) if size not in (None, 1)]
        long = long or [axis for axis, size in enumerate(shape) if size is None][-1:]
        if not is_float or len(long) != 1:
            raise InputError(
                f"{self.name} must have one float32 input of samples, such as (batch, 144000), but "
                f"has inputs of the shapes {[one[1] for one in self.inputs]}. For another input, "
                "wrap it in a function, and give that to ModelEmbedding."
            )
        return [-1 if axis in long else 1 for axis in range(len(shape))], shape[long[0]]

    def choose(self, wanted: str | int | None, classifies: bool) -> Key:
        """Return the key of the `wanted` tensor, or else of the class scores or the embedding."""
        if wanted is None:
            if len(found := self._class_scores() if classifies else self._embeddings()) == 1:
                return found[0]
            what = "holds its class scores" if classifies else "is its embedding"
            problem = f"Which tensor of {self.name} {what} can't be told"
        elif isinstance(wanted, str) and wanted in (known := self.tensors | self.outputs):
            return known[wanted]
        else:
            problem = f"{self.name} has no tensor {wanted!r}"
        raise InputError(
            f"{problem}. Set output to one of its outputs ({', '.join(self.outputs)}), or to the "
            "name of an inner tensor."
        )

    def is_probability(self, key: Key) -> bool:
        """Whether a tensor comes from a sigmoid or a softmax."""
        return self._head(key)[1]

    def _class_scores(self) -> Sequence[Key]:
        for pattern in (rf"^({_SCORES})s?(:\d+)?$", _SCORES):
            if named := [k for name, k in self.outputs.items() if re.search(pattern, name, re.I)]:
                return named
        outputs = [key for name, key in self.outputs.items() if "embed" not in name.lower()]
        return [key for key in outputs if key not in self._embeddings()] or outputs

    def _embeddings(self) -> Sequence[Key]:
        for pattern in (r"^embeddings?(:\d+)?$", "embed"):
            if named := [
                key for name, key in self.outputs.items() if re.search(pattern, name, re.I)
            ]:
                return named
        heads = {name: self._head(key) for name, key in self.outputs.items()}
        head_inputs = {head[0] for head in heads.values() if head[0] is not None}
        feeding = [key for key in self.outputs.values() if head_inputs & {*self._lineage(key)}]
        if feeding:
            return feeding
        # BirdNET 2 has one output, its logits, under a generic name.
        if self.input_shape()[1] == _BIRDNET_WINDOW and len(heads) == 1 and head_inputs:
            return list(head_inputs)
        scores = [name for name in heads if heads[name][1] or re.search(_SCORES, name, re.I)]
        others = [key for name, key in self.outputs.items() if name not in scores]
        return others or list(head_inputs)

    def _lineage(self, key: Key, through: Sequence[str] = (PASS,)) -> list[Key]:
        """Return a tensor, and those that it comes from through these kinds of operation."""
        keys = [key]
        while (
            (producer := self.producers.get(keys[-1])) and producer[0] in through and len(keys) < 20
        ):
            keys.append(producer[1])
        return keys

    def _head(self, key: Key) -> tuple[Key | None, bool]:
        """Return the input of the dense layer behind an output, and whether it's a probability."""
        producers = [
            self.producers.get(one, ("", None)) for one in self._lineage(key, (PASS, SQUASH))
        ]
        kind, source = producers[-1]
        return source if kind == DENSE else None, any(
            producer[0] == SQUASH for producer in producers
        )


def graph_encoder(
    graph: Graph[Key], chosen: Key, run: Callable[[np.ndarray], np.ndarray], rate: int | None
) -> Encoder:
    """Return an encoder that gives `run` one window at a time, as every file allows."""
    shape, window = graph.input_shape()

    def embed(samples: np.ndarray) -> np.ndarray:
        try:
            values = np.atleast_2d(np.squeeze(run(samples.reshape(shape))))
        except Exception as error:  # the runtimes' errors share no base class
            raise InputError(
                f"{graph.name} fails on {len(samples)} samples: {error!s:.300}"
            ) from error
        # A map such as Perch's spatial_embedding has (steps, frequencies, size).
        return values.mean(axis=tuple(range(1, values.ndim - 1)))

    known_rate, activation = None, "sigmoid"
    if window == _BIRDNET_WINDOW:
        known_rate = 48_000
    elif window == _PERCH_WINDOW:
        size = embed(np.zeros(window, np.float32)).shape[1]
        known_rate = 32_000 if size in _PERCH_SIZES or size >= _FEWEST_SPECIES else None
        activation = "softmax" if size == _PERCH_2_CLASSES else activation
    return Encoder(
        graph.name,
        lambda windows: np.stack([*map(embed, windows)]),
        rate or known_rate,
        window,
        # Perch needs this scaling. BirdNET rescales each window in its graph, so any will do.
        scaling="peak" if known_rate else "median",
        activation="none" if graph.is_probability(chosen) else activation,
    )
