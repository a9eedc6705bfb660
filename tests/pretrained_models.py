"""Small models with random weights, in the formats and layouts of the real ones."""

import flatbuffers
import numpy as np
import onnx
import torch
from ai_edge_litert import schema_py_generated as schema

from sklearn_sed.features.pretrained._yamnet_network import LAYERS


def loudness(windows):
    """Ten steps a window, each the level and the sharpness of its tenth."""
    parts = windows.reshape(len(windows), 10, -1)
    return np.log(1e-6 + np.stack([parts.std(axis=2), np.diff(parts).std(axis=2)], axis=2))


def pitches(windows):
    """A classifier at 8 kHz: the shares of the power in tones below and above 1 kHz."""
    power = np.abs(np.fft.rfft(windows)) ** 2 + 1e-12
    tones = power * (power > 30 * power.mean(axis=1, keepdims=True))
    halves = np.add.reduceat(tones, [0, windows.shape[1] // 8], axis=1)
    return halves / power.sum(axis=1, keepdims=True)


def _made(cls, **fields):
    made = cls()
    vars(made).update(fields)
    return made


class TFLite:
    def __init__(self):
        self.graph = _made(schema.SubGraphT, tensors=[], operators=[])
        self.model = _made(schema.ModelT, version=3, subgraphs=[self.graph], operatorCodes=[])
        self.model.buffers = [schema.BufferT()]

    def tensor(self, shape, name="", data=None, **fields):
        if data is not None:
            self.model.buffers.append(_made(schema.BufferT, data=data.ravel().view(np.uint8)))
            kind = getattr(schema.TensorType, data.dtype.name.upper())
            fields |= {"buffer": len(self.model.buffers) - 1, "type": kind}
        self.graph.tensors.append(_made(schema.TensorT, shape=list(shape), name=name, **fields))
        return len(self.graph.tensors) - 1

    def constant(self, data, **fields):
        return self.tensor(data.shape, data=data, **fields)

    def apply(self, kind, inputs, shape, name=""):
        code, codes = getattr(schema.BuiltinOperator, kind), self.model.operatorCodes
        codes.append(_made(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code))
        outputs = [self.tensor(shape, name)]
        operator = _made(schema.OperatorT, inputs=inputs, outputs=outputs)
        operator.opcodeIndex = len(codes) - 1
        self.graph.operators.append(operator)
        return outputs[0]

    def save(self, path, outputs):
        self.graph.inputs, self.graph.outputs = [0], outputs
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return path


def write_yamnet(path, seed=0, classes=()):
    """Write 8-bit convolutions, which keep a sound near its own time as trained ones do."""
    rng, file = np.random.default_rng(seed), TFLite()
    maps = file.tensor([1, 96, 64, 1])
    for shape, _, groups in LAYERS:
        weights = rng.integers(-30, 60, shape, dtype=np.int8)
        scale = 1 / np.abs(weights.sum(axis=(1, 2, 3), dtype=np.float32)).clip(100)
        rule = _made(
            schema.QuantizationParametersT, scale=scale, quantizedDimension=3 * (groups > 1)
        )
        stored = weights.transpose((1, 2, 3, 0) if groups > 1 else (0, 2, 3, 1)).copy()
        bias = file.constant(np.full(shape[0], 4.0 * (shape[1] == groups == 1), np.float32))
        inputs = [maps, file.constant(stored, quantization=rule), bias]
        maps = file.apply("DEPTHWISE_CONV_2D" if groups > 1 else "CONV_2D", inputs, [1])
    if classes:
        dense = file.constant(rng.normal(0, 0.05, (len(classes), 1024)).astype(np.float32))
        bias = file.constant(np.zeros(len(classes), np.float32))
        maps = file.apply("FULLY_CONNECTED", [maps, dense, bias], [1])
        rows = [f'{number},/m/{number},"{name}"\n' for number, name in enumerate(classes)]
        path.with_name("yamnet_class_map.csv").write_text(
            "index,mid,display_name\n" + "".join(rows)
        )
    return file.save(path, [maps])


def _weights(size, seed):
    rng = np.random.default_rng(seed)
    shapes = [(size, 10), (7, size)]
    return [rng.uniform(0.5, 1, shape).astype(np.float32) for shape in shapes]


def write_tflite(path, window=144_000, size=12, outputs=("logits",), seed=0):
    """As in BirdNET 2.4, the names of the outputs say nothing."""
    file, (first, second) = TFLite(), _weights(size, seed)
    squares = file.apply("SQUARE", [file.tensor([1, window], "INPUT")], [1, window])
    shape = [1, 10, window // 10]
    parts = file.apply("RESHAPE", [squares, file.constant(np.int32(shape))], shape)
    sums = file.apply("SUM", [parts, file.constant(np.int32([2]))], [1, 10], "sums")
    inner = file.apply("FULLY_CONNECTED", [sums, file.constant(first), -1], [1, size], "Call:1")
    logits = file.apply("FULLY_CONNECTED", [inner, file.constant(second), -1], [1, 7], "Identity")
    return file.save(path, [{"logits": logits, "embedding": inner}[name] for name in outputs])


def write_onnx(path, window=144_000, size=12, outputs=None, seed=0, **metadata):
    """The same network. `outputs` gives names to any of sums, inner, logits and squashed."""
    outputs, (first, second) = outputs or {"logits": "output"}, _weights(size, seed)
    constants = {
        "shape": np.int64([0, 10, -1]),
        "axes": np.int64([2]),
        "w1": first.T,
        "w2": second.T,
    }
    node, info = onnx.helper.make_node, onnx.helper.make_tensor_value_info
    nodes = [
        node("Reshape", ["input", "shape"], ["_parts"]),
        node("ReduceSumSquare", ["_parts", "axes"], ["_sums"], keepdims=0),
        node("MatMul", ["_sums", "w1"], ["_inner"]),
        node("MatMul", ["_inner", "w2"], ["_logits"]),
        node("Sigmoid", ["_logits"], ["_squashed"]),
        *(node("Identity", [f"_{tensor}"], [name]) for tensor, name in outputs.items()),
    ]
    graph = onnx.helper.make_graph(
        nodes,
        "embedder",
        [info("input", onnx.TensorProto.FLOAT, ["batch", *np.atleast_1d(window).tolist()])],
        [info(name, onnx.TensorProto.FLOAT, None) for name in outputs.values()],
        [onnx.numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = onnx.helper.make_model(
        graph, ir_version=9, opset_imports=[onnx.helper.make_opsetid("", 18)]
    )
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def write_huggingface(folder, kind):
    import transformers as hf

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    if kind == "whisper":
        heads = {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
        layers = {"encoder_layers": 1, "decoder_layers": 1, "max_source_positions": 100}
        config = hf.WhisperConfig(d_model=16, init_std=0.2, **heads, **layers)
        cls, extractor = (
            hf.WhisperForConditionalGeneration,
            hf.WhisperFeatureExtractor(chunk_length=2),
        )
    elif kind == "wav2vec2":
        config = hf.Wav2Vec2Config(
            **sizes, conv_dim=[8] * 7, feat_extract_norm="layer", conv_bias=True
        )
        cls, extractor = hf.Wav2Vec2ForCTC, hf.Wav2Vec2FeatureExtractor(do_normalize=False)
    else:
        config = hf.ASTConfig(**sizes, num_mel_bins=36, max_length=128)
        cls = hf.ASTForAudioClassification
        extractor = hf.ASTFeatureExtractor(num_mel_bins=36, max_length=128)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        cls(config).save_pretrained(folder)
    extractor.save_pretrained(folder)
    return folder
