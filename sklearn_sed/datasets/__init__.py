"""Data sets: synthetic scenes, a folder of recordings, and three published layouts.

Each function returns a ``Bunch`` with ``data`` (X), ``target`` (y), ``groups`` and ``classes``.
"""

from ._desed import load_desed
from ._folder import load_folder
from ._published import load_dcase_seld, load_tut_sound_events
from ._soundscapes import make_soundscapes

__all__ = [
    "load_dcase_seld",
    "load_desed",
    "load_folder",
    "load_tut_sound_events",
    "make_soundscapes",
]
