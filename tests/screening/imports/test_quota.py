"""A review's storage quota, and the limits of uploads and of the API."""

from html import unescape

import pytest
from django.core.files.base import ContentFile
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from citesift.accounts.models import hash_secret
from screening.core.exceptions import ActionError
from screening.core.quota import measure_used_bytes
from screening.imports.actions import remove_source, retry_source, upload_files
from screening.models import Review
from screening.reviews.reasons import add_reasons
from screening.teams.actions import accept_invitation, create_invitation
from tests import bombs
from tests.reviews import build_url, get_pool_ids, make_user, record_vote, run_jobs


def build_csv(record_count):
    """Return a file with 50 kB of text a record."""
    rows = "".join(f"Study {number},{'é' * 25_000}\n" for number in range(record_count))
    return f"title,abstract\n{rows}".encode()


def import_file(member, content):
    (source,) = upload_files(member=member, files=[ContentFile(content, name="search")])
    run_jobs()
    return member.review.sources.get(pk=source.pk)


def test_the_file_and_the_text_of_an_import_count(owner):
    initial_bytes, content = measure_used_bytes(owner.review.sources.all()), build_csv(2)
    import_file(owner, content)
    added_bytes = measure_used_bytes(owner.review.sources.all()) - initial_bytes
    assert added_bytes == len(content) + 2 * (50_000 + len("Study 0"))


def test_an_upload_over_the_quota_stores_nothing(client, owner, settings):
    settings.REVIEW_QUOTA_MEGABYTES = 1
    for url in (build_url("sources", owner), "/reviews/new/"):
        fields = {"title": "Gout", "files": SimpleUploadedFile("a.csv", build_csv(30))}
        text = unescape(client.post(url, fields, follow=True).text)
        assert "The upload needs 1.4 MB, and the review uses 0.0 MB of its storage quota" in text
    assert Review.objects.get().sources.count() == 1


def test_an_administrator_raises_the_quota_and_the_import_is_retried(owner, settings):
    settings.REVIEW_QUOTA_MEGABYTES = 1
    source = import_file(owner, build_csv(15))
    assert "Storing the records needs 0.7 MB" in source.error
    assert not source.citations.exists()

    administrator = Client()
    administrator.force_login(make_user("root", is_staff=True, is_superuser=True))
    assert "MB of 1 MB" in administrator.get(reverse("admin:screening_review_changelist")).text
    url = reverse("admin:screening_review_change", args=[owner.review_id])
    assert administrator.post(url, {"quota_megabytes": 2}).status_code == 302
    assert owner.review.events.filter(text__contains="set the storage quota to 2 MB").exists()
    retry_source(member=owner, source=source)
    run_jobs()
    assert source.citations.filter_imported().count() == 15


def test_a_full_quota_does_not_stop_screening(owner, settings):
    settings.REVIEW_QUOTA_MEGABYTES = 0
    record_vote(owner, get_pool_ids(owner)[0], "include", note="Kept")
    assert owner.review.labels.get().note == "Kept"


def test_a_bomb_fails_its_import_and_dismissing_that_frees_its_storage(owner):
    initial_bytes = measure_used_bytes(owner.review.sources.all())
    source = import_file(owner, bombs.build_repeated_ods())
    assert "needs more than the limit of 512 MB of memory" in source.error
    remove_source(member=owner, source=source)
    assert measure_used_bytes(owner.review.sources.all()) == initial_bytes


def test_a_long_note_or_database_name_is_refused_with_its_size(owner):
    with pytest.raises(ActionError, match="10,001 characters in “note”, and the limit is 10,000"):
        record_vote(owner, get_pool_ids(owner)[0], "include", note="x" * 10_001)
    with pytest.raises(ActionError, match="201 characters in “database”, and the limit is 200"):
        upload_files(member=owner, files=[ContentFile(b"", name="a")], database="x" * 201)


def test_the_api_bounds_its_pages_and_lists(owner):
    owner.user.tokens.create(name="test", digest=hash_secret("secret"))
    api = Client(headers={"Authorization": "Bearer secret"})
    for operation in ("labels", "ranking"):
        url = f"/api/reviews/{owner.review_id}/{operation}"
        assert api.get(url, {"limit": 5000}).status_code == 200
        assert "less than or equal to 5000" in api.get(url, {"limit": 1_000_000}).text
    assert api.get(f"/api/reviews/{owner.review_id}/labels?offset={10**30}").status_code == 422
    body = {"data": ["key"], "learners": ["svm"] * 1001}
    assert "at most 1000" in api.post("/api/benchmarks/imbalance", body, "application/json").text


def test_a_review_takes_no_more_people_or_reasons_than_its_archive_could_hold(owner, monkeypatch):
    monkeypatch.setattr("screening.teams.actions.MAX_PEOPLE", 1)
    monkeypatch.setattr("screening.reviews.reasons.MAX_STORED_REASONS", 6)
    create_invitation(member=owner, role="reviewer")
    with pytest.raises(ActionError, match="limit of 1 people"):
        accept_invitation(invitation=owner.review.invitations.get(), user=make_user("ben"))
    with pytest.raises(ActionError, match="at most 6 exclusion reasons"):
        add_reasons(member=owner, names=["Wrong setting"])
