"""Fixtures for the tests of Zenodo deposits."""

import pytest

from tests.support.servers import ZenodoDepositHandler, run_mock_server


@pytest.fixture
def server():
    """Yield a mock of Zenodo's deposit API on loopback, without any records."""
    with run_mock_server(ZenodoDepositHandler, records=[], faults=[]) as mock_server:
        yield mock_server
