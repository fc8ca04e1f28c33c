"""Authentication and server selection in the Zenodo client."""

import ssl
import subprocess

import pytest
from urllib3 import Retry

from svdcurate import SvdcurateError
from svdcurate.io import http
from svdcurate.releases.zenodo.client import DEPOSITIONS_PATH, ZenodoClient, resolve_server_url
from tests.support.helpers import pop_log_text
from tests.support.servers import ZenodoDepositHandler, run_mock_server


def test_client_redacts_token_from_error_and_repr(server):
    client = ZenodoClient(server.url, "wrong-token")
    with pytest.raises(SvdcurateError, match=r"401.*\[token\]") as error_info:
        client.get_or_none(DEPOSITIONS_PATH)
    assert "wrong-token" not in f"{error_info.value} {client}"


def test_client_rejects_url_with_other_origin(server):
    client = ZenodoClient(server.url, "wrong-token")
    with (
        run_mock_server(ZenodoDepositHandler) as other_server,
        pytest.raises(SvdcurateError, match="another server"),
    ):
        client.get_or_none(f"{other_server.url}/api/files/0")


def test_client_prefers_token_to_netrc(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login someone password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert ZenodoClient(server.url, "right-token").get_or_none(DEPOSITIONS_PATH) == []


def test_client_does_not_retry_certificate_error(tmp_path, monkeypatch, caplog):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls_context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    monkeypatch.setattr(http, "RETRY_POLICY", Retry(total=1))
    with (
        run_mock_server(ZenodoDepositHandler, tls_context) as server,
        pytest.raises(SvdcurateError, match="certificate"),
    ):
        ZenodoClient(server.url, "right-token").get_or_none(DEPOSITIONS_PATH)
    assert "Trying again" not in pop_log_text(caplog)


def test_resolve_server_url_requires_sandbox_for_synthetic_release():
    with pytest.raises(SvdcurateError, match="synthetic"):
        resolve_server_url(None, sandbox=False, synthetic=True)
    assert "sandbox" in resolve_server_url(None, sandbox=True, synthetic=True)
