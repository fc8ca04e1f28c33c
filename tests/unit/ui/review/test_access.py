"""The review server answers only same-origin requests to localhost that carry its token."""

from http import HTTPStatus
from urllib.parse import urlsplit

import pytest
import requests

from tests.support.review import get_keys_by_file
from tests.support.review_server import send_request


@pytest.mark.slow
def test_middleware_requires_token_and_loopback_host(review, review_root):
    key = get_keys_by_file(review_root)["high"]
    port = urlsplit(review.url).port
    for path in ("", "page/main.js", "recordings", f"recordings/{key}/audio"):
        response = send_request(review, path, headers={"Host": "localhost:9000"})
        assert response.status_code == HTTPStatus.OK
        for query in ("", "?token=", "?token=wrong", "?token=ü"):
            response = requests.get(f"http://127.0.0.1:{port}/{path}{query}", timeout=5)
            assert response.status_code == HTTPStatus.FORBIDDEN
        for host in ("clinic.example", f"localhost.clinic.example:{port}"):
            response = send_request(review, path, headers={"Host": host})
            assert response.status_code == HTTPStatus.FORBIDDEN


@pytest.mark.slow
def test_middleware_rejects_cross_origin_decision(review, review_root):
    key = get_keys_by_file(review_root)["high"]
    port = urlsplit(review.url).port
    corrections_path = review_root / "corrections.csv"
    original_content = corrections_path.read_text()
    body = {"values": {"fine": ""}, "reason": "x"}
    for origin in ("null", "http://clinic.example", f"http://127.0.0.1:{port + 1}"):
        response = send_request(review, f"recordings/{key}", body, headers={"Origin": origin})
        assert response.status_code == HTTPStatus.FORBIDDEN
    assert corrections_path.read_text() == original_content
