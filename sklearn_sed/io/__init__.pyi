from ._models import load_model as load_model, save_model as save_model
from ._read import read_event_table as read_event_table, read_events as read_events
from ._write import write_event_table as write_event_table, write_events as write_events
