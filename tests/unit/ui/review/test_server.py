"""Starting the review server."""

import socket
from urllib.parse import urlsplit

import psutil
import pytest

import svdcurate
from svdcurate import SvdcurateError
from tests.support import clinic
from tests.support.helpers import run_cli


@pytest.mark.slow
def test_review_listens_only_on_loopback_address(review):
    port = urlsplit(review.url).port
    connections = psutil.Process().net_connections()
    addresses = {connection.laddr.ip for connection in connections if connection.laddr.port == port}
    assert addresses == {"127.0.0.1"}


def test_review_command_reports_port_in_use(review_root):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        result = run_cli("review", "--port", port, cwd=review_root, expected_status=2)
    assert "Choose a different port" in result.stderr


@pytest.mark.slow
def test_review_raises_if_pipeline_has_not_run(tmp_path):
    root = clinic.create_workspace(tmp_path, "demo")
    with pytest.raises(SvdcurateError, match="Run `svdcurate repro` first"):
        svdcurate.review(root, browser=False)
