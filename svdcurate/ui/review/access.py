"""Access control. The page serves patients' voices, so it requires a loopback host and a token."""

import re
import secrets
from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port is allowed, because SSH may forward from a different one.
_LOOPBACK_HOST_PATTERN = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?")


class AccessControlMiddleware:
    """ASGI middleware that rejects unauthorized requests and adds security headers to responses."""

    def __init__(self, app: ASGIApp, token: str, nonce: str) -> None:
        self._app = app
        self._token = token.encode()
        self._security_headers = {
            "Content-Security-Policy": f"default-src 'none'; script-src 'self' 'nonce-{nonce}'; "
            "style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; "
            "form-action 'none'; frame-ancestors 'none'",
            "Cache-Control": "no-store",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_security_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._security_headers)
            await send(message)

        handler = self._app
        if rejection_reason := self._get_rejection_reason(Request(scope)):
            handler = PlainTextResponse(rejection_reason, HTTPStatus.FORBIDDEN)
        await handler(scope, receive, send_with_security_headers)

    def _get_rejection_reason(self, request: Request) -> str | None:
        """Return why the Host, Origin or token of `request` is invalid, or else None."""
        # This blocks DNS rebinding: a domain that resolves to 127.0.0.1 still sends its name.
        host = request.headers.get("host", "")
        if not _LOOPBACK_HOST_PATTERN.fullmatch(host):
            return (
                "The Host header must be localhost. "
                "From another computer, forward the port with SSH."
            )
        expected_origin = f"http://{host}"
        if request.headers.get("origin", expected_origin) != expected_origin:
            return "Cross-origin requests are not allowed."
        token = request.query_params.get("token", "").encode()
        if not secrets.compare_digest(token, self._token):
            return "The token is missing or invalid. Open the URL that `svdcurate review` printed."
        return None
