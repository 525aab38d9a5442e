import json
import stat
import threading
from contextlib import closing
from datetime import UTC, datetime
from zipfile import ZipFile

import pytest
from django.contrib.sessions.models import Session
from django.db import transaction

from citesift_site.backups import export, restore
from citesift_site.backups.restore import open_backup
from citesift_site.backups.schema import BackupError, dump_manifest
from screening.reviews.synthetic_records import generate_records
from tests.citesift_site.backups.freeze import FROZEN, run_command
from tests.reviews import as_csv
from tests.site import TIMEOUT_SECONDS, ServerSite, Site, wait_until

BACKUP = FROZEN / "backup.zip"
LABELS = "tables/screening_label.jsonl"


def run_successfully(site, *arguments):
    result = run_command(site, *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def run_expecting_error(site, *arguments):
    result = run_command(site, *arguments)
    assert result.returncode == 1, result.stderr
    assert result.stderr.count("\n") == 1, result.stderr
    return result.stderr


def read_backup_contents(path):
    with ZipFile(path) as archive:
        return {
            name: list(map(json.loads, archive.open(name)))
            if name.startswith("tables/")
            else archive.read(name)
            for name in archive.namelist()
            if name != "manifest.json"
        }


def write_modified_backup(path, name, change):
    with ZipFile(BACKUP) as original, ZipFile(path, "w") as copy:
        for entry in original.namelist():
            content = original.read(entry)
            copy.writestr(entry, change(content) if entry == name else content)
    return path


def write_backup_with_manifest(path, **fields):
    return write_modified_backup(
        path, "manifest.json", lambda old: json.dumps(json.loads(old) | fields)
    )


def test_a_backup_taken_during_screening_is_one_moment_of_the_site(site, open_site, tmp_path):
    (tmp_path / "search.csv").write_bytes(as_csv(generate_records(2000)))
    client = site.start().create_administrator()
    review_url, decided_ids, done = (
        client.create_review(tmp_path / "search.csv"),
        [],
        threading.Event(),
    )

    def screen_citations():
        citation_id = client.get_next_citation(review_url)
        while not done.wait(0.02):
            decided_ids.append(citation_id)
            citation_id = client.post_decision(review_url, citation_id, "exclude")

    reviewer = threading.Thread(target=screen_citations)
    reviewer.start()
    wait_until(lambda: len(decided_ids) > 3)
    (tmp_path / "nightly").mkdir()
    result = run_command(site, "backup", tmp_path / "nightly")
    done.set()
    reviewer.join(TIMEOUT_SECONDS)
    assert not reviewer.is_alive()
    (backup,) = (tmp_path / "nightly").iterdir()
    assert "1 account, 1 review, 2,000 citations" in result.stdout
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "never replaced" in run_expecting_error(site, "backup", backup)
    assert any(
        message in run_expecting_error(site, "restore", backup)
        for message in ("running", "holds a site")
    )
    site.kill()
    assert "holds a site already" in run_expecting_error(site, "restore", BACKUP)
    assert site.fetch_rows("SELECT count(*) FROM screening_label") == [(len(decided_ids),)]

    (tmp_path / "other").mkdir()
    with open_site(tmp_path / "other") as other_site:
        run_successfully(other_site, "restore", backup)
        labels, votes, decisions = (
            [
                pk
                for (pk,) in other_site.fetch_rows(
                    f"SELECT citation_id FROM screening_{name} ORDER BY id"
                )
            ]
            for name in ("label", "vote", "decision")
        )
    assert labels == votes == decisions == decided_ids[: len(labels)]
    assert 3 <= len(labels) < len(decided_ids)
    for name in ("secret-key", *(f"uploads/{p.name}" for p in tmp_path.glob("data/uploads/*"))):
        restored = other_site.directory / "data" / name
        assert restored.read_bytes() == (tmp_path / "data" / name).read_bytes()
        assert stat.S_IMODE(restored.stat().st_mode) == 0o600


def test_a_site_moves_from_sqlite_into_postgresql_with_every_value(postgres, tmp_path):
    laptop = Site(tmp_path / "laptop")
    server = ServerSite(tmp_path / "server", postgres.create_database(), "")
    run_successfully(laptop, "restore", BACKUP)
    run_successfully(laptop, "backup", tmp_path / "laptop.zip")
    run_successfully(server, "migrate")  # as after a first `docker compose up`
    with server.connect_to_database():
        assert "something is connected" in run_expecting_error(
            server, "restore", tmp_path / "laptop.zip"
        )
    run_successfully(server, "restore", tmp_path / "laptop.zip")
    run_successfully(server, "backup", tmp_path / "server.zip")

    assert read_backup_contents(tmp_path / "server.zip") == read_backup_contents(
        tmp_path / "laptop.zip"
    )
    times = "SELECT created_at FROM screening_label ORDER BY id"
    written = [
        datetime.fromisoformat(text).replace(tzinfo=UTC) for (text,) in laptop.fetch_rows(times)
    ]
    assert [time for (time,) in server.fetch_rows(times)] == written
    assert any(time.microsecond % 1000 for time in written)
    assert server.fetch_rows("SELECT nextval('screening_label_id_seq')") == [(len(written) + 1,)]


def test_an_older_database_is_copied_before_its_upgrade_and_the_copy_restores(tmp_path):
    site, other_site = Site(tmp_path), Site(tmp_path / "other")
    run_successfully(site, "restore", BACKUP)
    run_successfully(site, "migrate", "experiments", "0001")
    copies = tmp_path / "data" / "backups"
    assert not copies.exists()
    site.start().kill()
    (copy,) = copies.iterdir()
    assert str(copy) in site.log.read_text()
    with open_backup(copy) as (_, manifest):
        assert "purpose" not in manifest.tables["experiments_upload"].columns
    run_successfully(other_site, "restore", copy)
    uploads = "SELECT name, purpose FROM experiments_upload ORDER BY id"
    assert other_site.fetch_rows(uploads) == site.fetch_rows(uploads) != []


def test_damage_found_half_way_leaves_the_site_empty(pristine_site, tmp_path):
    site = pristine_site
    flipped = write_modified_backup(tmp_path / "flipped.zip", "", None)
    flipped.write_bytes(flipped.read_bytes().replace(b"Hidden from Ada", b"Hidden from Adb", 1))
    short = write_modified_backup(
        tmp_path / "short.zip", LABELS, lambda rows: rows.partition(b"\n")[2]
    )
    assert "Bad CRC" in run_expecting_error(site, "restore", flipped)
    assert "Nothing was restored" in run_expecting_error(site, "restore", short)
    with (
        closing(site.connect_to_database()) as database,
        pytest.raises(Exception, match="django_migrations"),
    ):
        database.execute("SELECT * FROM django_migrations")
    assert not list(tmp_path.glob("data/uploads/*")) + list(tmp_path.glob("data/.restoring*"))


def test_a_file_that_is_no_backup_of_ours_is_refused_with_the_reason(tmp_path):
    (tmp_path / "cut.zip").write_bytes(BACKUP.read_bytes()[:-100])
    for path, reason in {
        tmp_path / "cut.zip": "is damaged",
        FROZEN / "expected.json.xz": "not a CiteSift backup",
        FROZEN / "archive.zip": "the archive of one review",
        write_backup_with_manifest(tmp_path / "a.zip", version=2): "newer release",
        write_backup_with_manifest(
            tmp_path / "b.zip", migrations=[["screening", "9999_x"]]
        ): "newer release",
    }.items():
        with pytest.raises(BackupError, match=reason), open_backup(path):
            pass


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"version": "1"}, "“version” of its manifest has the wrong type"),
        ({"migrations": [["screening"]]}, "“migrations” of its manifest has the wrong type"),
        ({"files": [1]}, "“files” of its manifest has the wrong type"),
        ({"tables": {"jobs_job": {"columns": []}}}, "a table in its manifest lacks “rows”"),
        ({"tables": {"jobs_job": {"columns": [1], "rows": 0}}}, "“columns” of a table"),
    ],
)
def test_a_manifest_that_breaks_the_schema_is_reported_as_damage(tmp_path, fields, reason):
    path = write_backup_with_manifest(tmp_path / "a.zip", **fields)
    with pytest.raises(BackupError, match=f"is damaged.*{reason}"), open_backup(path):
        pass


