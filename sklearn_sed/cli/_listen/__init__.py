"""``sklearn-sed listen``: from a microphone or a pipe to lines of JSON."""

from ._run import ListenOptions, run

__all__ = ["ListenOptions", "run"]
