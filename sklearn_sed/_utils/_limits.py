"""Limits on input, far above real use. Past them, we raise an error before memory runs out."""

MAX_CHANNELS = 64
MAX_SAMPLE_RATE = 2_000_000
MAX_TIME = 1e7  # seconds, about 115 days
MAX_TABLE_BYTES = 256 * 2**20
MAX_TABLE_COLUMNS = 1000
MAX_TABLE_CELLS = 100_000_000
MAX_DIRECTION_FRAMES = 10_000_000  # 100 ms frames of single sources, about 280 hours
MAX_EVENT_PAIRS = 20_000_000  # reference and predicted events within a collar of each other

# Times and angles this close count as equal: 0.3 / 0.1 is 2.9999999999999996.
TOLERANCE = 1e-9
# Seconds by which a time in a table may be off: a spreadsheet may have kept two decimals.
TIME_ROUNDING = 0.0051
