"""The listening socket and its request threads."""

import socket
import sys
import time
from collections import Counter
from typing import Any

from django.db import connections
from waitress.server import TcpWSGIServer
from waitress.task import ThreadedTaskDispatcher

from citesift.web.waiting import set_waiting_count_listener
from citesift_site.http.channel import Channel
from citesift_site.http.parser import RequestParser

THREAD_COUNT = 8  # besides those that wait for a job
MAX_CONNECTIONS = 480  # select() takes 512 sockets on Windows
MAX_SENDING_CONNECTIONS = 100  # each can keep a file open, or a buffered response


class TaskDispatcher(ThreadedTaskDispatcher):
    def handler_thread(self, thread_no: int) -> None:
        super().handler_thread(thread_no)
        connections.close_all()

    def set_waiting_count(self, waiting_count: int) -> None:
        self.set_thread_count(THREAD_COUNT + waiting_count)


class SiteServer(TcpWSGIServer):
    """A server whose request threads never wait for a client.

    At a connection limit it closes a slow connection, where waitress would stop accepting.
    """

    channel_class = Channel

    def __init__(self, application: Any, listener: socket.socket, **options: Any) -> None:
        dispatcher = TaskDispatcher()
        dispatcher.set_waiting_count(0)
        set_waiting_count_listener(dispatcher.set_waiting_count)
        super().__init__(
            application,
            _sock=listener,
            sockinfo=(listener.family, listener.type, listener.proto, listener.getsockname()),
            bind_socket=False,
            dispatcher=dispatcher,
            recv_bytes=2**20,  # the default of 8 kB makes a large upload take seconds
            # Above the watermark, a thread would block until the client reads. Output over 1 MB
            # is buffered in a temporary file.
            outbuf_high_watermark=sys.maxsize,
            max_request_body_size=sys.maxsize,  # RequestParser applies the limits
            connection_limit=MAX_CONNECTIONS + 20,
            cleanup_interval=1,
            **options,
        )

    def list_requests(self) -> list[RequestParser]:
        """Return the requests that are being received or answered."""
        return [
            request
            for channel in self.active_channels.values()
            for request in (channel.request, *channel.requests)
            if request and not request.rejection
        ]

    def handle_accept(self) -> None:
        close_excess_channels(list(self.active_channels.values()), MAX_CONNECTIONS - 1)
        super().handle_accept()

    def maintenance(self, now: float) -> None:
        super().maintenance(now)  # closes the connections that have been silent for two minutes
        for channel in list(self.active_channels.values()):
            if channel.drain_deadline and channel.drain_deadline < time.monotonic():
                channel.close_immediately()
        channels = self.active_channels.values()
        sending_channels = [channel for channel in channels if channel.total_outbufs_len]
        close_excess_channels(sending_channels, MAX_SENDING_CONNECTIONS)


def close_excess_channels(channels: list[Channel], max_count: int) -> None:
    """Close the least recently active of `channels`, from the address that has the most.

    A channel whose request is queued or running stays open.
    """
    if len(channels) > max_count:
        counts_by_address = Counter(channel.addr[0] for channel in channels)
        candidates = sorted(
            (channel for channel in channels if not channel.requests),
            key=lambda channel: (-counts_by_address[channel.addr[0]], channel.last_activity),
        )
        for channel in candidates[: len(channels) - max_count]:
            channel.close_immediately()
