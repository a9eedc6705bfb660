"""The web application: the page's files, and the requests that it makes."""

from __future__ import annotations

import base64
import functools
import io
import math
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request, send_file
from werkzeug.exceptions import HTTPException

from .._audio import Audio, open_audio
from ..exceptions import InputError
from ._excerpts import DECIBELS, picture, sound
from ._framing import Band, frame_call, measure_band
from ._inputs import audio_id
from ._messages import boxes, describe, overview, to_verdict
from ._session import Session

_EXAMPLES = 5  # of a class, to find its usual frequencies
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(session: Session, paths: Mapping[str, Path]) -> Flask:
    """Serve one session. A recording is asked for by its name in `paths`, never by a path."""
    app = Flask(__name__)
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=2**16)
    _guard(app, session.fingerprint)
    lock = threading.Lock()

    @functools.lru_cache(maxsize=64)
    def recording(name: str) -> Audio:
        if name not in paths:
            abort(404, f"{name!r} is not among the recordings under review.")
        return open_audio(paths[name])

    @functools.cache
    def identity(name: str) -> str | None:
        return audio_id(paths[name])

    @functools.cache
    def usual_bands(label: str, sample_rate: int) -> list[Band]:
        bands = []
        for name, event in session.best(label, _EXAMPLES):
            with suppress(InputError):  # the page says so when that detection comes up
                if (audio := recording(name)).sample_rate == sample_rate:
                    bands.append(measure_band(audio, event))
        return [band for band in bands if band]

    def position(index: Any) -> int:
        if type(index) is not int or not 0 <= index < len(session.items):
            abort(404, f"There is no detection {index!r}.")
        return index

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/overview")
    def get_overview() -> Any:
        with lock:
            session.refresh()
            return overview(session)

    @app.get("/api/next")
    def get_next() -> Any:
        get = request.args.get
        with lock:
            session.refresh()
            queue = get("order", "best"), get("label"), get("show", "open"), get("after", type=int)
            return [describe(session, index) for index in session.upcoming(*queue)]

    @app.get("/api/detections/<int:index>")
    def get_detection(index: int) -> Any:
        with lock:
            return describe(session, position(index))

    @app.get("/api/frames/<int:index>")
    def get_frame(index: int) -> Any:
        name, event = session.items[position(index)]
        audio = recording(name)
        usual = functools.partial(usual_bands, str(event.label), audio.sample_rate)
        limits = {"duration": audio.duration, "nyquist": audio.sample_rate / 2}
        return asdict(frame_call(audio, event, usual)) | limits

    @app.get("/api/boxes")
    def get_boxes() -> Any:
        with lock:
            return boxes(session, request.args["filename"], _number("start"), _number("stop"))

    @app.get("/api/picture")
    def get_picture() -> Any:
        audio = recording(request.args["filename"])
        top = _number("top", 0.1, audio.sample_rate / 2)
        pixels = picture(audio, *_stretch(audio), top, _number("window", 0, 1e6))
        text = base64.b64encode(pixels.tobytes()).decode()
        return {"rows": len(pixels), "decibels": DECIBELS, "pixels": text}

    @app.get("/api/sound")
    def get_sound() -> Response:
        audio = recording(request.args["filename"])
        low = _number("low")
        band = low, _number("high", low)
        data = sound(audio, *_stretch(audio), *band, _number("speed", 0.01, 100))
        return send_file(io.BytesIO(data), "audio/wav")

    @app.post("/api/verdicts")
    def add_verdict() -> Any:
        message = request.get_json()
        if not isinstance(message, dict):
            abort(400, "A verdict is a JSON object.")
        index = position(message.get("index"))
        name = session.items[index].filename
        duration = recording(name).duration if message.get("changes") else math.inf
        with lock:
            session.refresh()
            verdict = to_verdict(session, index, message, duration)
            earlier = session.verdict_of.get(index)
            if verdict.detected and message.get("replaces") != (earlier and earlier.id):
                abort(409, "Another tab judged this one first. Answer again to overrule it.")
            session.record(verdict, identity(name))
            return {"id": verdict.id, "kind": verdict.kind, "overview": overview(session)}

    @app.delete("/api/verdicts/<verdict_id>")
    def undo_verdict(verdict_id: str) -> Any:
        with lock:
            session.refresh()
            if (verdict := session.store.get(verdict_id)) is None:
                abort(410, "That verdict was already undone or changed.")
            return {"index": session.undo(verdict), "overview": overview(session)}

    return app


def _guard(app: Flask, fingerprint: str) -> None:
    """Answer only this server's own page, and give errors as JSON."""

    @app.before_request
    def check_sender() -> None:
        own = request.host_url.rstrip("/")
        site = request.headers.get("Sec-Fetch-Site", "none")
        if request.headers.get("Origin", own) != own or site not in ("none", "same-origin"):
            abort(403, "Requests from other pages are refused. Paste the address into a new tab.")
        expected = fingerprint if request.method in ("GET", "HEAD") else None
        if request.headers.get("X-Review", expected) != fingerprint:
            abort(412, "The server now has other detections. Reload this page.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if request.path.endswith(".js") and response.status_code == 200:
            response.mimetype = "text/javascript"  # the Windows registry may say otherwise
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Any:
        return {"error": error.description}, error.code

    @app.errorhandler(InputError)
    def bad_input(error: InputError) -> Any:
        return {"error": str(error)}, 400

    @app.errorhandler(OSError)
    def not_saved(error: OSError) -> Any:
        advice = "If a spreadsheet has the verdicts open, close it, and answer again."
        return {"error": f"Nothing was saved: {error}. {advice}"}, 503


def _number(name: str, lowest: float = 0, highest: float = 1e9) -> float:
    value = request.args.get(name, math.nan, type=float)
    if not lowest <= value <= highest:
        abort(400, f"{name} must be a number from {lowest:g} to {highest:g}.")
    return value


def _stretch(audio: Audio) -> tuple[float, float]:
    start = _number("start", 0, audio.duration)
    return start, min(_number("stop", start), audio.duration)
