"""A detector's input, checked and measured: features in one layout, with what is known of them."""

from ._corpus import Corpus, build_corpus
from ._layout import FrameReader, Layout, StreamLayout, blocks, crop
from ._sampling import class_ranges, draw_frames, gather, size_of
from ._split import hold_out
from ._timing import Timing, class_timings

__all__ = [
    "Corpus",
    "FrameReader",
    "Layout",
    "StreamLayout",
    "Timing",
    "blocks",
    "build_corpus",
    "class_ranges",
    "class_timings",
    "crop",
    "draw_frames",
    "gather",
    "hold_out",
    "size_of",
]
