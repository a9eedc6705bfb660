"""Sound event detection and localization with scikit-learn."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so that reading a table needs no torch.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# A star import must not need the extras, nor hide the standard library's io.
__all__ = [name for name in _names if not name.islower() or "_" in name]
