from ._cells import (
    escape as escape,
    is_absent as is_absent,
    to_number as to_number,
    to_seconds as to_seconds,
    unescape as unescape,
)
from ._durations import read_durations as read_durations
from ._grid import Row as Row, at_row as at_row, read_rows as read_rows
from ._header import matching as matching
from ._known import merge_sources as merge_sources
from ._models import export_onnx as export_onnx, load_model as load_model, save_model as save_model
from ._names import NameIndex as NameIndex
from ._pairing import (
    Annotation as Annotation,
    pair_annotations as pair_annotations,
    read_annotations as read_annotations,
)
from ._read import (
    detect_format as detect_format,
    read_event_table as read_event_table,
    read_events as read_events,
)
from ._score_tables import (
    holds_score_tables as holds_score_tables,
    read_score_tables as read_score_tables,
    write_score_table as write_score_table,
    write_score_tables as write_score_tables,
)
from ._spelling import (
    class_number as class_number,
    name_key as name_key,
    respell as respell,
)
from ._table import ReadArguments as ReadArguments
from ._text import read_text as read_text
from ._verdict_rows import (
    VERDICT_COLUMNS as VERDICT_COLUMNS,
    Cells as Cells,
    column_names as column_names,
    parse_verdicts as parse_verdicts,
)
from ._verdict_table import read_verdicts as read_verdicts
from ._verdicts import (
    KINDS as KINDS,
    Detection as Detection,
    Verdict as Verdict,
    new_id as new_id,
    to_labels as to_labels,
)
from ._write import (
    resolve_format as resolve_format,
    write_event_table as write_event_table,
    write_events as write_events,
    write_rows as write_rows,
)
from .formats import FORMATS as FORMATS, WRITTEN as WRITTEN
