"""With rediss://, Celery checks the certificate and host name of a real Redis on loopback."""

import shutil
import subprocess

import pytest
from celery import Celery
from kombu.exceptions import OperationalError

from tests.environment import load_settings
from tests.servers import Redis
from tests.site import TIMEOUT_SECONDS, find_free_port

pytestmark = pytest.mark.skipif(
    not (shutil.which("redis-server") and shutil.which("openssl")),
    reason="Redis or OpenSSL is not installed",
)


class TlsRedis(Redis):
    """Also listens on `tls_port`, with a self-signed certificate for `address` only."""

    def __init__(self, address):
        super().__init__()
        self.tls_port, self.certificate_path = find_free_port(), self.directory / "redis.crt"
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "
            f"-keyout redis.key -out redis.crt -subj /CN=test -addext subjectAltName=IP:{address}"
        )
        subprocess.run(command.split(), cwd=self.directory, check=True, timeout=TIMEOUT_SECONDS)

    def build_command(self):
        options = "--tls-cert-file redis.crt --tls-key-file redis.key --tls-auth-clients no"
        return [*super().build_command(), "--tls-port", str(self.tls_port), *options.split()]


def send_message(server, query=""):
    """Send one message through the TLS port, with the site's Celery settings."""
    url = f"rediss://127.0.0.1:{server.tls_port}/0{query}"
    with Celery(set_as_current=False, fixups=[]) as app:
        site_settings = load_settings(REDIS_URL=url, REDIS_PASSWORD=server.password)
        app.config_from_object(site_settings, namespace="CELERY")
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            app.send_task("wakeup", queue="imports", connection=connection)


@pytest.fixture(params=["system store", "URL"])
def trust_certificate(request, monkeypatch):
    """Return a function that trusts a server's certificate, and returns the URL's query."""

    def add_certificate(server):
        if request.param == "URL":
            return f"?ssl_ca_certs={server.certificate_path}"
        monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate_path))
        return ""

    return add_certificate


def test_an_unknown_certificate_authority_is_refused():
    with TlsRedis("127.0.0.1") as server, pytest.raises(OperationalError, match=r"self.signed"):
        send_message(server)


def test_a_private_certificate_authority_can_be_trusted(trust_certificate):
    with TlsRedis("127.0.0.1") as server, server.create_client() as client:
        send_message(server, trust_certificate(server))
        assert client.llen("imports") == 1


def test_a_trusted_certificate_for_another_host_is_refused(trust_certificate):
    with TlsRedis("127.0.0.2") as server, pytest.raises(OperationalError, match="mismatch"):
        send_message(server, trust_certificate(server))
