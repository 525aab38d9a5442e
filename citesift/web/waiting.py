"""Bounds the request threads that wait for a job, and lets the server replace them meanwhile."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

MAX_WAITING_THREADS = 20  # each holds a database connection
MAX_WAITING_THREADS_PER_USER = 8

_lock = threading.Lock()  # guards the variables below
_counts_by_user = Counter[int]()
_listener: Callable[[int], None] | None = None


class WaitingLimitError(Exception):
    """The user or the whole process already has the maximum number of waiting threads."""


def set_waiting_count_listener(listener: Callable[[int], None]) -> None:
    """Call `listener` with the number of waiting threads whenever that changes."""
    global _listener
    _listener = listener


@contextmanager
def reserve_waiting_thread(user_id: int) -> Iterator[None]:
    """Count the current thread as waiting for `user_id`, or raise WaitingLimitError."""
    with _lock:
        if (
            _counts_by_user.total() >= MAX_WAITING_THREADS
            or _counts_by_user[user_id] >= MAX_WAITING_THREADS_PER_USER
        ):
            raise WaitingLimitError
        _change_count(user_id, 1)
    try:
        yield
    finally:
        with _lock:
            _change_count(user_id, -1)


def _change_count(user_id: int, change: int) -> None:
    _counts_by_user[user_id] += change
    if _listener:
        _listener(_counts_by_user.total())
