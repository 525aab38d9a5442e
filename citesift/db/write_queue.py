"""Makes SQLite's writers take turns.

A blocked writer polls for the lock, so a job that runs transactions back to back would starve it.
Each writer therefore holds a file lock while it waits, which stops the job's next transaction.
"""

import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper
from filelock import FileLock

WRITE_QUEUE_LOCK_FILE = "write-queue.lock"
BEGIN_STATEMENT = "BEGIN IMMEDIATE"
WRITE_PREFIXES = (BEGIN_STATEMENT, "INSERT", "UPDATE", "DELETE")
POLL_INTERVAL_SECONDS = 0.001
# The file lock only orders writers, so one that cannot get it goes on without it.
MAX_WAIT_SECONDS = 1


class WriteQueue:
    """An execute wrapper for one connection."""

    def __init__(self) -> None:
        self._lock = FileLock(settings.DATA_DIR / WRITE_QUEUE_LOCK_FILE, MAX_WAIT_SECONDS)

    def __call__(
        self, execute: Callable[..., Any], sql: str, parameters: Any, many: bool, context: Any
    ) -> Any:
        database = context["connection"].connection
        if database.in_transaction or not sql.startswith(WRITE_PREFIXES):
            return execute(sql, parameters, many, context)
        with ExitStack() as stack:
            with suppress(OSError):  # includes the lock's Timeout
                stack.enter_context(self._lock.acquire(poll_interval=POLL_INTERVAL_SECONDS))
            if sql == BEGIN_STATEMENT and try_begin(database):
                return None
            return execute(sql, parameters, many, context)


def try_begin(database: sqlite3.Connection) -> bool:
    """Poll for the write lock for up to MAX_WAIT_SECONDS. SQLite's own polling slows to 100 ms."""
    (timeout_milliseconds,) = database.execute("PRAGMA busy_timeout").fetchone()
    database.execute("PRAGMA busy_timeout = 0")
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    try:
        while not database.in_transaction and time.monotonic() < deadline:
            try:
                database.execute(BEGIN_STATEMENT)
            except sqlite3.OperationalError:  # the caller's own attempt raises a lasting error
                time.sleep(POLL_INTERVAL_SECONDS)
    finally:
        database.execute(f"PRAGMA busy_timeout = {timeout_milliseconds}")
    return database.in_transaction


def install_write_queue(connection: BaseDatabaseWrapper, **signal_arguments: object) -> None:
    """Receive `connection_created`, which is sent again after each reconnection."""
    wrappers = connection.execute_wrappers
    if connection.vendor == "sqlite" and not any(isinstance(each, WriteQueue) for each in wrappers):
        wrappers.insert(0, WriteQueue())
