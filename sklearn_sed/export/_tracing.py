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


class _TupleOutputs(nn.Module):
    """Returns a module's outputs as a tuple, since the exporter takes them by position."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.module(*inputs).values())


def trace(
    module: nn.Module, inputs: Mapping[str, tuple[torch.Tensor, Axes]], output_axes: Axes
) -> tuple[ModelProto, dict[str, torch.Tensor]]:
    """Return the graph, and the outputs for these examples. `Axes` name the sizes that vary."""
    import onnx

    examples, file = tuple(example for example, _ in inputs.values()), io.BytesIO()
    with tracing():
        outputs = module.eval()(*examples)
        axes = {name: varying for name, (_, varying) in inputs.items()}
        torch.onnx.export(
            _TupleOutputs(module).eval(),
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

    def __torch_function__(
        self,
        func: Callable[..., object],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        if func in (torch.unflatten, torch.Tensor.unflatten):
            func = _unflatten
        elif func is nn.functional.adaptive_avg_pool2d and args[1] in ((None, 1), (1, None)):
            return args[0].mean(dim=args[1].index(1) - 2, keepdim=True)
        return func(*args, **kwargs or {})


def _unflatten(input: torch.Tensor, dim: int, sizes: Sequence[int]) -> torch.Tensor:
    shape, dim = input.shape, dim % input.ndim
    return input.reshape(*shape[:dim], *sizes, *shape[dim + 1 :])


@contextmanager
def tracing() -> Iterator[None]:
    with torch.no_grad(), warnings.catch_warnings(), _PlainOperations():
        # These say that a trace may be wrong; `_verify` finds out whether it is.
        warnings.filterwarnings("ignore", category=torch.jit.TracerWarning)
        warnings.filterwarnings("ignore", "|".join(_EXPECTED_WARNINGS))
        yield
