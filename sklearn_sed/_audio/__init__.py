"""Reading and resampling audio."""

from ._channels import check_channel, one_channel, split_channels
from ._chunks import read_wav_chunks
from ._finding import find_audio
from ._header import Audio
from ._opening import open_audio, open_recordings
from ._reading import Reader, check_amplitude, read_excerpts

__all__ = [
    "Audio",
    "Reader",
    "check_amplitude",
    "check_channel",
    "find_audio",
    "one_channel",
    "open_audio",
    "open_recordings",
    "read_excerpts",
    "read_wav_chunks",
    "split_channels",
]
