"""The real server on loopback, in a thread, with a WSGI application that only moves bytes."""

import http.client
import socket
import threading
from contextlib import ExitStack

import pytest
from django.conf import settings
from django.test import Client
from waitress import wasyncore

from citesift.accounts.actions import issue_token
from citesift.web import waiting
from citesift_site.http import body_limits
from citesift_site.http import server as server_module
from citesift_site.http.server import THREAD_COUNT, SiteServer
from tests.citesift_site.test_access import iterate_routes
from tests.reviews import make_user
from tests.site import wait_until

MEGABYTE = 2**20
TIMEOUT_SECONDS = 20
UPLOAD_PATH, API_UPLOAD_PATH = "/reviews/new/", "/api/reviews/1/imports"


def answer_request(environ, start_response):
    """Answer /large with 12 MB, /wait once the test allows it, and others with the body's size."""
    if environ["PATH_INFO"] == "/wait":
        with waiting.reserve_waiting_thread(user_id=1):
            answer_request.may_finish.wait(TIMEOUT_SECONDS)
    start_response("200 OK", [])
    if environ["PATH_INFO"] == "/large":
        return (bytes(MEGABYTE) for _ in range(12))
    return [str(len(environ["wsgi.input"].read())).encode()]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(waiting, "_listener", None)
    answer_request.may_finish = threading.Event()
    server = SiteServer(answer_request, socket.create_server(("127.0.0.1", 0)))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    yield server
    server.task_dispatcher.shutdown()
    server.trigger.pull_trigger(lambda: wasyncore.close_all(server._map))
    thread.join(TIMEOUT_SECONDS)


@pytest.fixture
def connect(server):
    """Return a function that opens a connection, and sends its argument."""
    with ExitStack() as stack:

        def open_connection(data=b""):
            address = ("127.0.0.1", server.effective_port)
            connection = stack.enter_context(socket.create_connection(address, TIMEOUT_SECONDS))
            connection.sendall(data)
            return connection

        yield open_connection


@pytest.fixture
def credentials(transactional_db):
    user, client = make_user("ada"), Client()
    client.force_login(user)
    session_key = client.cookies[settings.SESSION_COOKIE_NAME].value
    return {
        "cookie": f"Cookie: {settings.SESSION_COOKIE_NAME}={session_key}",
        "token": f"Authorization: Bearer {issue_token(user=user, name='test')}",
        "invalid cookie": f"Cookie: {settings.SESSION_COOKIE_NAME}={'a' * 32}",
        "invalid token": "Authorization: Bearer invalid",
        "none": "Accept: */*",
    }


