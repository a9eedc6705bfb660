"""A detector's input, checked and measured: features in one layout, with what is known of them."""

from ._bands import background_levels, examples
from ._corpus import Corpus, gaps_between
from ._layout import FrameReader, Layout, StreamLayout, blocks, crop
from ._measure import build_corpus
from ._normalization import Normalization
from ._sampling import class_ranges, draw_frames, gather, size_of
from ._split import hold_out, related_recordings
from ._timing import Timing, class_timings

__all__ = [
    "Corpus",
    "FrameReader",
    "Layout",
    "Normalization",
    "StreamLayout",
    "Timing",
    "background_levels",
    "blocks",
    "build_corpus",
    "class_ranges",
    "class_timings",
    "crop",
    "draw_frames",
    "examples",
    "gaps_between",
    "gather",
    "hold_out",
    "related_recordings",
    "size_of",
]
