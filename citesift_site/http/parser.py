"""Parses one request, and rejects a body that exceeds its limit before it is buffered."""

import json
import logging
from functools import partial
from http import HTTPStatus
from typing import Any

from waitress.parser import HTTPRequestParser
from waitress.utilities import Error

from citesift.jobs.errors import DATABASE_UNAVAILABLE
from citesift_site.http import body_limits
from citesift_site.http.body_limits import Rejection

log = logging.getLogger(__name__)


class RejectionError(Error):
    """The response to a rejected body: JSON in the API, as for its other errors, or plain text."""

    def __init__(self, rejection: Rejection, path: str) -> None:
        self.rejection, self.path = rejection, path

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], bytes]:
        status, message = self.rejection.status, self.rejection.message
        if self.path.startswith(body_limits.API_PREFIX):
            content_type, body = "application/json", json.dumps({"detail": message})
        else:
            content_type, body = "text/plain; charset=utf-8", f"{message}\n"
        return f"{status.value} {status.phrase}", [("Content-Type", content_type)], body.encode()


class RequestParser(HTTPRequestParser):
    """All methods but `service` run in waitress's event loop, which must not query the database.

    A body over MAX_ANONYMOUS_BYTES pauses its channel, until `service` has authenticated the
    request in a request thread.
    """

    is_authenticating = False
    expect_continue: bool
    awaits_continue = False
    is_upload = False
    user_id: int | None = None
    rejection: Rejection | None = None

    def __init__(self, channel: Any, adjustments: Any) -> None:
        super().__init__(adjustments)
        self.channel = channel

    @property
    def body_size(self) -> int:
        """The declared length or, for a chunked body, the bytes received so far."""
        return max(self.content_length, self.body_bytes_received)

    def received(self, data: bytes) -> int:
        consumed_count = len(data) if self.rejection else super().received(data)
        if self.body_size > body_limits.MAX_ANONYMOUS_BYTES and not self.rejection:
            self.check_body_size()
        if self.rejection:
            self.error, self.completed = RejectionError(self.rejection, self.path), True
        if self.completed and not self.empty and consumed_count < len(data):
            # Responses to pipelined requests would pile up for a client that does not read them.
            # A client repeats the requests that a closed connection has left unanswered.
            self.headers["CONNECTION"] = "close"
            return len(data)
        return consumed_count

    def check_body_size(self) -> None:
        if self.body_size > body_limits.MAX_FORM_BYTES and not self.is_upload:
            self.is_upload = body_limits.is_upload_path(self.path)
            if not self.is_upload:
                self.rejection = body_limits.FORM_TOO_LARGE
                return
        if self.user_id:
            self.check_upload_total()
        elif not self.completed and not self.is_authenticating:
            self.is_authenticating = True
            self.awaits_continue, self.expect_continue = self.expect_continue, False
            self.channel.server.add_task(self)

    def check_upload_total(self) -> None:
        requests = self.channel.server.list_requests()
        total_bytes = sum(other.body_size for other in requests if other.user_id == self.user_id)
        if total_bytes > body_limits.MAX_UPLOAD_BYTES:
            self.rejection = body_limits.UPLOAD_TOO_LARGE

    def service(self) -> None:
        """Authenticate the request. With `cancel`, this is the interface of a waitress task."""
        user_id, rejection = None, None
        try:
            if not (user_id := body_limits.find_user_id(self.path, self.headers)):
                rejection = body_limits.NOT_AUTHENTICATED
            elif not body_limits.has_temporary_space(self.body_size):
                rejection = body_limits.DISK_FULL
        except Exception:
            log.exception("The request to %r could not be authenticated.", self.path)
            rejection = Rejection(HTTPStatus.SERVICE_UNAVAILABLE, DATABASE_UNAVAILABLE)
        self.channel.server.trigger.pull_trigger(partial(self.resume, user_id, rejection))

    def cancel(self) -> None:
        self.channel.cancel()

    def resume(self, user_id: int | None, rejection: Rejection | None) -> None:
        self.is_authenticating = False
        if self.channel.request is not self or not self.channel.connected:
            return
        self.user_id, self.rejection = user_id, rejection
        if user_id:
            self.check_upload_total()
        if self.rejection:
            self.channel.received(b"\0")  # any byte makes the channel complete and answer it
        elif self.awaits_continue:
            self.channel.send_continue()
