"""Running a network over a recording of any length."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch

from ._network import Network

WINDOWS_AT_ONCE = 16


def infer(
    network: Network,
    read: Callable[[np.ndarray], list[np.ndarray]],
    n_frames: int,
    window: int,
    device: torch.device,
) -> dict[str, np.ndarray]:
    """Average the outputs of half-overlapping windows, as long as those of training.

    `read` maps ``(windows, frames)`` frame numbers to the network's input. Each window counts
    most where it has the most context, so no edge shows in the result.
    """
    starts = np.arange(0, max(1, n_frames - window + (hop := max(1, window // 2))), hop)
    position = (np.arange(window, dtype=np.float32) + 0.5) / window
    if network.causal:
        weight = position**2
        # Every window that covers a frame has its say, however soon the recording ends.
        starts = np.arange(0, n_frames, hop)
    else:
        weight = np.sin(np.pi * position) ** 2
        starts = np.minimum(starts, max(0, n_frames - window))

    sums: dict[str, np.ndarray] = {}
    total = np.zeros(n_frames, np.float32)
    for first in range(0, len(starts), WINDOWS_AT_ONCE):
        batch = starts[first : first + WINDOWS_AT_ONCE]
        streams = read((batch[:, None] + np.arange(window)) % n_frames)
        with torch.inference_mode():
            outputs = network([torch.from_numpy(stream).to(device) for stream in streams])
        for start in batch:
            total[start : start + window] += weight[: n_frames - start]
        for name, output in outputs.items():
            values = (output.sigmoid() if name == "activity" else output).cpu().numpy()
            if name not in sums:
                sums[name] = np.zeros((n_frames, *values.shape[2:]), np.float32)
            for start, part in zip(batch, values, strict=True):
                sums[name][start : start + window] += (part.T * weight).T[: n_frames - start]
    for summed in sums.values():
        np.divide(summed.T, total, out=summed.T)
    return sums
