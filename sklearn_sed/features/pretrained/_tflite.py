"""TFLite files that embed or classify windows."""

from __future__ import annotations

import struct
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from ...exceptions import InputError
from ._encoder import Encoder
from ._graphs import DENSE, PASS, SQUASH, Graph, graph_encoder
from ._weights import require

if TYPE_CHECKING:
    import tflite

# A flatbuffer is read without checks, so a damaged one fails in any of these ways.
MALFORMED = (struct.error, ValueError, TypeError, KeyError, IndexError, AttributeError)
_KINDS = {
    **dict.fromkeys(["FULLY_CONNECTED", "BATCH_MATMUL"], DENSE),
    **dict.fromkeys(["LOGISTIC", "SOFTMAX", "LOG_SOFTMAX"], SQUASH),
    **dict.fromkeys(["ADD", "MUL", "CAST", "RESHAPE", "SQUEEZE", "QUANTIZE", "DEQUANTIZE"], PASS),
}


def tflite_encoder(path: Path, name: str, output: str | int | None, classifies: bool) -> Encoder:
    import tflite

    content = bytearray(path.read_bytes())
    try:
        model = tflite.Model.GetRootAs(content)
        graph = _graph(model, name)
    except MALFORMED:
        raise InputError(f"{path} is damaged, or not a TFLite file.") from None
    graph.input_shape()
    chosen = graph.choose(output, classifies)
    if chosen not in graph.outputs.values():
        # The interpreter reuses the memory of inner tensors, so make the embedding an output.
        model.Subgraphs(0).OutputsAsNumpy()[0] = chosen
    require("tflite", "ai_edge_litert")
    from ai_edge_litert.interpreter import Interpreter

    try:
        interpreter = Interpreter(model_content=bytes(content), num_threads=torch.get_num_threads())
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{path} can't be run: {error!s:.300}") from error
    feed = interpreter.get_input_details()[0]["index"]
    details = next(one for one in interpreter.get_output_details() if one["index"] == chosen)
    scale, zero = details["quantization"]
    lock, allocated = threading.Lock(), None

    def run(samples: np.ndarray) -> np.ndarray:
        nonlocal allocated
        with lock:
            if allocated != samples.shape:
                interpreter.resize_tensor_input(feed, samples.shape)
                interpreter.allocate_tensors()
                allocated = samples.shape
            interpreter.set_tensor(feed, samples)
            interpreter.invoke()
            return (interpreter.get_tensor(chosen).astype(np.float32) - zero) * (scale or 1)

    return graph_encoder(graph, chosen, run, None)


def _graph(model: tflite.Model, name: str) -> Graph[int]:
    import tflite

    main = model.Subgraphs(0)
    names = {k: (main.Tensors(k).Name() or b"").decode() for k in range(main.TensorsLength())}
    tensors = {text: key for key, text in names.items()}
    if model.SignatureDefsLength():  # the outputs' descriptive names are here
        signature = model.SignatureDefs(0)
        entries = map(signature.Outputs, range(signature.OutputsLength()))
        names |= {entry.TensorIndex(): entry.Name().decode() for entry in entries}
    inputs = []
    for tensor in map(main.Tensors, main.InputsAsNumpy()):
        is_open = tensor.ShapeSignatureLength()
        shape = tensor.ShapeSignatureAsNumpy() if is_open else tensor.ShapeAsNumpy()
        sizes = [size if size > 0 else None for size in shape.tolist()]
        inputs.append((tensor.Type() == tflite.TensorType.FLOAT32, sizes))
    kinds = {getattr(tflite.BuiltinOperator, key): kind for key, kind in _KINDS.items()}
    producers = {
        operator.Outputs(0): (kind, operator.Inputs(0))
        for operator in map(main.Operators, range(main.OperatorsLength()))
        if (kind := kinds.get(model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()))
    }
    outputs = {names[key]: key for key in main.OutputsAsNumpy().tolist()}
    return Graph(name, inputs, outputs, tensors, producers)
