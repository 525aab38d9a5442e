"""A backup or restore that is killed leaves no file behind for long."""

import signal
import subprocess
import sys

import pytest
from django.db import connection

from citesift_site.backups import leftovers
from citesift_site.backups.export import write_backup
from citesift_site.migrate import prepare_upgrade
from tests.citesift_site.backups.freeze import FROZEN, run_command
from tests.reviews import make_user
from tests.site import TIMEOUT_SECONDS

# Runs `citesift`, and sends itself a signal when one function of the backups package returns.
KILL_SCRIPT = """
import os, django, citesift_site.cli.main as cli
django.setup()
from citesift_site.backups import {module} as module
original = module.{function}
module.{function} = lambda *arguments: (original(*arguments), os.kill(os.getpid(), {signal}))
cli.main()
"""


def run_until_killed(site, function_path, signal_number, *arguments):
    module, function = function_path.split(".")
    script = KILL_SCRIPT.format(module=module, function=function, signal=int(signal_number))
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.call(command, env=site.environment, timeout=TIMEOUT_SECONDS)


@pytest.mark.only_on_sqlite
def test_a_killed_backup_is_removed_by_itself_or_by_the_next_one(site, tmp_path):
    (output_directory := tmp_path / "nightly").mkdir()
    arguments = ("backup", output_directory)
    assert run_until_killed(site, "export.write_files", signal.SIGTERM, *arguments) == 130
    assert list(output_directory.iterdir()) == []
    assert run_until_killed(site, "export.write_files", signal.SIGKILL, *arguments) == -9
    assert [path.suffix for path in output_directory.iterdir()] == [".part"]
    assert run_command(site, "backup", tmp_path / "elsewhere.zip").returncode == 0
    assert list(output_directory.iterdir()) == []


@pytest.mark.only_on_sqlite
def test_a_restore_killed_before_its_commit_is_removed_at_the_next_start(site):
    data_directory = site.database.parent
    arguments = ("restore", FROZEN / "backup.zip")
    assert run_until_killed(site, "restore.move_staged_files", signal.SIGKILL, *arguments) == -9
    assert list(data_directory.glob("uploads/*"))
    assert list(data_directory.glob(".restoring-*"))
    assert run_command(site, "migrate").returncode == 0  # as `citesift serve` does first
    assert not [path for path in data_directory.glob("uploads/**/*") if path.is_file()]
    assert not list(data_directory.glob(".restoring-*"))


@pytest.fixture
def staging_directory(db, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    (directory := tmp_path / ".restoring-abc").mkdir()
    return directory


@pytest.mark.parametrize("state", ["uncommitted", "committed", "other database"])
def test_only_the_new_files_of_an_uncommitted_restore_are_deleted(
    staging_directory, tmp_path, monkeypatch, state
):
    existing_path, new_path = tmp_path / "existing.ris", tmp_path / "new.ris"
    existing_path.touch()
    leftovers.record_restored_files(staging_directory, [existing_path, new_path])
    new_path.touch()
    if state == "committed":
        make_user("ada")
    elif state == "other database":
        monkeypatch.setattr(leftovers, "get_database_identity", lambda: ["", "", "other"])
    leftovers.remove_leftovers_if_idle()
    assert existing_path.exists()
    assert new_path.exists() == (state != "uncommitted")
    assert not staging_directory.exists()


def test_a_start_leaves_the_files_of_a_running_backup_or_restore(staging_directory, tmp_path):
    partial_path = tmp_path / ".citesift-0.part"
    with leftovers.acquire_backup_lock():
        staging_directory.mkdir()
        partial_path.touch()
        leftovers.record_partial_backup(partial_path)
        with prepare_upgrade():
            assert partial_path.exists()
            assert staging_directory.exists()


def test_a_backup_leaves_out_temporary_exports(db, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "uploads"
    (settings.MEDIA_ROOT / "exports").mkdir(parents=True)
    for name in ("search.ris", "exports/citations.csv"):
        (settings.MEDIA_ROOT / name).touch()
    file_names = write_backup(tmp_path / "site.zip").file_names
    assert [name for name in file_names if name != "secret-key"] == ["uploads/search.ris"]


def test_an_empty_database_with_an_earlier_schema_counts_as_unused(db):
    with connection.cursor() as cursor:  # release 0.1.0 has no `deleted_at`
        cursor.execute("ALTER TABLE screening_review RENAME COLUMN deleted_at TO unknown")
    assert not leftovers.is_database_used()
    make_user("ada")
    assert leftovers.is_database_used()
