"""Running a network on one window at a time, inside the graph."""

import torch
from torch import nn

from ._tracing import tracing


class OneByOne(nn.Module):
    """Wraps a network whose trace fixes the batch size, as reshaping to ``len(x)`` does."""

    def __init__(self, module: nn.Module, shapes: list[tuple[int, ...]], frames: int) -> None:
        super().__init__()
        module.eval().requires_grad_(False)

        def score(streams: list[torch.Tensor]) -> torch.Tensor:
            return torch.cat([values.flatten(1) for values in module(streams, frames).values()], 1)

        examples = [torch.zeros(1, channels, frames, bins) for bins, channels in shapes]
        self.shapes = {name: values.shape[1:] for name, values in module(examples, frames).items()}
        with tracing():
            single = torch.jit.trace(score, (examples,), check_trace=False)

        def loop(streams: list[torch.Tensor]) -> torch.Tensor:
            results = []
            for row in range(streams[0].size(0)):
                results.append(single([stream[row : row + 1] for stream in streams]))
            return torch.cat(results)

        with tracing():
            self.loop = torch.jit.script(loop)

    def forward(self, streams: list[torch.Tensor], frames: int) -> dict[str, torch.Tensor]:
        parts = self.loop(streams).split([shape.numel() for shape in self.shapes.values()], dim=1)
        pairs = zip(self.shapes.items(), parts, strict=True)
        return {name: part.reshape(-1, *shape) for (name, shape), part in pairs}
