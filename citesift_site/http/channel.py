"""One client connection."""

import socket
import time
from contextlib import suppress
from typing import Any

from waitress.channel import HTTPChannel

from citesift_site.http.parser import RequestParser

DRAIN_TIMEOUT_SECONDS = 30


class Channel(HTTPChannel):
    """After rejecting a body, it discards the rest for a while before it closes.

    Closing a socket with unread data resets the connection, and a browser would then show a
    network error in place of the response.
    """

    request: Any
    must_drain = False
    drain_deadline: float | None = None

    def parser_class(self, adjustments: Any) -> RequestParser:
        return RequestParser(self, adjustments)

    def readable(self) -> bool:
        request = self.request
        return super().readable() and not (request and request.is_authenticating)

    def received(self, data: bytes) -> bool:
        return self.drain_deadline is None and super().received(data)

    def service(self) -> None:
        self.must_drain = bool(self.requests[0].rejection)
        super().service()

    def handle_close(self) -> None:
        if self.must_drain and self.drain_deadline is None:
            self.drain_deadline = time.monotonic() + DRAIN_TIMEOUT_SECONDS
            self.will_close = False
            with suppress(OSError):  # the next read fails too, and closes the channel
                self.socket.shutdown(socket.SHUT_WR)
        else:
            self.close_immediately()

    def close_immediately(self) -> None:
        super().handle_close()
        if request := self.request:
            request.close()  # deletes the temporary file of a partial body
