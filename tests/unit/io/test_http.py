"""The retry policy of HTTP operations."""

from contextlib import suppress
from types import SimpleNamespace

import pytest

from svdcurate.errors import RemoteError
from svdcurate.io import http
from tests.support.servers import MockHandler, run_mock_server


class UnavailableHandler(MockHandler):
    """Respond with status 503 and the state `retry_after`."""

    def do_GET(self):
        self.server.requests.append(self.command)
        self.send_reply(503, headers=[("Retry-After", self.server.retry_after)])

    do_POST = do_GET


@pytest.fixture
def delays_s(monkeypatch):
    recorded_delays_s = []
    monkeypatch.setattr(http, "time", SimpleNamespace(sleep=recorded_delays_s.append))
    return recorded_delays_s


@pytest.mark.parametrize(
    ("retry_after", "expected_delays_s"),
    [
        ("0", [1, 2, 4, 8, 16, 32]),
        ("invalid", [1, 2, 4, 8, 16, 32]),
        ("10", [10, 10, 10, 10, 16, 32]),
        ("86400", [300] * 6),
        ("Fri, 31 Dec 2100 23:59:59 GMT", [300] * 6),
    ],
)
def test_retry_with_backoff_respects_retry_after(delays_s, retry_after, expected_delays_s):
    with (
        run_mock_server(UnavailableHandler, retry_after=retry_after) as server,
        pytest.raises(RemoteError, match=r"Reading failed: .* 503"),
    ):
        http.retry_with_backoff(lambda: http.send_request("GET", server.url), "Reading")
    assert delays_s == expected_delays_s


def test_retry_with_backoff_resets_retry_count_after_progress(delays_s):
    progress_by_attempt = iter([False, False, True])

    def raise_transient_error():
        raise http.TransientError("timeout", made_progress=next(progress_by_attempt, False))

    with suppress(RemoteError):
        http.retry_with_backoff(raise_transient_error, "Downloading")
    assert delays_s == [1, 2, 1, 2, 4, 8, 16, 32]


def test_send_request_does_not_repeat_post():
    with (
        run_mock_server(UnavailableHandler, retry_after="0") as server,
        pytest.raises(http.TransientError),
    ):
        http.send_request("POST", server.url)
    assert server.requests == ["POST"]