def build_request(method, path, *headers):
    return "\r\n".join([f"{method} {path} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def read_response(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.read()


def assert_server_answers(connect):
    assert read_response(connect(build_request("GET", "/"))) == (200, b"0")


def test_paused_downloads_hold_no_thread_and_can_be_resumed(connect):
    downloads = [connect(build_request("GET", "/large")) for _ in range(THREAD_COUNT + 1)]
    assert_server_answers(connect)
    assert read_response(downloads[0]) == (200, bytes(12 * MEGABYTE))


def test_pipelined_requests_are_left_unanswered(connect):
    connection = connect(build_request("GET", "/") * 3)
    with connection.makefile("rb") as stream:
        assert stream.read().count(b"200 OK") == 1


def test_the_least_recently_active_connection_is_closed_at_the_limit(connect, server, monkeypatch):
    monkeypatch.setattr(server_module, "MAX_CONNECTIONS", 5)
    silent_connections = [connect() for _ in range(12)]
    assert_server_answers(connect)
    assert silent_connections[0].recv(1) == b""
    assert len(server.active_channels) == 5


def test_paused_downloads_over_the_limit_are_closed(connect, server, monkeypatch):
    monkeypatch.setattr(server_module, "MAX_SENDING_CONNECTIONS", 2)
    for _ in range(4):
        connect(build_request("GET", "/large")).recv(1)
    wait_until(lambda: len(server.active_channels) == 2, TIMEOUT_SECONDS)


def test_threads_that_wait_for_a_job_are_replaced_meanwhile(connect, server):
    connections = [connect(build_request("GET", "/wait")) for _ in range(THREAD_COUNT)]
    wait_until(lambda: len(server.task_dispatcher.threads) == 2 * THREAD_COUNT, TIMEOUT_SECONDS)
    assert_server_answers(connect)
    answer_request.may_finish.set()
    assert {read_response(connection)[0] for connection in connections} == {200}
    wait_until(lambda: len(server.task_dispatcher.threads) == THREAD_COUNT, TIMEOUT_SECONDS)


def test_an_oversized_body_is_rejected_from_its_headers(connect, credentials):
    for path, name, size, expected_status, expected_text in [
        (UPLOAD_PATH, "none", 700 * MEGABYTE, 401, b"Sign in"),
        (UPLOAD_PATH, "invalid cookie", 700 * MEGABYTE, 401, b"Sign in"),
        (UPLOAD_PATH, "token", 700 * MEGABYTE, 401, b"Sign in"),
        (API_UPLOAD_PATH, "invalid token", 700 * MEGABYTE, 401, b'{"detail": "A request body'),
        ("/account/", "none", MEGABYTE, 401, b"256 kB"),
        ("/reviews/1/settings/", "cookie", 3 * MEGABYTE, 413, b"2.5 MB"),
        (UPLOAD_PATH, "cookie", 5000 * MEGABYTE, 413, b"4 GB"),
    ]:
        request = build_request("POST", path, credentials[name], f"Content-Length: {size}")
        status, body = read_response(connect(request))
        assert (status, expected_text in body) == (expected_status, True), (path, name)


def test_a_client_that_sends_the_whole_body_first_still_gets_the_rejection(connect, credentials):
    request = build_request("POST", UPLOAD_PATH, f"Content-Length: {30 * MEGABYTE}")
    assert read_response(connect(request + bytes(30 * MEGABYTE)))[0] == 401


def test_a_chunked_body_is_rejected_before_its_end(connect, credentials):
    chunks = (b"10000\r\n" + bytes(0x10000) + b"\r\n") * 80
    for path, name, expected_status in [(UPLOAD_PATH, "none", 401), ("/", "cookie", 413)]:
        request = build_request("POST", path, credentials[name], "Transfer-Encoding: chunked")
        assert read_response(connect(request + chunks))[0] == expected_status
    request = build_request("POST", UPLOAD_PATH, credentials[name], "Transfer-Encoding: chunked")
    assert read_response(connect(request + chunks + b"0\r\n\r\n")) == (200, b"%d" % (5 * MEGABYTE))


def test_continue_is_sent_only_to_an_authenticated_upload(connect, credentials):
    headers = [f"Content-Length: {3 * MEGABYTE}", "Expect: 100-continue"]
    assert b" 401 " in connect(build_request("POST", API_UPLOAD_PATH, *headers)).recv(20)
    connection = connect(build_request("POST", API_UPLOAD_PATH, credentials["token"], *headers))
    assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    connection.sendall(bytes(3 * MEGABYTE))
    assert read_response(connection) == (200, b"%d" % (3 * MEGABYTE))


def test_the_uploads_of_one_user_share_a_limit(connect, credentials, monkeypatch):
    monkeypatch.setattr(body_limits, "MAX_UPLOAD_BYTES", 5 * MEGABYTE)
    headers = [credentials["cookie"], f"Content-Length: {3 * MEGABYTE}", "Expect: 100-continue"]
    request = build_request("POST", UPLOAD_PATH, *headers)
    assert b" 100 " in connect(request).recv(20)
    assert b" 413 " in connect(request).recv(20)


def test_every_upload_view_exists():
    assert {name for name, _ in iterate_routes()} >= body_limits.UPLOAD_VIEW_NAMES
