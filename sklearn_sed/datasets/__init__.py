"""Data sets: synthetic scenes, a folder of recordings, and two published layouts.

Each function returns a ``Bunch`` with ``data`` (X), ``target`` (y), ``groups`` and ``classes``.
"""

from ._folder import load_folder
from ._published import load_dcase_seld, load_tut_sound_events
from ._soundscapes import make_soundscapes

__all__ = ["load_dcase_seld", "load_folder", "load_tut_sound_events", "make_soundscapes"]
