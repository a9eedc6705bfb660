"""The work behind ``search``."""

from ._query import Query
from ._run import SearchOptions, run

__all__ = ["Query", "SearchOptions", "run"]
