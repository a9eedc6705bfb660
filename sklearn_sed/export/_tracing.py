"""Recording what a torch module computes, as an ONNX graph.

This uses torch's deprecated tracer, since its successor (``dynamo=True``) can't yet export
recurrent layers over a varying number of frames. In torch 2.13, the CRNN and CRNNSELD fail inside
``aten.gru`` with a shape mismatch, and the LSTM's graph runs only at the example's length. Even a
bare ``nn.LSTM`` gets a varying length only the first time that a process exports it.
"""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto

OPSET = 17
# What torch says of every export: that the tracer is deprecated, and doubts that don't apply here.
_EXPECTED_WARNINGS = (
    "You are using the legacy TorchScript-based ONNX export",
    "The feature will be removed",
    r"`torch\.jit\.(script|trace)` is deprecated",
    "Constant folding - Only steps=1",
    "Exporting aten::index operator of advanced indexing",
    "Exporting a model to ONNX with a batch_size other than 1",
)
Axes = Mapping[int, str]
Inputs = dict[str, tuple[torch.Tensor, Axes]]  # an example of each
Tensors = dict[str, torch.Tensor]


def trace(
    function: Callable[..., Tensors],
    network: nn.Module,
    inputs: Mapping[str, tuple[torch.Tensor, Axes]],
    output_axes: Axes,
) -> tuple[ModelProto, Tensors]:
    """Return the graph, and the outputs for these examples. `Axes` name the sizes that vary."""
    import onnx

    module = nn.ModuleList([network]).eval()  # the exporter takes a module, and finds weights in it
    vars(module)["forward"] = lambda *tensors: tuple(function(*tensors).values())
    examples, file = tuple(example for example, _ in inputs.values()), io.BytesIO()
    with _tracing():
        outputs = function(*examples)
        axes = {name: varying for name, (_, varying) in inputs.items()}
        torch.onnx.export(
            module,
            examples,
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=axes | dict.fromkeys(outputs, output_axes),
        )
    model = onnx.load_from_string(file.getvalue())
    for declared, example in zip(model.graph.output, outputs.values(), strict=True):
        shape = [output_axes.get(axis, size) for axis, size in enumerate(example.shape)]
        declared.type.CopyFrom(onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, shape))
    return model, outputs


def one_by_one(
    network: nn.Module, shapes: list[tuple[int, ...]], frames: int
) -> Callable[[list[torch.Tensor], int], Tensors]:
    """Loop over windows inside the graph, for a network whose trace fixes the batch size."""
    examples = [torch.zeros(1, channels, frames, bins) for bins, channels in shapes]
    outputs = network.requires_grad_(False)(examples, frames)

    def score(streams: list[torch.Tensor]) -> torch.Tensor:
        return torch.cat([values.flatten(1) for values in network(streams, frames).values()], 1)

    def loop(streams: list[torch.Tensor]) -> torch.Tensor:
        results = []
        for row in range(streams[0].size(0)):
            results.append(single([stream[row : row + 1] for stream in streams]))
        return torch.cat(results)

    with _tracing():
        single = torch.jit.trace(score, (examples,), check_trace=False)
        scripted = torch.jit.script(loop)
    sizes, tails = zip(*((int(v.numel()), v.shape[1:]) for v in outputs.values()), strict=True)
    return lambda streams, _: {
        name: part.reshape(-1, *tail)
        for name, tail, part in zip(outputs, tails, scripted(streams).split(sizes, 1), strict=True)
    }


def tensors_in(graph: GraphProto) -> Iterator[bytes]:
    """Yield the bytes of a graph's weights and constants, and of those in its loops."""
    yield from (tensor.raw_data for tensor in graph.initializer)
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        yield attribute.t.raw_data
        if attribute.HasField("g"):
            yield from tensors_in(attribute.g)


class _PlainOperations(TorchFunctionMode):
    """Rewrites common operations that the exporter gets wrong or refuses where sizes vary.

    Any such mode also switches off fused attention, which has no ONNX form.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (torch.unflatten, torch.Tensor.unflatten):
            func = _unflatten
        elif func is nn.functional.adaptive_avg_pool2d and args[1] in ((None, 1), (1, None)):
            return args[0].mean(dim=args[1].index(1) - 2, keepdim=True)
        return func(*args, **kwargs or {})


def _unflatten(input: torch.Tensor, dim: int, sizes: Sequence[int]) -> torch.Tensor:
    shape, dim = input.shape, dim % input.ndim
    return input.reshape(*shape[:dim], *sizes, *shape[dim + 1 :])


@contextmanager
def _tracing() -> Iterator[None]:
    with torch.no_grad(), warnings.catch_warnings(), _PlainOperations():
        # These say that a trace may be wrong; `_verify` finds out whether it is.
        warnings.filterwarnings("ignore", category=torch.jit.TracerWarning)
        warnings.filterwarnings("ignore", "|".join(_EXPECTED_WARNINGS))
        yield
