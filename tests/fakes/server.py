"""The base of the fake services: a loopback HTTP server that logs requests and injects faults."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from citesift.clients.connection import ApiClient, ServiceSettings

MAX_HANG_SECONDS = 900


@dataclass(frozen=True)
class FakeResponse:
    body: str | bytes
    status: int = 200
    content_type: str = "text/xml; charset=UTF-8"
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RecordedRequest:
    endpoint: str  # the last segment of the path, such as "esearch.fcgi"
    url: str
    parameters: dict[str, str]


def create_rate_limit_response(request, status):
    body = {"error": "API rate limit exceeded", "api-key": request.parameters.get("api_key", "")}
    return FakeResponse(
        json.dumps({**body, "count": "11", "limit": "10"}), status, "application/json"
    )


FAULT_RESPONSES = {
    "429": lambda request: create_rate_limit_response(request, 429),
    "429 under 200": lambda request: create_rate_limit_response(request, 200),
    "500": lambda request: FakeResponse("<html>Internal Server Error</html>", 500, "text/html"),
    "error under 200": lambda request: FakeResponse(
        "<eSearchResult><ERROR>Search Backend failed</ERROR></eSearchResult>"
    ),
    "web page": lambda request: FakeResponse("<html><body>Sign in</body></html>", 200, "text/html"),
}
# Both send half the body. Without Content-Length, only parsing can detect the truncation.
TRUNCATION_FAULTS = ("truncated", "truncated without length")
FAULTS = (*FAULT_RESPONSES, "hang", "trickle", *TRUNCATION_FAULTS, "dropped")


class FakeServer:
    """Use as a context manager. Subclasses implement `create_response(request) -> FakeResponse`."""

    path = ""
    tls_context = None  # set an ssl.SSLContext before entering to serve HTTPS

    def __init__(self):
        self.requests: list[RecordedRequest] = []
        self.hanging = threading.Event()  # set once a request hangs
        self.closing = threading.Event()
        self._faults = []
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = server = ThreadingHTTPServer(("127.0.0.1", 0), FakeRequestHandler)
        server.fake = self
        if self.tls_context:
            server.socket = self.tls_context.wrap_socket(server.socket, server_side=True)
        self.origin = f"{'https' if self.tls_context else 'http'}://127.0.0.1:{server.server_port}"
        self.url = f"{self.origin}{self.path}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception_info):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def inject_fault(self, fault, *, times=1, after=0, endpoint=""):
        """Serve `after` requests normally, and then `times` requests with `fault`.

        `fault` is one of FAULTS or a FakeResponse. With `endpoint`, such as "efetch", only the
        requests whose endpoint starts with it are counted and affected.
        """
        assert isinstance(fault, FakeResponse) or fault in FAULTS
        with self._lock:
            self._faults += [(endpoint, None)] * after + [(endpoint, fault)] * times

    def record_request(self, request):
        """Log `request`, and return the fault to serve it with, or None."""
        with self._lock:
            self.requests.append(request)
            for index, (endpoint, _) in enumerate(self._faults):
                if request.endpoint.startswith(endpoint):
                    return self._faults.pop(index)[1]
        return None

    def create_client(self, **settings):
        """Return an ApiClient without delays whose service URLs all point at this server."""
        defaults = {
            "eutils_url": self.url,
            "registry_url": self.url,
            "timeout_seconds": 20,
            "retry_delays_seconds": (0, 0),
        }
        return ApiClient(ServiceSettings(**defaults | settings), lambda service, interval: None)


class FakeRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        fake, url_parts = self.server.fake, urlsplit(self.path)
        form_body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if self.headers.get_content_type() != "application/x-www-form-urlencoded":
            form_body = ""
        parameters = dict(parse_qsl(f"{url_parts.query}&{form_body}", keep_blank_values=True))
        endpoint = url_parts.path.removeprefix(f"{fake.path}/")
        request = RecordedRequest(endpoint, self.path, parameters)
        fault = fake.record_request(request)
        if fault == "hang":
            fake.hanging.set()
            fake.closing.wait(MAX_HANG_SECONDS)
        if fault in ("hang", "dropped"):
            return
        if isinstance(fault, FakeResponse):
            response = fault
        else:
            response = FAULT_RESPONSES.get(fault, fake.create_response)(request)
        with suppress(ConnectionError):  # the client may have timed out
            self.write_response(response, fault)

    do_POST = do_GET

    def write_response(self, response, fault):
        body = response.body.encode() if isinstance(response.body, str) else response.body
        self.send_response(response.status)
        for name, value in {"Content-Type": response.content_type, **response.headers}.items():
            self.send_header(name, value)
        if fault != "truncated without length":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if fault == "trickle":
            for index in range(len(body) - 1):
                self.wfile.write(body[index : index + 1])
                if self.server.fake.closing.wait(0.05):
                    break
        else:
            self.wfile.write(body[: len(body) // 2] if fault in TRUNCATION_FAULTS else body)

    def log_message(self, *arguments):
        """Suppress the request log on standard error."""
