"""Removes the files that a killed backup or restore has left behind.

Each holds the site's backup lock while it runs, and records its files in the data directory. The
system releases the lock of a killed process, so whoever acquires it next can delete those files.
"""

import json
import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.db import connection
from filelock import FileLock, Timeout

from citesift.accounts.models import User
from citesift.files import write_text_atomically
from citesift_site.data_directory import BACKUP_JOURNAL_FILE, BACKUP_LOCK_FILE
from screening.models import Review

STAGING_PREFIX = ".restoring-"
RESTORE_JOURNAL_FILE = "journal.json"  # in the staging directory
log = logging.getLogger(__name__)


@contextmanager
def acquire_backup_lock() -> Iterator[None]:
    """Wait for any other backup or restore. Remove leftovers before and after the block."""
    with FileLock(settings.DATA_DIR / BACKUP_LOCK_FILE):
        remove_leftovers()
        try:
            yield
        finally:
            remove_leftovers()


def remove_leftovers_if_idle() -> None:
    with suppress(Timeout), FileLock(settings.DATA_DIR / BACKUP_LOCK_FILE, blocking=False):
        remove_leftovers()


def record_partial_backup(path: Path) -> None:
    with suppress(OSError):  # a site whose disk is full must still be backed up to another disk
        (settings.DATA_DIR / BACKUP_JOURNAL_FILE).write_bytes(os.fsencode(path.absolute()))


def record_restored_files(staging_directory: Path, destinations: Iterable[Path]) -> None:
    """Record those of `destinations` that the restore is about to create, before it commits."""
    new_paths = [str(path) for path in destinations if not path.exists()]
    journal = {"database": get_database_identity(), "paths": new_paths}
    write_text_atomically(staging_directory / RESTORE_JOURNAL_FILE, json.dumps(journal))


def remove_leftovers() -> None:
    try:
        for staging_directory in settings.DATA_DIR.glob(f"{STAGING_PREFIX}*"):
            remove_uncommitted_files(staging_directory / RESTORE_JOURNAL_FILE)
            shutil.rmtree(staging_directory)
        remove_partial_backup(settings.DATA_DIR / BACKUP_JOURNAL_FILE)
    except OSError as error:
        log.warning("A file of an interrupted backup or restore cannot be removed: %s", error)


def remove_partial_backup(journal_path: Path) -> None:
    if journal_path.exists():
        partial_path = Path(os.fsdecode(journal_path.read_bytes()))
        if partial_path.suffix == ".part":  # a truncated journal names another path
            partial_path.unlink(missing_ok=True)
        journal_path.unlink()


def remove_uncommitted_files(journal_path: Path) -> None:
    """Delete the files that a restore has created, unless its transaction may have committed."""
    if journal_path.exists():
        journal = json.loads(journal_path.read_text("utf-8"))
        if journal["database"] == get_database_identity() and not is_database_used():
            for path in journal["paths"]:
                Path(path).unlink(missing_ok=True)


def get_database_identity() -> list[str]:
    return [str(connection.settings_dict[key]) for key in ("HOST", "PORT", "NAME")]


def is_database_used() -> bool:
    """The schema may be older, without the column on which `Review.objects` filters."""
    tables = connection.introspection.table_names()
    return any(
        model._meta.db_table in tables and model._base_manager.exists() for model in (User, Review)
    )
