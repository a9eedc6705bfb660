"""Which of a CRNN detector's parts reads which feature stream, and how."""

from __future__ import annotations

from typing import NamedTuple

from ..._corpus import Layout
from ...nn import StreamConfig


class Roles(NamedTuple):
    """The columns of the streams for the main networks, a probe, and a direction head alone."""

    main: list[int]
    pretrained: list[int]
    directions: list[int]


def stream_roles(layout: Layout, localizes: bool) -> Roles:
    """Give each stream its part. A stream that has no other beside it goes to the networks."""
    columns = range(len(layout.streams))
    pretrained = [k for k in columns if layout.recipes[k].pretrained]
    others = [k for k in columns if k not in pretrained]
    directions = [k for k in others if localizes and layout.recipes[k].directions_only]
    if main := [k for k in others if k not in directions]:
        return Roles(main, pretrained, directions)
    return Roles(others, pretrained, []) if others else Roles(pretrained, [], [])


def describe_streams(layout: Layout, time_pool: int, localizes: bool = False) -> list[StreamConfig]:
    # Without a spatial stream, the levels are all there is to localize by.
    only_levels = not any(recipe.spatial for recipe in layout.recipes)
    described, for_head = [], stream_roles(layout, localizes).directions
    for column, stream in enumerate(layout.streams):
        recipe, (bins, channels) = stream.recipe, stream.mean.shape
        repeats = layout.frame_rate / stream.frame_rate + 1e-6
        stem = "embedding" if recipe.pretrained else "bands" if recipe.banded else "vector"
        # A slow stream repeats its frames; the stride reads each only once.
        stride = max(n for n in range(1, time_pool + 1) if time_pool % n == 0 and n <= repeats)
        levels, spatial = 0 if only_levels else recipe.level_channels, only_levels or recipe.spatial
        described.append(
            StreamConfig(
                bins=bins,
                channels=channels,
                stem="none" if column in for_head else stem,
                stride=stride,
                levels=levels,
                spatial=spatial,
            )
        )
    return described
