"""Suffixes of audio files, kept here so that the annotation readers need no audio library."""

_SOUND = (
    ".wav .wave .bwf .w64 .rf64 .flac .ogg .oga .opus .spx .mp3 .mp2 .aif .aiff .aifc .caf .au "
    ".snd .sph .m4a .m4b .aac .ac3 .amr .wma .wv .ape .tta .mka .weba"
)
_VIDEO = ".mp4 .m4v .mov .3gp .3g2 .mkv .webm .avi .wmv .asf .ogv .mts .m2ts .mpg .mpeg .flv"
# Formats that can't be decoded, each with advice. Folder searches include them, so that users get
# an error and not a silently skipped file.
UNDECODABLE = {
    **dict.fromkeys([".w4v", ".wac"], "Convert it to WAV with Kaleidoscope."),
    **dict.fromkeys([".zc", ".zca"], "It holds zero crossings; use full-spectrum recordings."),
    **dict.fromkeys([".raw", ".pcm"], "It has no header; convert it to WAV, giving its rate."),
    **dict.fromkeys([".dss", ".ds2", ".m4p"], "Convert it to WAV with its maker's software."),
    ".sud": "Convert it to WAV with SoundTrap Host.",
}
AUDIO_SUFFIXES = frozenset([*_SOUND.split(), *_VIDEO.split(), *UNDECODABLE])
