"""General helpers: parameter checks and types, paths, progress bars and input limits."""

from ._arrays import expand, object_array
from ._checks import cache_folder, check_choice, check_count, check_number, draw_seeds
from ._digest import code_digest
from ._file_names import UniqueNames, safe_name
from ._limits import (
    MAX_CHANNELS,
    MAX_DIRECTION_FRAMES,
    MAX_EVENT_PAIRS,
    MAX_SAMPLE_RATE,
    MAX_TABLE_BYTES,
    MAX_TABLE_CELLS,
    MAX_TABLE_COLUMNS,
    MAX_TIME,
    TIME_ROUNDING,
    TOLERANCE,
)
from ._paths import PathLike, atomic_path, find_files
from ._progress import progress
from ._spelling import spelled, spelling
from ._suffixes import AUDIO_SUFFIXES, UNDECODABLE
from ._threads import Mapper, cores_per_thread, count_cores, threaded_map
from ._types import MemoryLike, RandomStateLike
from ._unwrap import array_localizer, final_detector, pipeline_steps, unwrapped

__all__ = [
    "AUDIO_SUFFIXES",
    "MAX_CHANNELS",
    "MAX_DIRECTION_FRAMES",
    "MAX_EVENT_PAIRS",
    "MAX_SAMPLE_RATE",
    "MAX_TABLE_BYTES",
    "MAX_TABLE_CELLS",
    "MAX_TABLE_COLUMNS",
    "MAX_TIME",
    "TIME_ROUNDING",
    "TOLERANCE",
    "UNDECODABLE",
    "Mapper",
    "MemoryLike",
    "PathLike",
    "RandomStateLike",
    "UniqueNames",
    "array_localizer",
    "atomic_path",
    "cache_folder",
    "check_choice",
    "check_count",
    "check_number",
    "code_digest",
    "cores_per_thread",
    "count_cores",
    "draw_seeds",
    "expand",
    "final_detector",
    "find_files",
    "object_array",
    "pipeline_steps",
    "progress",
    "safe_name",
    "spelled",
    "spelling",
    "threaded_map",
    "unwrapped",
]
