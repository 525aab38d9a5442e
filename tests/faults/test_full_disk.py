"""The data directory and the database are on a small disk of their own, which fills up."""

import os
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.faults.harness import open_harness
from tests.faults.screening import screen_in_background
from tests.site import TIMEOUT_SECONDS, wait_until

DISK_FULL_TEXT = "disk is full"


@pytest.fixture
def disk():
    with tempfile.TemporaryDirectory(prefix="citesift-disk-") as directory:
        command = ["mount", "-t", "tmpfs", "-o", "size=128m,mode=755", "tmpfs", directory]
        if os.geteuid() or subprocess.run(command, check=False, timeout=TIMEOUT_SECONDS).returncode:
            pytest.skip("mounting a small disk takes root on Linux")
        yield Path(directory)
        subprocess.run(["umount", "--lazy", directory], check=True, timeout=TIMEOUT_SECONDS)


@contextmanager
def fill_disk(disk, *, free_bytes=0):
    filler = disk / "filler"
    with filler.open("wb", buffering=0) as file:
        with suppress(OSError):
            while file.write(bytes(2**20)):
                pass
        file.truncate(file.tell() - free_bytes)
    try:
        yield
    finally:
        filler.unlink()


@pytest.mark.parametrize("on_servers", [False, True], ids=["embedded", "servers"])
def test_a_full_disk_is_named_loses_nothing_and_is_recovered_from(disk, tmp_path, on_servers):
    with open_harness(tmp_path, on_servers=on_servers, disk=disk) as harness:
        review_url, uploads = harness.create_team_review(), disk / "data" / "uploads"
        harness.wait_for_ranking(review_url)
        stored_paths = set(uploads.iterdir())
        with fill_disk(disk, free_bytes=2**20):
            large_files = {"files": ("large.csv", harness.search_path.read_bytes() * 20)}
            response = harness.ada.post(f"{review_url}imports/", files=large_files)
        assert response.status_code == 503
        assert DISK_FULL_TEXT in response.text
        assert set(uploads.iterdir()) == stored_paths

        importing_review_url = harness.start_blocked_import()
        with screen_in_background(harness, review_url) as team:
            if on_servers:  # PostgreSQL would shut down if it could not allocate a WAL segment
                harness.site.fetch_rows("SELECT pg_switch_wal()")
                team.wait_for_decisions()
            else:  # a preallocated WAL would accept many more decisions
                wait_until(
                    lambda: harness.site.fetch_rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0] == 0
                )
            with fill_disk(disk):
                harness.pubmed.unblock_request()
                team.permits.release(100)
                wait_until(lambda: team.failures)
        assert DISK_FULL_TEXT in team.failures[0].text

        def fetch_final_page():
            page = harness.fetch_text(f"{importing_review_url}imports/")
            return page if "450 imported" in page or DISK_FULL_TEXT in page else None

        if DISK_FULL_TEXT in wait_until(fetch_final_page, poll_interval=0.2):
            (job_id,) = harness.fetch_column(
                "SELECT id FROM jobs_job WHERE state = 'failed' AND key = ''"
            )
            assert "is queued again" in harness.ada.post(f"/jobs/{job_id}/retry/").text
        harness.check_imported_once(importing_review_url)
