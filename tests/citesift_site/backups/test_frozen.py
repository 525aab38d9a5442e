"""A database, a backup and an archive from the first release open in this one, without loss."""

import json
import lzma
from html import unescape
from zipfile import ZipFile

from django.core.files.base import ContentFile

from screening.archive.restore import start_restore
from tests.citesift_site.backups.freeze import (
    FROZEN,
    REVIEW,
    download_csv_rows,
    run_command,
    sign_in_client,
)
from tests.reviews import parse_csv_rows, run_jobs
from tests.sample_site import NOTE
from tests.site import Client, Site

EXPECTED = json.loads(lzma.decompress((FROZEN / "expected.json.xz").read_bytes()))
RANKED_CSV_URL = f"{REVIEW}citations.csv"
# Columns that a later release recomputes, because its ranker and its wording may differ.
DERIVED_COLUMNS = {RANKED_CSV_URL: {"rank", "score"}, f"{REVIEW}report/prisma.csv": {"detail"}}


def assert_same_rows(actual, expected, ignored_columns):
    """A later release may add columns, and order the rows in another way."""
    columns = [name for name in expected[0] if name not in ignored_columns]
    actual, expected = (
        sorted([row[column] for column in columns] for row in table) for table in (actual, expected)
    )
    assert actual == expected


def assert_site_intact(site):
    client = sign_in_client(site)
    for url, expected in EXPECTED["downloads"].items():
        assert_same_rows(download_csv_rows(client, url), expected, DERIVED_COLUMNS.get(url, ()))
    for page, expected_text in {
        "citations/1/": NOTE.splitlines()[0],
        "conflicts/": "Wrong outcome",
        "duplicates/merged/": "embase.csv",
        "screen/abstract/": "await",
        "team/": "Ben",
        "report/": "stop",
    }.items():
        assert expected_text in unescape(client.get(REVIEW + page).text), page
    assert "Hidden from Ada" not in client.get(RANKED_CSV_URL).text
    assert "Hidden from Ada" in sign_in_client(site, "ben").get(RANKED_CSV_URL).text
    bearer = {"Authorization": f"Bearer {EXPECTED['token']}"}
    reviews = Client(site).get("/api/reviews", headers=bearer).json()
    assert [review["title"] for review in reviews] == ["Falls", "Statins"]

    # New rows get new ids, and screening goes on.
    assert client.post("/reviews/new/", {"title": "Gout"}).url.endswith("/reviews/3/imports/")
    citation_id = client.get_next_citation(REVIEW)
    client.post_decision(REVIEW, citation_id, "include")
    decisions = {
        int(row["citesift_id"]): row["decision"]
        for row in download_csv_rows(client, RANKED_CSV_URL)
    }
    assert decisions[citation_id] == "include"


def test_a_database_of_the_first_release_is_upgraded_by_starting_the_site(tmp_path):
    site = Site(tmp_path)
    with ZipFile(FROZEN / "backup.zip") as backup:
        uploads = [name for name in backup.namelist() if name.startswith("uploads/")]
        backup.extractall(site.database.parent, uploads)
    site.database.write_bytes(lzma.decompress((FROZEN / "citesift.sqlite3.xz").read_bytes()))
    try:
        assert_site_intact(site.start())
    finally:
        site.kill()


def test_a_backup_of_the_first_release_is_restored(site):
    restored = run_command(site, "restore", FROZEN / "backup.zip")
    assert "3 accounts, 2 reviews" in restored.stdout, restored.stderr
    assert_site_intact(site.start())


def test_an_archive_of_the_first_release_opens(ada, client):
    review = start_restore(user=ada, file=ContentFile((FROZEN / "archive.zip").read_bytes()))
    run_jobs()
    client.force_login(ada)
    for name in ("citations.csv", "report/prisma.csv"):
        actual = parse_csv_rows(client.get(review.get_absolute_url() + name))
        ignored_columns = {*DERIVED_COLUMNS[REVIEW + name], "citesift_id", "id"}
        assert_same_rows(actual, EXPECTED["downloads"][REVIEW + name], ignored_columns)
