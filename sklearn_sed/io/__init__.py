"""Reading and writing annotations and models."""

import lazy_loader

# The names are in __init__.pyi. Models need torch, and annotations must load without it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
