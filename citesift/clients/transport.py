"""Sends one HTTP request with httpx, and translates each failure into a RequestAttemptError."""

import json
import logging
import re
import ssl
import time

import httpx
import truststore

from citesift.clients.errors import InvalidRequestError, RequestAttemptError
from citesift.clients.retries import Attempt

# 200 articles with long author and reference lists take a tenth of this.
MAX_RESPONSE_BYTES = 200_000_000
MAX_ERROR_BODY_BYTES = 100_000
DEADLINE_FACTOR = 3  # a body must arrive within this multiple of the timeout, however steadily
TRUNCATED_RESPONSE = "its reply was cut short or damaged"
# Without compression, MAX_RESPONSE_BYTES also bounds the memory that a response takes.
HEADERS = {"User-Agent": "CiteSift", "Accept-Encoding": "identity"}
FORM_HEADERS = {"Content-Type": "application/x-www-form-urlencoded"}

# Below WARNING these log URLs, status lines and headers, in which a server can echo the API key.
logging.getLogger("httpx").setLevel(logging.WARNING)
logging.getLogger("httpcore").setLevel(logging.WARNING)


def build_url(base_url: str, endpoint: str) -> str:
    if not re.fullmatch(r"https?://[^/?#\s]+[^?#\s]*", base_url):
        raise InvalidRequestError(
            "A service address in the settings is not a plain http(s):// address."
        )
    return f"{base_url.rstrip('/')}/{endpoint}"


def send_request(attempt: Attempt, url: str, form_body: bytes | None = None) -> bytes:
    """GET `url`, or POST the URL-encoded `form_body` to it, and return the response's body."""
    timeout_seconds = attempt.client.settings.timeout_seconds
    return attempt.wait_for_response(lambda: _download_body(url, form_body, timeout_seconds))


def _download_body(url: str, form_body: bytes | None, timeout_seconds: float) -> bytes:
    method, headers = ("GET", {}) if form_body is None else ("POST", FORM_HEADERS)
    try:
        with (
            _create_http_client(timeout_seconds) as http_client,
            http_client.stream(method, url, content=form_body, headers=headers) as response,
        ):
            deadline = time.monotonic() + DEADLINE_FACTOR * timeout_seconds
            if not response.is_success:
                raise _create_status_error(response, deadline)
            body = _read_body(response, deadline, MAX_RESPONSE_BYTES)
    except (httpx.TimeoutException, TimeoutError):
        raise RequestAttemptError("it did not answer in time") from None
    except (httpx.RemoteProtocolError, httpx.ReadError):
        raise RequestAttemptError(TRUNCATED_RESPONSE) from None
    except httpx.TooManyRedirects:
        raise RequestAttemptError("it redirects in a loop", is_permanent=True) from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:  # ValueError: a bad proxy URL
        raise RequestAttemptError(f"it could not be reached ({error}); check the network") from None
    if len(body) > MAX_RESPONSE_BYTES:
        raise RequestAttemptError("its reply is far too large", is_permanent=True)
    return body


def _create_http_client(timeout_seconds: float) -> httpx.Client:
    """Return a client that uses the system's certificates and the environment's proxies."""
    return httpx.Client(
        # One context for each request, because truststore locks a context during a handshake.
        verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        timeout=timeout_seconds,
        headers=HEADERS,
        follow_redirects=True,
        event_hooks={"response": [_reject_body_redirect]},
    )


def _reject_body_redirect(response: httpx.Response) -> None:
    """Raise for a redirect that would send a POST's body, and so the API key, to another URL."""
    if response.request.method == "POST" and response.status_code in (307, 308):
        reason = f"{response.reason_phrase} (HTTP {response.status_code})"
        raise RequestAttemptError(reason, is_permanent=True)


def _read_body(response: httpx.Response, deadline: float, max_bytes: int) -> bytes:
    """Read until the body ends or exceeds `max_bytes`. `deadline` is a `time.monotonic` value."""
    body = bytearray()
    for chunk in response.iter_raw():
        body += chunk
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(body) > max_bytes:
            break
    return bytes(body)


def _create_status_error(response: httpx.Response, deadline: float) -> RequestAttemptError:
    """Return a retryable error for HTTP 408, 429 and 5xx, and a permanent one for the others."""
    status = response.status_code
    retry_after = response.headers.get("Retry-After", "")
    retry_after_seconds = float(retry_after) if retry_after.isdecimal() else 0
    if status == 429:
        reason = "it is getting too many requests (HTTP 429)"
        return RequestAttemptError(reason, retry_after_seconds=retry_after_seconds)
    body = _read_body(response, deadline, MAX_ERROR_BODY_BYTES)
    if status >= 500 or status == 408:
        reason = f"it has a fault (HTTP {status})"
        return RequestAttemptError(reason, retry_after_seconds=retry_after_seconds, body=body)
    plain_text = "" if b"<" in body[:20] else body.decode(errors="replace")
    message = extract_error_message(body) or plain_text or response.reason_phrase
    return RequestAttemptError(f"{message} (HTTP {status})", is_permanent=True, body=body)


def extract_error_message(body: bytes) -> str:
    """Return the text of an XML <ERROR> or a JSON "error", which can occur under any status."""
    if match := re.search(rb"<ERROR>([^<]*)", body):
        return match[1].decode(errors="replace").strip() or "no reason given"
    try:
        return str(json.loads(body)["error"])
    except (ValueError, KeyError, TypeError):
        return ""
