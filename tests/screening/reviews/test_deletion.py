"""A deleted review vanishes at once. A job purges its rows, and its files are deleted."""

from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from citesift.accounts.actions import issue_token
from citesift.jobs.models import Job, JobState
from citesift_site.cleanup import run_cleanup
from screening.archive import restore
from screening.core import purging
from screening.core.exceptions import StaleStateError
from screening.core.stored_files import store_file_for_transaction
from screening.imports.actions import upload_files
from screening.models import Citation, FileDeletion, Review
from screening.registries.tables import list_tables
from screening.reviews.deletion import delete_review
from screening.reviews.synthetic_records import generate_records
from screening.teams.actions import create_invitation
from tests.reviews import (
    add_fuller_copy,
    add_member,
    build_url,
    get_pool_ids,
    make_review,
    make_user,
    record_vote,
    run_jobs,
)
from tests.screening.archive.steps import download_archive


@pytest.fixture(autouse=True)
def uploads_directory(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    return tmp_path


def count_rows(review):
    return {table.model: table.select_rows(review).count() for table in list_tables()}


def test_the_review_is_gone_for_everyone_before_the_purge(client, owner):
    ben, citation_id = add_member(owner, "ben"), get_pool_ids(owner)[0]
    secret = create_invitation(member=owner, role="viewer")
    token = issue_token(user=owner.user, name="test")
    record_vote(owner, citation_id, "include")
    delete_review(member=owner, typed_title="Falls")
    assert Citation.objects.count() == 30
    assert client.get(build_url("overview", owner)).status_code == 404
    assert client.get("/api/reviews", headers={"Authorization": f"Bearer {token}"}).json() == []
    assert client.get(f"/join/{secret}/").status_code == 404
    with pytest.raises(StaleStateError, match="deleted"):
        record_vote(ben, citation_id, "include")
    assert [job.task for job in Job.objects.filter(state=JobState.QUEUED)] == ["reviews.purge"]
    client.force_login(make_user("root", is_superuser=True, is_staff=True))
    assert client.get("/admin/screening/review/").context["cl"].result_count == 0


def test_an_interrupted_purge_resumes_and_spares_other_reviews(transactional_db, monkeypatch):
    """Without a surrounding transaction, the foreign keys are checked after each batch."""
    owner, other = (make_review(make_user(name), generate_records(12)) for name in ("ada", "ben"))
    for member in (owner, other):
        record_vote(member, get_pool_ids(member)[0], "include")
        add_fuller_copy(member, get_pool_ids(member)[0])
    expected_counts, delete_rows = count_rows(other.review), purging.delete_rows

    def fail_halfway(rows):
        if Citation.objects.filter(review=owner.review_id).count() < 8:
            raise OSError
        delete_rows(rows)

    monkeypatch.setattr(purging, "BATCH_SIZE", 1)
    monkeypatch.setattr(purging, "delete_rows", fail_halfway)
    delete_review(member=owner, typed_title="Falls")
    run_jobs()
    assert count_rows(owner.review)[Citation] == 7
    monkeypatch.setattr(purging, "delete_rows", delete_rows)
    run_cleanup()
    run_jobs()
    assert list(Review._base_manager.all()) == [other.review]
    assert set(count_rows(owner.review).values()) == {0}
    assert count_rows(other.review) == expected_counts
    stored_names = default_storage.listdir("")[1]
    assert set(stored_names) == set(other.review.sources.values_list("file", flat=True))


def test_a_file_that_cannot_be_deleted_yet_is_deleted_later(
    owner, uploads_directory, monkeypatch, django_capture_on_commit_callbacks
):
    def raise_sharing_violation(path):
        raise PermissionError(13, "The file is being used by another process")

    with monkeypatch.context() as patch, django_capture_on_commit_callbacks(execute=True):
        patch.setattr("os.remove", raise_sharing_violation)
        delete_review(member=owner, typed_title="Falls")
    assert len(list(uploads_directory.iterdir())) == 1
    run_cleanup()
    assert list(uploads_directory.iterdir()) == []
    assert not FileDeletion.objects.exists()


def test_the_cleanup_deletes_only_uploads_that_were_never_committed(owner, uploads_directory):
    (uploads_directory / "unknown").touch()
    with pytest.raises(SystemExit), store_file_for_transaction("uncommitted", ContentFile(b"a")):
        raise SystemExit  # skips the error handler, as a killed process does
    run_cleanup()
    assert default_storage.exists("uncommitted")
    FileDeletion.objects.update(due_at=timezone.now() - timedelta(seconds=1))
    run_cleanup()
    assert set(default_storage.listdir("")[1]) == {"unknown", owner.review.sources.get().file.name}


def test_an_upload_into_a_review_that_is_deleted_meanwhile_is_rejected(owner):
    delete_review(member=owner, typed_title="Falls")
    with pytest.raises(StaleStateError, match="deleted"):
        upload_files(member=owner, files=[ContentFile(b"title\nFalls\n", name="late.csv")])
    run_cleanup()
    assert default_storage.listdir("")[1] == []


@pytest.mark.parametrize("is_started", [False, True])
def test_a_review_that_is_deleted_while_its_archive_opens_leaves_no_file(
    client, owner, monkeypatch, is_started
):
    archive = ContentFile(download_archive(client, owner), name="archive.zip")
    member = restore.start_restore(user=owner.user, file=archive).memberships.get()

    def delete_copy(*arguments):
        if Review.objects.filter(pk=member.review_id).exists():
            delete_review(member=member, typed_title="Falls")

    if is_started:
        monkeypatch.setattr(restore, "rebuild_derived_tables", delete_copy)
    else:
        delete_copy()
    run_jobs()
    run_cleanup()
    assert list(Review._base_manager.all()) == [owner.review]
    assert default_storage.listdir("")[1] == [owner.review.sources.get().file.name]
