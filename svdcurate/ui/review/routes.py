"""The HTTP routes of the review page. Requests identify a recording by key, never by path."""

import secrets
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any

from jinja2 import Template
from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from svdcurate.errors import SvdcurateError, UnusableAudioError
from svdcurate.ui.review.access import AccessControlMiddleware
from svdcurate.ui.review.decisions import CorrectionsChange, ReviewDecisions, RowChangedError
from svdcurate.ui.review.details import build_recording_details
from svdcurate.ui.review.listing import build_listing, get_measure_values
from svdcurate.ui.review.recording import CorrectedRecording
from svdcurate.ui.review.session import ReviewSession

_PAGE_DIRECTORY = Path(__file__).with_name("page")
# The module mimetypes is unreliable on Windows, where it reads the registry.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}
_MAX_REASON_LENGTH = 2000


class _DecisionRequest(BaseModel):
    """The body of a POST request: either `values` with a `reason`, `remove_id` or `undo_token`."""

    values: dict[str, str] = {}  # by action
    reason: str = Field("", max_length=_MAX_REASON_LENGTH)
    remove_id: str | None = None  # the id of a CorrectionView
    undo_token: str | None = None  # from the response to a previous request


class _ReviewEndpoints:
    """The request handlers of one review session."""

    def __init__(self, session: ReviewSession, token: str, nonce: str) -> None:
        self._session = session
        self._token = token
        self._nonce = nonce
        self._static_files = {
            path.name: path for path in _PAGE_DIRECTORY.iterdir() if path.suffix in _MEDIA_TYPES
        }
        # A change contains the source's ids and paths, so the page receives only a token for it.
        self._changes_by_undo_token: dict[str, CorrectionsChange] = {}

    def get_page(self, request: Request) -> Response:
        """Return the HTML page, with an import map of its scripts."""
        script_urls = {
            path.stem: f"./page/{path.name}?token={self._token}"
            for path in self._static_files.values()
            if path.suffix == ".js"
        }
        template = Template((_PAGE_DIRECTORY / "index.html.j2").read_text("utf-8"), autoescape=True)
        html = template.render(token=self._token, nonce=self._nonce, script_urls=script_urls)
        return HTMLResponse(html)

    def get_static_file(self, request: Request) -> Response:
        """Return a script or the style sheet."""
        path = self._static_files[request.path_params["name"]]
        return Response(path.read_bytes(), media_type=_MEDIA_TYPES[path.suffix])

    def get_listing(self, request: Request) -> Response:
        """Return the RecordingListing."""
        return JSONResponse(build_listing(self._session.get_snapshot()))

    def get_progress(self, request: Request) -> Response:
        """Return the ReviewProgress, with the versions by which the page detects changes."""
        decisions = self._session.get_decisions()
        versions = {
            "snapshot_version": decisions.snapshot.version,
            "corrections_version": str(hash(decisions.file.content)),
        }
        return JSONResponse({**decisions.get_progress(), **versions})

    def get_measure(self, request: Request) -> Response:
        """Return the values of one measure by recording key."""
        snapshot = self._session.get_snapshot()
        return JSONResponse(get_measure_values(snapshot, request.path_params["name"]))

    def get_details(self, request: Request) -> Response:
        """Return the RecordingDetails of one recording."""
        decisions = self._session.get_decisions()
        return JSONResponse(build_recording_details(request.path_params["key"], decisions))

    def get_audio(self, request: Request) -> Response:
        """Return the voice samples, or the EGG samples if the query has the parameter `egg`."""
        decisions = self._session.get_decisions()
        recording = CorrectedRecording.from_decisions(request.path_params["key"], decisions)
        try:
            clip = recording.read_audio(egg="egg" in request.query_params)
        except UnusableAudioError:  # the recording's details report the cause
            clip = None
        if clip is None:
            return Response(status_code=HTTPStatus.NO_CONTENT)
        headers = {"Sample-Rate": str(clip.sample_rate), "Start-Seconds": str(clip.start_s)}
        return Response(clip.data, headers=headers, media_type="application/octet-stream")

    async def post_decision(self, request: Request) -> Response:
        """Apply a _DecisionRequest to corrections.csv, and return the token that undoes it."""
        key = request.path_params["key"]
        body = _DecisionRequest.model_validate_json(await request.body())

        def build_change(decisions: ReviewDecisions) -> CorrectionsChange:
            if body.remove_id is not None:
                return decisions.build_removal(key, body.remove_id)
            if body.undo_token is not None:
                return self._changes_by_undo_token[body.undo_token]
            return decisions.build_change(key, body.values, body.reason)

        inverse_change = await run_in_threadpool(self._session.apply_change, key, build_change)
        undo_token = secrets.token_hex(16)
        self._changes_by_undo_token[undo_token] = inverse_change
        return JSONResponse(undo_token)

    def handle_conflict(self, request: Request, error: Exception) -> Response:
        """Return the message of `error`, which is redacted in a blind review."""
        message = self._session.get_snapshot().redactor.redact_error(str(error))
        return PlainTextResponse(message, HTTPStatus.CONFLICT)


def _handle_changed_row(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), HTTPStatus.GONE)


def _handle_invalid_body(request: Request, error: Exception) -> Response:
    return PlainTextResponse("The request body is not a valid decision.", HTTPStatus.BAD_REQUEST)


def _handle_lookup_error(request: Request, error: Exception) -> Response:
    message = "The requested recording or resource does not exist. Reload the page."
    return PlainTextResponse(message, HTTPStatus.NOT_FOUND)


def create_app(session: ReviewSession, token: str) -> ASGIApp:
    """Return the ASGI application for `session`. Every request must carry `token`."""
    nonce = secrets.token_urlsafe(16)
    endpoints = _ReviewEndpoints(session, token, nonce)
    routes = [
        Route("/", endpoints.get_page),
        Route("/page/{name}", endpoints.get_static_file),
        Route("/recordings", endpoints.get_listing),
        Route("/decisions", endpoints.get_progress),
        Route("/measures/{name}", endpoints.get_measure),
        Route("/recordings/{key}", endpoints.get_details),
        Route("/recordings/{key}", endpoints.post_decision, methods=["POST"]),
        Route("/recordings/{key}/audio", endpoints.get_audio),
    ]
    exception_handlers: dict[Any, Callable[[Request, Exception], Response]] = {
        SvdcurateError: endpoints.handle_conflict,
        OSError: endpoints.handle_conflict,
        RowChangedError: _handle_changed_row,
        ValidationError: _handle_invalid_body,
        LookupError: _handle_lookup_error,
    }
    app = Starlette(routes=routes, exception_handlers=exception_handlers)
    return AccessControlMiddleware(app, token, nonce)
