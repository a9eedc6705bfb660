"""The web application: the page's files, and the requests that it makes."""

from __future__ import annotations

import base64
import functools
import io
import math
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from flask import Flask, Response, abort, jsonify, request, send_file

from .._audio import Audio, open_audio
from .._core import Event
from ..exceptions import InputError
from . import _excerpts, _messages
from ._framing import Band, choose_view, measure_band
from ._guard import guard
from ._inputs import audio_id
from ._session import Session
from ._verdicts import Detection, Verdict

_EXAMPLES = 5  # the best detections of a class, from which its usual band is measured
_MAX_PAGE = 48  # detections shown at once


def create_app(session: Session, paths: Mapping[str, Path]) -> Flask:
    """Serve one session. A recording is asked for by its name in `paths`, never by a path."""
    app = Flask(__name__)
    guard(app, session.fingerprint)
    lock = threading.Lock()

    @contextmanager
    def current_verdicts() -> Iterator[None]:
        """Hold the lock, after reading any changes that another program made to the file."""
        with lock:
            session.refresh()
            yield

    @functools.lru_cache(maxsize=64)
    def recording(name: str) -> Audio:
        if name not in paths:
            abort(404, f"{name!r} is not among the recordings under review.")
        return open_audio(paths[name])

    @functools.cache
    def recording_id(name: str) -> str | None:
        return audio_id(paths[name]) if name in paths else None

    @functools.cache
    def class_bands(label: str, sample_rate: int) -> list[Band]:
        with lock:
            examples = session.best(label, _EXAMPLES)
        bands = []
        for name, event in examples:
            with suppress(InputError):  # the page says so when that detection comes up
                if (audio := recording(name)).sample_rate == sample_rate:
                    bands.append(measure_band(audio, event))
        return [band for band in bands if band]

    def checked_index(index: object) -> int:
        if type(index) is not int or not 0 <= index < len(session.items):
            abort(404, f"There is no detection {index!r}.")
        return index

    def stored(verdict_id: object) -> Verdict:
        if (verdict := session.store.get(str(verdict_id))) is None:
            abort(410, "That verdict has since been undone or changed.")
        return verdict

    def view_of(detection: Detection, verdict: Verdict | None) -> Response:
        audio, event = recording(detection.filename), (verdict and verdict.event) or detection.event
        bands = class_bands(str(event.label), audio.sample_rate)
        return jsonify(
            **asdict(choose_view(audio, event, bands)),
            duration=audio.duration,
            nyquist=audio.sample_rate / 2,
            longest=_excerpts.longest_view(audio),
        )

    def subject_of(answer: Mapping[str, object]) -> tuple[str, Event | None, Verdict | None]:
        """Return an answer's recording, its detected event, and the verdict that it replaces."""
        index, replaces = answer.get("index"), answer.get("replaces")
        if index is None and replaces:
            judged = stored(replaces)
            return judged.filename, judged.detected, judged
        if answer.get("action") == "add":
            return str(answer.get("filename")), None, None
        name, detected = session.items[index := checked_index(index)]
        earlier = session.verdict_of.get(index)
        if replaces != (earlier and earlier.id):
            abort(409, "Its verdict was changed in another tab. Answer again to overrule that.")
        return name, detected, earlier

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/overview")
    def get_overview() -> Response:
        with current_verdicts():
            return jsonify(_messages.overview(session))

    @app.get("/api/next")
    def get_next() -> Response:
        """Return a page of a queue and the page after it, which the browser loads ahead."""
        get, size = request.args.get, int(_number("size", 1, _MAX_PAGE, default=1))
        with current_verdicts():
            queue = get("order", "best"), get("label"), get("show", "open")
            indices, first = session.page(*queue, get("from", type=int), get("step", 0, int), size)
            return jsonify(
                [
                    {**_messages.detection_item(session, index), "place": [place, len(indices)]}
                    for place, index in enumerate(indices[first:][: 2 * size].tolist(), first + 1)
                ]
            )

    @app.get("/api/detections/<int:index>")
    def get_detection(index: int) -> Response:
        with current_verdicts():
            return jsonify(_messages.detection_item(session, checked_index(index)))

    @app.get("/api/verdicts/<verdict_id>")
    def get_verdict(verdict_id: str) -> Response:
        """Return the verdict that was given `step` places later, or null if there is none."""
        with current_verdicts():
            ids = [verdict.id for verdict in session.store]
            place = ids.index(stored(verdict_id).id) + request.args.get("step", 0, int)
            if not 0 <= place < len(ids):
                return jsonify(None)
            item = _messages.verdict_item(session, stored(ids[place]))
            return jsonify({**item, "place": [place + 1, len(ids)]})

    @app.get("/api/frames/<int:index>")
    def get_detection_view(index: int) -> Response:
        return view_of(session.items[checked_index(index)], session.verdict_of.get(index))

    @app.get("/api/verdicts/<verdict_id>/frame")
    def get_verdict_view(verdict_id: str) -> Response:
        verdict = stored(verdict_id)
        return view_of(_messages.subject_of(verdict), verdict)

    @app.get("/api/boxes")
    def get_boxes() -> Response:
        where = request.args["filename"], _number("start"), _number("stop")
        with lock:
            return jsonify(_messages.items_within(session, *where))

    @app.get("/api/picture")
    def get_picture() -> Response:
        audio = recording(request.args["filename"])
        top, window = _number("top", 0.1, audio.sample_rate / 2), _number("window", 0, 1e6)
        rows = int(_number("rows", 50, _excerpts.MAX_ROWS, default=_excerpts.MAX_ROWS))
        columns = int(_number("columns", 100, _excerpts.MAX_COLUMNS, default=_excerpts.MAX_COLUMNS))
        pixels = _excerpts.picture(audio, *_time_range(audio), top, window, (rows, columns))
        text = base64.b64encode(pixels.tobytes()).decode()
        return jsonify(rows=len(pixels), decibels=_excerpts.DECIBELS, pixels=text)

    @app.get("/api/sound")
    def get_sound() -> Response:
        audio = recording(request.args["filename"])
        low = _number("low")
        band = low, _number("high", low)
        data = _excerpts.sound(audio, *_time_range(audio), *band, _number("speed", 0.01, 100))
        return send_file(io.BytesIO(data), "audio/wav")

    @app.post("/api/verdicts")
    def add_verdict() -> Response:
        answer = request.get_json()
        if not isinstance(answer, dict):
            abort(400, "An answer is a JSON object.")
        with current_verdicts():
            # The page sends an answer again if the reply was lost. It is then already saved.
            if (verdict := session.store.get(str(answer.get("id")))) is None:
                name, detected, earlier = subject_of(answer)
                duration = recording(name).duration if answer.get("changes") else math.inf
                verdict = _messages.to_verdict(answer, name, detected, duration)
                session.record(verdict, recording_id(name), replaces=earlier)
            return jsonify(id=verdict.id, kind=verdict.kind, overview=_messages.overview(session))

    @app.delete("/api/verdicts/<verdict_id>")
    def undo_verdict(verdict_id: str) -> Response:
        """Bring back the verdict that this one replaced, or with `outright`, leave none."""
        with current_verdicts():
            verdict = stored(verdict_id)
            restored = session.undo(verdict, restore="outright" not in request.args)
            return jsonify(
                index=session.position(verdict),
                redo=_messages.to_answer(session, verdict, restored),
                overview=_messages.overview(session),
            )

    return app


def _number(name: str, lowest: float = 0, highest: float = 1e9, default: float = math.nan) -> float:
    value = request.args.get(name, default, type=float)
    if not lowest <= value <= highest:
        abort(400, f"{name} must be a number from {lowest:g} to {highest:g}.")
    return value


def _time_range(audio: Audio) -> tuple[float, float]:
    start = _number("start", 0, audio.duration)
    return start, min(_number("stop", start), audio.duration)
