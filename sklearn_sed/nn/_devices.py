"""Choosing a device and a precision."""

from __future__ import annotations

from functools import cache

import torch

from ..exceptions import InputError


def resolve_device(device: str | torch.device) -> torch.device:
    """Turn ``"auto"`` into CUDA, MPS or the CPU, and check that any other choice exists."""
    available = [kind for kind, found in _gpus().items() if found] + ["cpu"]
    name = available[0] if device == "auto" else str(device)
    if name.partition(":")[0] not in available:
        raise InputError(f"device={device!r} isn't available here. Use 'auto' or {available}.")
    return torch.device(name)


def prediction_device(device: str | torch.device) -> torch.device:
    """A model trained with ``device="cuda"`` must still predict on a machine without one."""
    is_usable = _gpus().get(str(device).partition(":")[0], True)
    return resolve_device(device if is_usable else "cpu")


def _gpus() -> dict[str, bool]:
    return {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}


def reduced_precision(device: torch.device) -> torch.dtype | None:
    """Return the type to train in, or None where float32 is the fastest."""
    if device.type == "cuda":
        is_ampere = torch.cuda.get_device_capability(device)[0] >= 8
        return torch.bfloat16 if is_ampere else torch.float16
    return torch.bfloat16 if device.type == "cpu" and cpu_has_bfloat16() else None


@cache
def cpu_has_bfloat16() -> bool:
    """Without the instructions, torch emulates bfloat16, more slowly than float32."""
    has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)
    return bool(has_instructions() and torch.ops.mkldnn._is_mkldnn_bf16_supported())
