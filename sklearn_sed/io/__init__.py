"""Reading and writing annotations, frame scores and models."""

import lazy_loader

# The names are in __init__.pyi. Models need torch, and annotations must load without it.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
# The stub's other names are internal.
__all__ = [
    "export_onnx",
    "load_model",
    "read_durations",
    "read_event_table",
    "read_events",
    "read_score_tables",
    "save_model",
    "write_event_table",
    "write_events",
    "write_score_tables",
]
