"""Reading and resampling audio."""

from ._reading import AUDIO_SUFFIXES, Audio, Reader, find_audio, open_audio, read_excerpts

__all__ = ["AUDIO_SUFFIXES", "Audio", "Reader", "find_audio", "open_audio", "read_excerpts"]
