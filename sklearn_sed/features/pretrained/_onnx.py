"""ONNX files that embed or classify windows."""

from __future__ import annotations

from pathlib import Path

import torch

from ...exceptions import InputError
from ._encoder import Encoder
from ._graphs import DENSE, PASS, SQUASH, Graph, graph_encoder
from ._weights import require

_KINDS = {
    **dict.fromkeys(["Gemm", "MatMul", "MatMulInteger"], DENSE),
    **dict.fromkeys(["Sigmoid", "Softmax", "LogSoftmax"], SQUASH),
    **dict.fromkeys(["Identity", "Add", "Mul", "Cast", "Reshape", "Flatten", "Squeeze"], PASS),
    **dict.fromkeys(["QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"], PASS),
}


def onnx_encoder(path: Path, name: str, output: str | int | None, classifies: bool) -> Encoder:
    require("onnx", "onnx", "onnxruntime")
    import onnx
    import onnxruntime

    try:
        model = onnx.load(path, format="protobuf")
    except Exception as error:  # protobuf's, or onnx's about the weights beside the file
        raise InputError(f"{path} is damaged, or not an ONNX file: {error!s:.200}") from error
    constants = {tensor.name for tensor in model.graph.initializer}
    constants |= {node.output[0] for node in model.graph.node if node.op_type == "Constant"}
    inputs = [one for one in model.graph.input if one.name not in constants]
    producers = {
        node.output[0]: (_KINDS[node.op_type], variables[0])
        for node in model.graph.node
        if node.op_type in _KINDS and (variables := [n for n in node.input if n not in constants])
    }
    # An 8-bit dense layer reads a quantized copy of the embedding.
    for node in model.graph.node:
        if node.op_type == "MatMulInteger" and node.input[0] in producers:
            producers[node.output[0]] = DENSE, producers[node.input[0]][1]
    types = [one.type.tensor_type for one in inputs]
    graph = Graph(
        name,
        [
            (
                one.elem_type == onnx.TensorProto.FLOAT,
                [dim.dim_value if dim.dim_value > 0 else None for dim in one.shape.dim],
            )
            for one in types
        ],
        {one.name: one.name for one in model.graph.output},
        {key: key for node in model.graph.node for key in node.output},
        producers,
    )
    graph.input_shape()
    chosen = graph.choose(output, classifies)
    del model.graph.output[:]
    model.graph.output.add().name = chosen
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
    except Exception as error:  # the runtime's errors share no base class
        raise InputError(f"{path} can't be run: {error!s:.300}") from error
    stated = {entry.key: entry.value for entry in model.metadata_props}.get("sample_rate", "")
    feed = inputs[0].name
    return graph_encoder(
        graph,
        chosen,
        lambda samples: session.run([chosen], {feed: samples})[0],
        int(stated) if stated.isdecimal() else None,
    )
