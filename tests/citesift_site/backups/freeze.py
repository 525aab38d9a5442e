"""Writes the files in frozen/, which every later release has to open.

    python -m tests.citesift_site.backups.freeze

Once they are released, never write them again: if test_frozen.py fails, users' sites would too.
"""

import csv
import io
import json
import lzma
import os
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import django

from tests.site import PASSWORD, TIMEOUT_SECONDS, Client, Site

FROZEN = Path(__file__).with_name("frozen")
REVIEW = "/reviews/1/"
TABLES = ["citations.csv", "report/prisma.csv", "report/audit.csv"]  # relative to a review's URL
DOWNLOADS = [
    *(REVIEW + name for name in TABLES),
    *(f"/benchmarks/{run}/files/cells.csv" for run in (1, 2)),
    "/benchmarks/data/1.csv",
    "/benchmarks/rank/1.csv",
]


def sign_in_client(site, username="ada"):
    client = Client(site)
    client.get("/account/sign-in/")
    page = client.post("/account/sign-in/", {"username": username, "password": PASSWORD})
    assert page.url == f"{site.url}/", page.text
    return client


def download_csv_rows(client, url):
    response = client.get(url)
    response.raise_for_status()
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


def run_command(site, *arguments):
    command = [*site.command, *map(str, arguments)]
    return subprocess.run(
        command, env=site.environment, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )


def write_frozen_files(site):
    from tests.sample_site import build_real_site

    site.environment["CITESIFT_SECRET_KEY"] = "not kept in the frozen files"
    token, _ = build_real_site(site)
    site.start()
    client = sign_in_client(site)
    archive = client.post(f"{REVIEW}report/archive/", {"unblind": "on"})
    archive.raise_for_status()
    downloads = {url: download_csv_rows(client, url) for url in DOWNLOADS}
    site.kill()
    copy_path = site.directory / "copy.sqlite3"
    with closing(site.connect_to_database()) as database:
        database.executescript(f"DELETE FROM django_session; VACUUM INTO '{copy_path}'")
    (FROZEN / "citesift.sqlite3.xz").write_bytes(lzma.compress(copy_path.read_bytes()))
    (FROZEN / "archive.zip").write_bytes(archive.content)
    expected = json.dumps({"token": token, "downloads": downloads}).encode()
    (FROZEN / "expected.json.xz").write_bytes(lzma.compress(expected))
    (FROZEN / "backup.zip").unlink(missing_ok=True)
    run_command(site, "backup", FROZEN / "backup.zip").check_returncode()


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    with tempfile.TemporaryDirectory() as directory:
        site = Site(directory)
        try:
            write_frozen_files(site)
        finally:
            site.kill()
