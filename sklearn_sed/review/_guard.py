"""Refusing requests from other web pages, and turning errors into JSON."""

from __future__ import annotations

from flask import Flask, Response, abort, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from ..exceptions import InputError

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guard(app: Flask, fingerprint: str) -> None:
    """Answer only the page that this server gave out, for these detections."""
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=2**16)

    @app.before_request
    def check_sender() -> None:
        origin = request.host_url.rstrip("/")
        site = request.headers.get("Sec-Fetch-Site", "none")
        if request.headers.get("Origin", origin) != origin or site not in ("none", "same-origin"):
            abort(403, "Requests from other pages are refused. Paste the address into a new tab.")
        # The page's files and its sounds are fetched without the header.
        if_missing = fingerprint if request.method in ("GET", "HEAD") else None
        if request.headers.get("X-Review", if_missing) != fingerprint:
            abort(412, "The server now has other detections. Reload this page.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if request.path.endswith(".js") and response.status_code == 200:
            response.mimetype = "text/javascript"  # the Windows registry may say otherwise
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> ResponseReturnValue:
        return {"error": error.description}, error.code or 500

    @app.errorhandler(InputError)
    def bad_input(error: InputError) -> ResponseReturnValue:
        return {"error": str(error)}, 400

    @app.errorhandler(OSError)
    def not_saved(error: OSError) -> ResponseReturnValue:
        advice = "If a spreadsheet has the verdicts open, close it, and answer again."
        return {"error": f"Nothing was saved: {error}. {advice}"}, 503
