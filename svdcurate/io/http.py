"""HTTP requests with the package's user agent, and retries of transient errors."""

import logging
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.exceptions import SSLError
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader, MaxRetryError

from svdcurate.errors import RemoteError, UsageError
from svdcurate.version import __version__

logger = logging.getLogger(__name__)

# `retry_with_backoff` applies this policy to entire operations. On an HTTPAdapter it could only
# resend a request unchanged, whereas a download resumes, and a POST first checks whether the
# previous attempt took effect.
RETRY_POLICY = Retry(total=6, backoff_factor=1, retry_after_max=300)
_CONNECT_TIMEOUT_S = 20
_READ_TIMEOUT_S = 120


class TransientError(RemoteError):
    """An error that may not recur when the operation is retried.

    `retry_after_s` is the delay that the server requested. `made_progress` resets the retry count.
    """

    def __init__(
        self, message: str, *, retry_after_s: float = 0, made_progress: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s
        self.made_progress = made_progress


def send_request(
    method: str, url: str, headers: dict[str, str] | None = None, **options: Any
) -> requests.Response:
    """Send one request. Raise TransientError on a connection error, or on status 429 or 5xx."""
    # Zenodo rejects the default user agent.
    headers = {"User-Agent": f"svdcurate/{__version__}", **(headers or {})}
    timeout = (_CONNECT_TIMEOUT_S, _READ_TIMEOUT_S)
    try:
        response = requests.request(method, url, headers=headers, timeout=timeout, **options)
    except ValueError:  # its message may quote the Authorization header
        raise UsageError(f"Cannot build a request for {url}. Check the URL.") from None
    except requests.RequestException as error:
        # An interrupted handshake is also an SSLError, but is transient.
        if isinstance(error, SSLError) and "certificate" in str(error).lower():
            raise RemoteError(
                f"The certificate of {urlsplit(url).hostname} cannot be verified. Check the "
                "URL and the system clock. Behind a proxy that inspects traffic, set "
                "REQUESTS_CA_BUNDLE to its certificate."
            ) from error
        raise TransientError(f"no connection ({type(error).__name__})") from error
    status = response.status_code
    if status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        response.close()
        raise TransientError(
            f"the server returned status {status}", retry_after_s=_get_retry_after_s(response)
        )
    return response


def retry_with_backoff[T](
    operation: Callable[[], T], description: str, hint: str = "Run it again later."
) -> T:
    """Call `operation`, and retry it on TransientError according to RETRY_POLICY.

    `operation` must be safe to repeat. Raise RemoteError with `description` and `hint` when the
    retries are exhausted.
    """
    retry = RETRY_POLICY
    while True:
        try:
            return operation()
        except TransientError as error:
            if error.made_progress:
                retry = RETRY_POLICY
            try:
                retry = retry.increment(error=error)
            except MaxRetryError:
                raise RemoteError(f"{description} failed: {error}. {hint}") from error
            # urllib3's first backoff is 0 s, too early to see the effect of a failed POST.
            delay_s = max(retry.get_backoff_time(), retry.backoff_factor, error.retry_after_s)
            logger.warning(f"{description}: {error}. Trying again in {delay_s:.0f} s.")
            time.sleep(delay_s)


def _get_retry_after_s(response: requests.Response) -> float:
    """Return the delay in the Retry-After header, or 0 if the header is missing or invalid."""
    try:
        return RETRY_POLICY.parse_retry_after(response.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0
