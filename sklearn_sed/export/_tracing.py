"""Recording what a torch module computes, as an ONNX graph."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

OPSET = 17
Axes = Mapping[int, str]


class _InOrder(nn.Module):
    """The exporter takes outputs by position."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.module(*inputs).values())


def trace(
    module: nn.Module, inputs: Mapping[str, tuple[torch.Tensor, Axes]], output_axes: Axes
) -> tuple[Any, dict[str, torch.Tensor]]:
    """Return the graph, and the outputs for these examples. `Axes` name the sizes that vary."""
    import onnx

    examples, file = tuple(example for example, _ in inputs.values()), io.BytesIO()
    with tracing():
        outputs = module.eval()(*examples)
        axes = {name: own for name, (_, own) in inputs.items()}
        # Tracing is many times quicker than torch.export, and keeps recurrent layers in one piece.
        torch.onnx.export(
            _InOrder(module).eval(),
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


class _PlainOperations(TorchFunctionMode):
    """Spells out common operations that the exporter gets wrong or refuses where sizes vary.

    Any such mode also switches off fused attention, which has no ONNX form.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (torch.unflatten, torch.Tensor.unflatten):
            func = _unflatten
        elif func is nn.functional.adaptive_avg_pool2d and args[1] in ((None, 1), (1, None)):
            return args[0].mean(dim=args[1].index(1) - 2, keepdim=True)
        return func(*args, **kwargs or {})


def _unflatten(input: torch.Tensor, dim: int, sizes: Any) -> torch.Tensor:
    shape, dim = input.shape, dim % input.ndim
    return input.reshape(*shape[:dim], *sizes, *shape[dim + 1 :])


@contextmanager
def tracing() -> Iterator[None]:
    """Silence the tracer's doubts, which comparing the finished file with the model settles."""
    with torch.no_grad(), warnings.catch_warnings(action="ignore"), _PlainOperations():
        yield
