"""Running the review page."""

from __future__ import annotations

import importlib.util
import itertools
import os
import shlex
import socket
import subprocess
import threading
import webbrowser
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from .._utils import PathLike, spelled
from ..exceptions import InputError
from ..io import ReadArguments
from ._errors import read_errors
from ._inputs import find_recordings, pair_detections, stored_names
from ._queues import only_needed
from ._session import Session
from ._store import VerdictFile

if TYPE_CHECKING:
    import pandas as pd

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8737  # the same every time, so that an open tab works after a restart


def serve(
    detections: PathLike,
    recordings: PathLike,
    output: PathLike = "verdicts.csv",
    *,
    thresholds: pd.DataFrame | None = None,
    port: int | None = None,
    browser: bool = True,
    report: Callable[[str], object] = print,
    **options: Unpack[ReadArguments],
) -> None:
    """Serve the review page to this computer, until interrupted.

    Parameters
    ----------
    detections : path
        A table of many recordings, or a folder with a file for each. It may be a table of errors,
        from :func:`write_errors`.
    recordings : path
        A folder, or one recording.
    output : path, default="verdicts.csv"
        Made if it is new, and resumed otherwise.
    thresholds : DataFrame, optional
        From :func:`~sklearn_sed.metrics.choose_thresholds`. Only the detections that it still
        needs verdicts on are queued.
    port : int, optional
        By default 8737 or, if that is taken, any free one.
    browser : bool, default=True
        Whether to open the page.
    report : callable, default=print
        Is given the page's address and the counts, as lines of text.
    **options
        `format`, `label_column`, `default_label` and `classes`, as in
        :func:`~sklearn_sed.io.read_events`.
    """
    if importlib.util.find_spec("flask") is None:
        raise InputError("The review page needs Flask: pip install 'sklearn-sed[review]'.")
    source, folder, file = (Path(path).expanduser() for path in (detections, recordings, output))
    with (
        open_review(source, folder, file, thresholds, **options) as (session, paths),
        running(session, paths, port) as address,
    ):
        report(_counts(session))
        if unmatched := sum(bool(v.detected) for v in session.store) - len(session.verdict_of):
            report(f"{unmatched} verdict(s) on other detections are kept.")
        report(f"Review them at {address}")
        report(f"Each verdict is saved to {output} at once. Press Ctrl+C to stop.")
        with suppress(KeyboardInterrupt):
            if browser:
                webbrowser.open(address)
            while not threading.Event().wait(1):  # on Windows, an endless wait ignores Ctrl+C
                pass
        report(_counts(session))
        if len(session.store):
            report(f"To learn from the verdicts: {session.train_command}")


@contextmanager
def open_review(
    detections: Path,
    recordings: Path,
    output: Path,
    thresholds: pd.DataFrame | None = None,
    **options: Unpack[ReadArguments],
) -> Iterator[tuple[Session, dict[str, Path]]]:
    """Yield the session, and the recordings that its detections name."""
    if output.resolve().is_relative_to(detections.resolve()):
        raise InputError(
            f"The verdicts would be mistaken for detections in {detections}. Set "
            f"{spelled('output')} to a file elsewhere."
        )
    paths = find_recordings(recordings)
    tables = pair_detections(detections, list(paths), **options)
    if not any(entry.event for table in tables.values() for entry in table.entries):
        raise InputError(f"{detections} holds no detections, so there is nothing to review.")
    with VerdictFile(output) as store:
        stored_name = stored_names(store, paths)
        by_stored_name = {stored_name[name]: table for name, table in tables.items()}
        if errors := read_errors(by_stored_name):
            store.list_recordings(errors.background, as_background=True)
        store.list_recordings(by_stored_name)
        if errors:
            train_options = errors.train_options or ["-a", "YOUR_LABELS"]
        else:
            lists_all = {*stored_name.values()} <= {*store.filenames} and not recordings.is_file()
            train_options = [] if lists_all else ["--unlabelled", "skip"]
        queued = {name: table.events for name, table in by_stored_name.items()}
        if thresholds is not None:
            queued = only_needed(queued, thresholds, list(store))
        command = train_command(recordings, store.path, train_options)
        session = Session(queued, store, command, errors.rows if errors else {})
        yield session, {stored_name[name]: paths[name] for name in tables}


@contextmanager
def running(session: Session, paths: dict[str, Path], port: int | None) -> Iterator[str]:
    """Serve in the background, and yield the page's address."""
    from werkzeug.serving import WSGIRequestHandler, make_server

    from ._app import create_app

    class SilentHandler(WSGIRequestHandler):
        def log(self, *_: object) -> None:  # type: ignore[override]
            pass

    with _listen(port) as listener:
        port, app = listener.getsockname()[1], create_app(session, paths)
        server = make_server(
            _LOOPBACK, 0, app, True, request_handler=SilentHandler, fd=listener.fileno()
        )
    threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
    try:
        yield f"http://{_LOOPBACK}:{port}/"
    finally:
        server.shutdown()


def train_command(recordings: Path, verdicts: Path, options: Sequence[str]) -> str:
    """Return a shell command that trains on the verdicts, from any working directory."""
    names = (f"better{number}.sed" for number in itertools.chain([""], itertools.count(2)))
    model = next(path for name in names if not (path := verdicts.with_name(name)).exists())
    folder = recordings.parent if recordings.is_file() else recordings
    words = ["sklearn-sed", "train", os.path.abspath(folder), *options]
    if verdicts not in (Path(os.path.realpath(word)) for word in options):  # in a second round
        words += ["-a", str(verdicts)]
    words += ["-o", str(model)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, _USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _listen(0)
        raise InputError(
            f"Can't listen on port {port} ({error}). Leave {spelled('port')} out to use a free one."
        ) from None


def _counts(session: Session) -> str:
    total = session.progress()[0]
    judged = total["right"] + total["wrong"]
    items = "errors" if session.errors else "detections"
    return f"{judged:,} of {total['total']:,} {items} are judged, {total['skipped']:,} skipped."
