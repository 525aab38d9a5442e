"""Start-up, periodic tasks and shutdown, shared by the long-running processes of a site."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import django
from django.core.exceptions import ImproperlyConfigured

from citesift.jobs.errors import DATABASE_ERRORS, suppress_database_errors
from citesift_site.cli import CommandError

# After each query, a request or job waits this long for the GIL while another one computes.
THREAD_SWITCH_SECONDS = 0.0005  # Python's default is 5 ms


def start_django() -> None:
    sys.setswitchinterval(THREAD_SWITCH_SECONDS)
    # Workers run in parallel, so BLAS and OpenMP threads would only compete for the cores.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise CommandError(str(error)) from None


@contextmanager
def translate_database_errors() -> Iterator[None]:
    try:
        yield
    except DATABASE_ERRORS as error:
        raise CommandError(f"the database failed: {' '.join(str(error).split())}") from None


def install_sigterm_handler() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def interrupt_on_sigterm() -> None:
    """Handle SIGTERM as Ctrl+C, so that a command cleans up and exits with an error status."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def start_daemon_thread(function: Callable[..., object], *arguments: object) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()


def run_periodically(callback: Callable[[], object], interval_seconds: float) -> NoReturn:
    while True:
        with suppress_database_errors():
            callback()
        # The wall clock advances during suspend, so the callback runs as soon as a laptop resumes.
        finished_at = time.time()
        while abs(time.time() - finished_at) < interval_seconds:
            time.sleep(min(interval_seconds, 1))
