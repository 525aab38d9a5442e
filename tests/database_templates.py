"""Migrated, empty databases. Copying one takes milliseconds, and migrating takes seconds."""

import functools
import hashlib
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from tests.site import TIMEOUT_SECONDS, Site

ROOT = Path(__file__).resolve().parents[1]
CACHE_DIRECTORY = ROOT / ".pytest_cache" / "database-templates"


def run_migrations(directory, database_url=""):
    site = Site(directory)
    subprocess.run(
        [*site.command, "migrate", "--verbosity=0", "--skip-checks"],
        env=site.environment
        | {"DATABASE_URL": database_url, "DJANGO_SETTINGS_MODULE": "tests.site_settings"},
        cwd=ROOT,
        check=True,
        timeout=TIMEOUT_SECONDS,
    )
    return site


def hash_migrations():
    digest = hashlib.sha256(f"{version('django')} {version('django-axes')}".encode())
    for package in ("citesift", "citesift_site", "experiments", "screening"):
        for path in sorted((ROOT / package).rglob("migrations/*.py")):
            digest.update(path.relative_to(ROOT).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def copy_sqlite_database(source_path, target_connection):
    with closing(sqlite3.connect(source_path)) as source_connection:
        source_connection.backup(target_connection)


@functools.cache
def ensure_sqlite_template():
    """Return the template's path. All test runs share it until a migration changes."""
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    path = CACHE_DIRECTORY / f"{hash_migrations()}.sqlite3"
    with FileLock(CACHE_DIRECTORY / "lock"):
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=CACHE_DIRECTORY) as directory:
                site = run_migrations(directory)
                site.fetch_rows("PRAGMA journal_mode=DELETE")  # moves the WAL into the file
                site.database.rename(path)
    return path


def install_sqlite_template(site):
    site.database.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(site.connect_to_database()) as connection:
        copy_sqlite_database(ensure_sqlite_template(), connection)


@functools.cache
def ensure_postgres_template(postgres):
    """Return the name of a migrated database on the server `postgres`."""
    with tempfile.TemporaryDirectory() as directory:
        run_migrations(directory, postgres.create_database("migrated"))
    return "migrated"
