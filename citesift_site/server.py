"""Runs the site under waitress and, without Redis, its workers."""

import ctypes
import gc
import platform
import socket
import sys
import webbrowser
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from django.conf import settings
from django.core.servers.basehttp import get_internal_wsgi_application
from django.db import connection
from django.urls import get_resolver
from filelock import FileLock, Timeout

from citesift.accounts.first_administrator import get_setup_path
from citesift.db.operations import checkpoint_wal
from citesift.jobs.heartbeats import refresh_worker_status
from citesift.jobs.leases import release_expired_leases, requeue_all_running_jobs
from citesift.jobs.models import Queue
from citesift_site.cleanup import CLEANUP_INTERVAL_SECONDS, run_cleanup
from citesift_site.cli import CommandError
from citesift_site.data_directory import SERVE_LOCK_FILE, save_site_url
from citesift_site.http.server import SiteServer
from citesift_site.migrate import upgrade_database
from citesift_site.processes import (
    install_sigterm_handler,
    run_periodically,
    start_daemon_thread,
    translate_database_errors,
)
from citesift_site.workers import WorkerPool

WILDCARD_HOSTS = ("0.0.0.0", "::")
SUPERVISION_INTERVAL_SECONDS = 1
WEB_CHECKPOINT_PAGES = 100_000  # 400 MB
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h


def lock_data_directory() -> AbstractContextManager:
    """Acquire the lock that allows one server for each data directory.

    A server on PostgreSQL and Redis owns no worker and no database file, so it can have replicas.
    """
    if settings.REDIS_URL and connection.vendor == "postgresql":
        return nullcontext()
    try:
        return FileLock(settings.DATA_DIR / SERVE_LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise CommandError(
            f"CiteSift is already running on {settings.DATA_DIR}. Use that one, stop it, or set "
            "CITESIFT_DATA_DIR to another folder."
        ) from None


def open_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise CommandError(
            f"cannot listen on {host}, port {port}: {error}. Choose another with --port."
        ) from None


def serve_site(
    listener: socket.socket, *, host: str, benchmark_worker_count: int, open_browser: bool
) -> None:
    """Migrate the database, and then answer requests on `listener` until SIGTERM or Ctrl+C."""
    configure_allocator()
    with translate_database_errors():
        upgrade_database()
    defer_checkpoints_to_workers()
    pool = None if settings.REDIS_URL else start_workers(benchmark_worker_count)
    server = SiteServer(get_internal_wsgi_application(), listener, **get_proxy_options())
    get_resolver().check()  # imports every view now, and not during the first request
    gc.freeze()  # so that garbage collections during requests skip the objects loaded so far
    if pool:
        pool.wait_until_ready()
    supervise = partial(supervise_workers, pool)
    start_daemon_thread(run_periodically, supervise, SUPERVISION_INTERVAL_SECONDS)
    start_daemon_thread(run_periodically, run_cleanup, CLEANUP_INTERVAL_SECONDS)
    site_url = settings.SITE_URL or register_local_url(host, listener.getsockname()[1])
    save_site_url(settings.DATA_DIR, site_url)
    setup_path = get_setup_path()
    print_startup_message(site_url, setup_path)
    if open_browser:
        start_daemon_thread(webbrowser.open, site_url + setup_path)
    install_sigterm_handler()
    try:
        server.run()
    finally:
        stop_site(pool)


def stop_site(pool: WorkerPool | None) -> None:
    """Stop the workers, and then make the SQLite file complete without its WAL."""
    if pool:
        pool.stop_workers()
    with translate_database_errors():
        if not checkpoint_wal():
            raise CommandError(
                "the site has stopped, but another program is using its database. Nothing is lost: "
                "keep citesift.sqlite3-wal, with the latest decisions, beside citesift.sqlite3."
            )


def defer_checkpoints_to_workers() -> None:
    """Keep a request's commit from copying a job's writes out of SQLite's WAL.

    The workers' commits, of which heartbeats are regular, still do so at 1,000 pages.
    """
    if connection.vendor == "sqlite":
        options = connection.settings_dict["OPTIONS"]
        options["init_command"] += f"; PRAGMA wal_autocheckpoint={WEB_CHECKPOINT_PAGES}"


def configure_allocator() -> None:
    """Use one malloc arena. By default, glibc lets each thread retain its peak allocation."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_ARENA_MAX, 1)
        mallopt(M_MMAP_THRESHOLD, 2**21)  # a larger block is returned to the system when freed
        mallopt(M_TRIM_THRESHOLD, 2**22)


def get_proxy_options() -> dict[str, Any]:
    """Return the waitress options that accept X-Forwarded headers from the TLS proxy only."""
    if not settings.BEHIND_TLS:
        return {}
    return {
        "trusted_proxy": settings.PROXY_ADDRESS,
        "trusted_proxy_count": 1,  # the last address, which the client cannot have written
        "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
    }


def register_local_url(host: str, port: int) -> str:
    """Return the URL of the listening socket, and add its host to ALLOWED_HOSTS."""
    host = socket.gethostname() if host in WILDCARD_HOSTS else host
    host = f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS.append(host)
    return f"http://{host}:{port}"


def start_workers(benchmark_worker_count: int) -> WorkerPool:
    requeue_all_running_jobs()  # this process holds the lock, so their workers have exited
    queues = [Queue.RANKING, Queue.IMPORTS] + [Queue.BENCHMARKS] * max(1, benchmark_worker_count)
    return WorkerPool([queue.value for queue in queues])


def supervise_workers(pool: WorkerPool | None) -> None:
    refresh_worker_status()
    if pool:
        pool.replace_dead_workers()
        release_expired_leases()


def print_startup_message(site_url: str, setup_path: str) -> None:
    print(f"CiteSift is running at {site_url}/ (Ctrl+C stops it)")
    print(f"Your data is in {settings.DATA_DIR}")
    if setup_path:
        setup_url = site_url + setup_path
        print(f"Create the first administrator with this one-time link:\n\n  {setup_url}\n")
    sys.stdout.flush()
