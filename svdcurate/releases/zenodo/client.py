"""A client for Zenodo's deposit API.

The access token is sent only in a header, to one origin, and never appears in a message.
"""

import os
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, Self
from urllib.parse import urlsplit

from requests import PreparedRequest

from svdcurate.errors import RemoteError, UsageError
from svdcurate.io.http import TransientError, retry_with_backoff, send_request

ZENODO_URL = "https://zenodo.org"
SANDBOX_URL = "https://sandbox.zenodo.org"
DEPOSITIONS_PATH = "/api/deposit/depositions"
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_MAX_QUOTED_BODY_LENGTH = 300


class HttpStatusError(RemoteError):
    """The server returned a redirect or a non-transient error status."""

    def __init__(self, message: str, status_code: int) -> None:
        super().__init__(message)
        self.status_code = status_code


def resolve_server_url(url: str | None, *, sandbox: bool, synthetic: bool) -> str:
    """Return the base URL of the server: `url`, or else that of the sandbox or of Zenodo.

    Raise UsageError for a remote server without HTTPS, and for `synthetic` data on a remote server
    other than the sandbox.
    """
    if not url:
        url = SANDBOX_URL if sandbox else ZENODO_URL
    url = url.rstrip("/").removesuffix("/api")
    is_local = urlsplit(url).hostname in _LOOPBACK_HOSTS
    is_secure = url.startswith("https://") or (is_local and url.startswith("http://"))
    if not is_secure:
        raise UsageError(f"{url} would send the access token unencrypted. Use an https URL.")
    if synthetic and not is_local and url != SANDBOX_URL:
        raise UsageError(f"A synthetic release cannot be deposited on {url}. Add --sandbox.")
    return url


@dataclass(frozen=True)
class ZenodoClient:
    """Sends authenticated requests to the server at `url`."""

    url: str
    token: str = field(repr=False)

    @classmethod
    def from_environment(cls, url: str, *, sandbox: bool) -> Self:
        """Return a client with the token from the environment. Raise UsageError if it is unset."""
        variable = "ZENODO_SANDBOX_TOKEN" if sandbox or url == SANDBOX_URL else "ZENODO_TOKEN"
        token = os.environ.get(variable, "").strip()
        if not token:
            raise UsageError(
                f"Set {variable} to a personal access token with the scopes deposit:write and "
                "deposit:actions."
            )
        return cls(url, token)

    def request_once(self, method: str, endpoint: str, **options: Any) -> Any:
        """Send a request without retrying, and return the decoded JSON, or None for an empty body.

        `endpoint` is an absolute path, or a URL with the client's origin.
        """
        url = self.url + endpoint if endpoint.startswith("/") else endpoint
        if _get_origin(url) != _get_origin(self.url):
            raise RemoteError(
                f"{self.url} returned a link to another server. It was not followed, to protect "
                "the access token."
            )
        # requests would replace an Authorization header by an entry in .netrc, but not `auth`.
        response = send_request(
            method, url, auth=self._add_authorization, allow_redirects=False, **options
        )
        status_code = response.status_code
        if status_code >= HTTPStatus.MULTIPLE_CHOICES:
            redacted_body = response.text.replace(self.token, "[token]")
            excerpt = " ".join(redacted_body.split())[:_MAX_QUOTED_BODY_LENGTH]
            message = f"{self.url} returned HTTP {status_code} for {method}: {excerpt}"
            if status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                message += " Check the token and its scopes."
            raise HttpStatusError(message.strip(), status_code)
        try:
            return response.json() if response.content else None
        except ValueError:
            raise TransientError("the response is not valid JSON") from None

    def request_with_retries(self, method: str, endpoint: str, **options: Any) -> Any:
        """Send an idempotent request, and retry it on transient errors."""
        return retry_with_backoff(
            lambda: self.request_once(method, endpoint, **options), f"A request to {self.url}"
        )

    def get_or_none(self, endpoint: str, **query: Any) -> Any:
        """Return the resource at `endpoint`, or None if it does not exist."""
        try:
            return self.request_with_retries("GET", endpoint, params=query)
        except HttpStatusError as error:
            if error.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                return None
            raise

    def _add_authorization(self, request: PreparedRequest) -> PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self.token}"
        return request


def _get_origin(url: str) -> tuple[str, str]:
    components = urlsplit(url)
    return components.scheme, components.netloc
