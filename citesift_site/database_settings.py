"""Builds Django's database settings from DATABASE_URL."""

from pathlib import Path
from typing import Any
from urllib.parse import unquote

import environ
from django.core.exceptions import ImproperlyConfigured

SQLITE_FILE = "citesift.sqlite3"
SQLITE_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",  # a commit survives a power cut
    # On macOS, fsync() alone leaves the data in the drive's cache. Other systems ignore these.
    "fullfsync=ON",
    "checkpoint_fullfsync=ON",
)


def build_database_settings(url: str, data_directory: Path, lease_seconds: float) -> dict[str, Any]:
    scheme = url.partition(":")[0].lower()
    if not url or scheme == "sqlite":
        database_settings = build_sqlite_settings(url, data_directory / SQLITE_FILE)
    elif scheme in environ.Env.POSTGRES_FAMILY:
        database_settings = build_postgresql_settings(url, lease_seconds)
    else:
        raise ImproperlyConfigured(
            "DATABASE_URL must start with postgres://. Unset it to use SQLite."
        )
    return database_settings | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}


def build_sqlite_settings(url: str, database_path: Path) -> dict[str, Any]:
    """Refuse a `url` that names a file other than `database_path`.

    The database belongs with the uploads and the lock in its directory. Release 0.1.0 ignored the
    path, so a site that set one would find no data there.
    """
    url_path = unquote(url.partition(":")[2].removeprefix("//").removeprefix("/"))
    if url_path and Path(url_path).resolve() != database_path.resolve():
        raise ImproperlyConfigured(
            f"DATABASE_URL names the SQLite file {url_path}, but the database is always "
            f"{database_path}, also for a site of release 0.1.0. Unset DATABASE_URL. To keep the "
            "site elsewhere, move the whole data directory and set CITESIFT_DATA_DIR."
        )
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": database_path,
        "OPTIONS": {
            "init_command": "; ".join(f"PRAGMA {pragma}" for pragma in SQLITE_PRAGMAS),
            "transaction_mode": "IMMEDIATE",  # writers wait for the lock, and do not fail
            "timeout": 20,
        },
    }


def build_postgresql_settings(url: str, lease_seconds: float) -> dict[str, Any]:
    url_settings = environ.Env.db_url_config(url, engine="citesift.db.postgresql")
    session_parameters = {
        # A process that freezes in a transaction loses its locks when its lease expires.
        "idle_in_transaction_session_timeout": f"{lease_seconds * 1000:.0f}ms",
        "lock_timeout": "20s",
        "jit": "off",  # JIT compilation outlasts our queries
    }
    url_options = url_settings.get("OPTIONS", {}).get("options", "")
    return url_settings | {
        "OPTIONS": {
            "connect_timeout": 5,
            "keepalives_idle": 20,
            "tcp_user_timeout": 60_000,  # milliseconds until an unreachable server is dropped
            **url_settings.get("OPTIONS", {}),
        },
        "SESSION_PARAMETERS": {
            name: value
            for name, value in session_parameters.items()
            if f"{name}=" not in url_options  # a value in the URL takes precedence
        },
    }
