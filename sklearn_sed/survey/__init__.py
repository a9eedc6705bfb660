"""From detections to an answer: when they were made, how many, and in how much audio."""

from ._clock import Clock as Clock, read_clock as read_clock, start_time, to_zone as to_zone
from ._names import (
    find_recordings as find_recordings,
    spell_path as spell_path,
    spell_paths as spell_paths,
)
from ._recordings import load_survey as load_survey
from ._summary import PERIODS as PERIODS, summarize, tabulate as tabulate

# The other names are for the command line.
__all__ = ["start_time", "summarize"]
