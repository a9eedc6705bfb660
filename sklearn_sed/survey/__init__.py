"""Counting a survey's detections by site and clock time, beside the time that was recorded."""

from ._clock import Clock as Clock, ClockReader as ClockReader, start_time
from ._names import (
    find_recordings as find_recordings,
    spell_path as spell_path,
    spell_paths as spell_paths,
)
from ._origins import (
    journal_path as journal_path,
    recording_state as recording_state,
    state_path as state_path,
)
from ._recordings import (
    Survey as Survey,
    SurveyOptions as SurveyOptions,
    load_survey as load_survey,
)
from ._searched import LEFT_OUT as LEFT_OUT
from ._silence import (
    dead_spans as dead_spans,
    is_flat as is_flat,
    lies_within as lies_within,
)
from ._summary import PERIODS as PERIODS, summarize, tabulate as tabulate
from ._verdicts import judged_detections as judged_detections

# The other names are for the command line.
__all__ = ["start_time", "summarize"]
