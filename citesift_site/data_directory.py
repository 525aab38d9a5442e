"""The directory that holds the database, the uploads and the secret key."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from citesift.files import write_text_atomically

SITE_URL_FILE = "site-url"
SERVE_LOCK_FILE = "serve.lock"
BACKUP_LOCK_FILE = "backup.lock"
BACKUP_JOURNAL_FILE = "backup-in-progress"


def ensure_data_directory() -> Path:
    data_directory = Path(os.environ.get("CITESIFT_DATA_DIR") or user_data_path("CiteSift", False))
    data_directory = data_directory.expanduser().resolve()
    data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return data_directory


def list_site_paths(data_directory: Path) -> list[Path]:
    """Return the files and directories that a site owns, whether or not they exist yet."""
    database_files = [f"citesift.sqlite3{suffix}" for suffix in ("", "-wal", "-shm", "-journal")]
    lock_files = ["secret-key.lock", "write-queue.lock", SERVE_LOCK_FILE, BACKUP_LOCK_FILE]
    other_names = ["uploads", "cache", "secret-key", SITE_URL_FILE, BACKUP_JOURNAL_FILE]
    return [data_directory / name for name in (*database_files, *lock_files, *other_names)]


def save_site_url(data_directory: Path, url: str) -> None:
    """Record the URL that `citesift serve` announces, for commands that print links."""
    write_text_atomically(data_directory / SITE_URL_FILE, url)


def load_site_url(data_directory: Path) -> str:
    """Return the URL of the latest `citesift serve`, or "" if none has been recorded."""
    path = data_directory / SITE_URL_FILE
    return path.read_text("utf-8").strip() if path.exists() else ""


def load_secret_key(data_directory: Path) -> str:
    """Return the installation's secret key, generating it on first use."""
    path = data_directory / "secret-key"
    with FileLock(data_directory / "secret-key.lock"):
        if not (path.exists() and path.stat().st_size):
            write_text_atomically(path, secrets.token_urlsafe(50), is_private=True)
        return path.read_text().strip()
