"""Reading and resampling audio."""

from ._chunks import read_wav_chunks
from ._finding import find_audio
from ._header import Audio
from ._opening import open_audio
from ._reading import Reader, check_amplitude, read_excerpts

__all__ = [
    "Audio",
    "Reader",
    "check_amplitude",
    "find_audio",
    "open_audio",
    "read_excerpts",
    "read_wav_chunks",
]