def test_the_manifest_is_written_with_the_keys_of_the_first_release():
    with open_backup(BACKUP) as (archive, manifest):
        stored_file = json.loads(archive.read("manifest.json"))
    assert json.loads(json.dumps(dump_manifest(manifest))) == stored_file


@pytest.mark.parametrize("error_type", [KeyError, TypeError, ValueError, RuntimeError])
def test_a_bug_during_a_restore_is_not_reported_as_damage(monkeypatch, error_type):
    def raise_error():
        raise error_type("a bug")

    monkeypatch.setattr(restore, "check_database_unused", raise_error)
    with pytest.raises(error_type, match="a bug"):
        restore.restore_backup(BACKUP)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"{}", "a row of django_session is not a list of 3 values"),
        (b'["key", "data"]', "a row of django_session is not a list of 3 values"),
        (b'["key", "data", "tomorrow"]', "django_session.expire_date is invalid"),
        (b'["key", "data", 1]', "django_session.expire_date is invalid"),
        (b'["key", "\\ud800", "2027-01-01 00:00Z"]', "not valid Unicode"),
        (b'["key", "da', "Unterminated string"),
    ],
)
def test_a_malformed_row_is_reported_as_damage(db, tmp_path, line, reason):
    path = write_modified_backup(tmp_path / "a.zip", "tables/django_session.jsonl", lambda _: line)
    with (
        pytest.raises(BackupError, match=f"is damaged.*{reason}"),
        open_backup(path) as (archive, manifest),
        transaction.atomic(),
    ):
        restore.load_table(archive, manifest, Session)


def test_a_backup_cannot_write_outside_the_uploads(tmp_path):
    site, name = Site(tmp_path), "uploads/../../escaped"
    with ZipFile(write_backup_with_manifest(tmp_path / "a.zip", files=[name]), "a") as archive:
        archive.writestr(name, "x")
    assert "Nothing was restored" in run_expecting_error(site, "restore", tmp_path / "a.zip")
    assert not (tmp_path / "escaped").exists()


def test_a_directory_with_no_site_gives_no_backup(tmp_path):
    assert "there is no site" in run_expecting_error(Site(tmp_path), "backup", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_a_backup_starts_again_if_a_stored_file_goes_meanwhile(owner, tmp_path, monkeypatch):
    stored_file, listings = owner.review.sources.get().file, []

    def list_and_delete(original=export.list_stored_files):
        listings.append(original())
        stored_file.storage.delete(stored_file.name)
        return listings[-1]

    monkeypatch.setattr(export, "list_stored_files", list_and_delete)
    manifest = export.write_backup(tmp_path / "site.zip")
    assert len(listings) == 4
    assert f"uploads/{stored_file.name}" not in manifest.file_names
    assert [path.name for path in tmp_path.iterdir()] == ["site.zip"]
