"""Size limits, redirects, proxies, certificates and logging of the HTTP transport."""

import logging
import os
import shutil
import ssl
import subprocess
import sys

import pytest

from citesift.clients import transport
from citesift.clients.errors import RequestRejectedError, ServiceUnavailableError
from citesift.clients.pubmed import count_hits
from citesift.clients.registry import RegistryQuery, count_studies
from tests.fakes.pubmed import FakePubMed
from tests.fakes.registry import FakeRegistry, build_study
from tests.fakes.server import FakeResponse

KEY = "0123456789abcdef0123456789abcdef0123"


@pytest.fixture(autouse=True)
def _clear_proxy_variables(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def pubmed():
    with FakePubMed({"gout": [1, 2, 3]}) as server:
        yield server


@pytest.fixture
def second_pubmed():
    with FakePubMed({"gout": [1]}) as server:
        yield server


@pytest.fixture
def tls_pubmed(tmp_path):
    """A FakePubMed that serves HTTPS with the self-signed `tmp_path / "certificate.pem"`."""
    if sys.platform != "linux" or not shutil.which("openssl"):
        pytest.skip("needs the openssl command, and a trust store that SSL_CERT_FILE can replace")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True, timeout=60)
    server = FakePubMed({"gout": [1, 2, 3]})
    server.tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.tls_context.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    with server:
        yield server


def create_redirect(status, url):
    return FakeResponse("", status, headers={"Location": url})


def test_an_oversized_response_is_rejected_without_a_retry(pubmed, monkeypatch):
    monkeypatch.setattr(transport, "MAX_RESPONSE_BYTES", 100)
    with pytest.raises(RequestRejectedError, match="far too large"):
        count_hits(pubmed.create_client(), "gout")
    assert len(pubmed.requests) == 1


def test_an_oversized_error_body_still_gives_its_message(pubmed):
    pubmed.inject_fault(FakeResponse(f"<ERROR>Invalid term</ERROR>{' ' * 1_000_000}", 400))
    with pytest.raises(RequestRejectedError, match=r"Invalid term \(HTTP 400\)"):
        count_hits(pubmed.create_client(), "gout")


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_get_request_follows_a_redirect(status):
    with FakeRegistry([]) as registry, FakeRegistry([build_study(1, "Gout")]) as target:
        registry.inject_fault(create_redirect(status, f"{target.url}/studies?countTotal=true"))
        assert count_studies(registry.create_client(), RegistryQuery("gout")) == 1


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_does_not_forward_the_key(pubmed, second_pubmed, status):
    pubmed.inject_fault(create_redirect(status, f"{second_pubmed.url}/esearch.fcgi"))
    with pytest.raises(RequestRejectedError):
        count_hits(pubmed.create_client(api_key=KEY), "gout")
    assert pubmed.requests[0].parameters["api_key"] == KEY
    assert KEY not in str(second_pubmed.requests)


def test_a_redirect_loop_is_rejected(pubmed):
    pubmed.inject_fault(create_redirect(302, f"{pubmed.url}/esearch.fcgi"), times=30)
    with pytest.raises(RequestRejectedError, match="redirects in a loop"):
        count_hits(pubmed.create_client(), "gout")


def test_a_key_that_the_server_echoes_in_a_redirect_is_not_logged(pubmed, caplog):
    caplog.set_level(logging.DEBUG)
    url = f"{pubmed.url}/esearch.fcgi?db=pubmed&term=gout&api_key={KEY}"
    pubmed.inject_fault(create_redirect(303, url))
    assert count_hits(pubmed.create_client(api_key=KEY), "gout").count == 3
    assert KEY not in caplog.text


def test_the_environments_proxy_is_used_except_for_no_proxy(pubmed, second_pubmed, monkeypatch):
    monkeypatch.setenv("http_proxy", second_pubmed.origin)
    assert count_hits(pubmed.create_client(), "gout").count == 1
    assert second_pubmed.requests[0].url == f"{pubmed.url}/esearch.fcgi"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert count_hits(pubmed.create_client(), "gout").count == 3


def test_http_proxy_takes_precedence_over_a_socks_all_proxy(pubmed, second_pubmed, monkeypatch):
    monkeypatch.setenv("http_proxy", second_pubmed.origin)
    monkeypatch.setenv("all_proxy", second_pubmed.origin.replace("http", "socks5"))
    assert count_hits(pubmed.create_client(), "gout").count == 1


def test_an_unsupported_proxy_is_named_as_the_cause(pubmed, second_pubmed, monkeypatch):
    monkeypatch.setenv("http_proxy", second_pubmed.origin.replace("http", "ftp"))
    with pytest.raises(ServiceUnavailableError, match=r"could not be reached.*proxy"):
        count_hits(pubmed.create_client(), "gout")


def test_a_certificate_is_accepted_only_if_the_system_trusts_it(tls_pubmed, tmp_path, monkeypatch):
    with pytest.raises(ServiceUnavailableError, match="CERTIFICATE_VERIFY_FAILED"):
        count_hits(tls_pubmed.create_client(), "gout")
    assert tls_pubmed.requests == []
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
    assert count_hits(tls_pubmed.create_client(), "gout").count == 3
