"""An archive obeys the limits, and the site writes none that it cannot open."""

import io
import json
import zipfile
from html import unescape

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.test.utils import CaptureQueriesContext

from citesift import limits
from citesift.accounts.models import User
from screening.archive import restore
from screening.archive.export import iterate_archive_files
from screening.core.exceptions import ActionError
from screening.imports.actions import remove_source
from screening.models import Citation, Review
from screening.reviews.synthetic_records import generate_records
from tests.reviews import get_pool_ids, make_review, record_vote
from tests.screening.archive.steps import (
    copy_review,
    download_archive,
    restore_archive,
    rewrite_archive,
)
from tests.screening.archive.test_damaged_archives import VERSION_1_VALUES, set_value

MANIFEST = "manifest.json"


@pytest.fixture
def owner(client, ada):
    client.force_login(ada)
    member = make_review(ada, generate_records(3))
    record_vote(member, get_pool_ids(member)[0], "include")
    return member


@pytest.fixture
def archive(client, owner):
    return download_archive(client, owner)


def build_people(count):
    settings = {"role": "", "include_terms": "", "exclude_terms": ""}
    return [{"id": -n, "username": f"u{n}", "name": f"P{n}", **settings} for n in range(count)]


def add_people(archive, count):
    people = json.loads(zipfile.ZipFile(io.BytesIO(archive)).read(MANIFEST))["people"]
    return set_value(archive, MANIFEST, "people", people + build_people(count))


def convert_to_version_1(archive):
    for name, value in VERSION_1_VALUES.items():
        archive = set_value(archive, MANIFEST, f"review.{name}", value)
    return set_value(archive, MANIFEST, "version", 1)


def assert_refused_at_once(client, content, message):
    """Assert that the form shows `message`, and that no row or file has been stored."""

    def get_state():
        return Review.objects.count(), User.objects.count(), set(default_storage.listdir("")[1])

    initial_state = get_state()
    assert message in unescape(restore_archive(client, content).text)
    assert get_state() == initial_state


def test_each_excess_is_refused_before_anything_is_stored(client, archive):
    nested = json.loads("[" * 30 + "1" + "]" * 30)
    for name, path, value, message in [
        (MANIFEST, "people", build_people(80_000), "80,000 people, and the limit is 1,000"),
        (MANIFEST, "counts.citations", 510_000, "510,000 citations, and the limit is 500,000"),
        (MANIFEST, "counts.labels", 6_000_000, "rows of labels, and the limit is 5,000,000"),
        (MANIFEST, "review.title", "x" * 301, "301 characters in “title”, and the limit is 300"),
        (MANIFEST, "review.inclusion_criteria", "x" * 20_001, "the limit is 20,000"),
        (MANIFEST, "review.reason_list", [{}] * 5001, "5,001 exclusion reasons"),
        (MANIFEST, "review.reason_list.0.name", "x" * 10_001, "Exclusion reason 1 has 10,001"),
        (MANIFEST, "people.0.name", "x" * 151, "Person 1 has 151 characters in “name”"),
        (
            "labels.jsonl",
            "note",
            "x" * 10**6,
            "Line 1 of labels.jsonl has 1,000,000 characters in “note”, and the limit is 10,000",
        ),
        ("citations.jsonl", "abstract", "x" * 2**20, "1,048,576 characters in “abstract”"),
        ("citations.jsonl", "notes", "x" * 70_000_000, "is longer than the limit of 64 MB"),
        ("sources.jsonl", "details.x", nested, "nested deeper than the limit of 20 levels"),
        ("sources.jsonl", "problems", [0] * 10**6, "values, and the limit is 1,000,000"),
    ]:
        assert_refused_at_once(client, set_value(archive, name, path, value), message)


def test_json_that_exhausts_memory_is_refused(client, archive):
    content = rewrite_archive(archive, MANIFEST, lambda _: b"[" + b"[[]]," * 13_000_000 + b"0]")
    assert_refused_at_once(client, content, "needs more than the limit of 768 MB of memory")


def test_an_excess_beyond_the_requests_scan_is_refused_before_any_row(client, owner, monkeypatch):
    monkeypatch.setattr(restore, "REQUEST_SCAN_BYTES", 1)
    Citation.objects.filter(pk=get_pool_ids(owner)[-1]).update(journal="MARKER")
    archive = rewrite_archive(
        download_archive(client, owner),
        "citations.jsonl",
        lambda content: content.replace(b"MARKER", b"x" * 10_001),
    )
    assert "Line 3 of citations.jsonl" in restore_archive(client, archive).text
    assert not Review.objects.exclude(restoring=None).get().sources.exists()


def test_the_citations_of_removed_imports_do_not_count(client, owner):
    remove_source(member=owner, source=owner.review.sources.get())
    archive = set_value(download_archive(client, owner), MANIFEST, "counts.citations", 500_003)
    assert "3 of its 500003 citations are there" in restore_archive(client, archive).text


def test_the_most_people_are_created_in_few_queries(client, archive):
    with CaptureQueriesContext(connection) as queries:
        page = restore_archive(client, add_people(archive, limits.MAX_PEOPLE - 1))
    placeholders = page.context["review"].placeholders.all()
    assert {user.name for user in placeholders} == {f"P{n}" for n in range(limits.MAX_PEOPLE - 1)}
    assert not any(user.has_usable_password() or user.is_active for user in placeholders)
    assert sum('INTO "accounts_user"' in query["sql"] for query in queries) < 20


def test_heavy_items_get_smaller_batches(db):
    batches = list(restore.iterate_weighted_batches([(item, 99) for item in range(50)], 200))
    assert [item for batch in batches for item in batch] == list(range(50))
    assert max(map(len, batches)) <= 2


def test_a_record_with_15000_authors_is_copied_whole(client, owner):
    authors = "; ".join(f"Surname{number}, Firstname M." for number in range(15_000))
    owner.review.citations.update(authors=authors)
    assert {item.authors for item in copy_review(client, owner).review.citations.all()} == {authors}


def test_a_stored_oversized_value_is_shortened_and_kept_whole_beside_the_rows(client, owner):
    citation_id, notes = get_pool_ids(owner)[0], "x" * 70_000_000
    Citation.objects.filter(pk=citation_id).update(notes=notes)
    archive = download_archive(client, owner)
    whole = json.loads(zipfile.ZipFile(io.BytesIO(archive)).read("oversized_values.jsonl"))
    assert whole == {"file": "citations.jsonl", "id": citation_id, "field": "notes", "value": notes}

    copy = restore_archive(client, archive).context["review"]
    copied_notes = copy.citations.order_by("pk").first().notes
    assert len(copied_notes) == 500_000
    assert copied_notes.endswith("x… [shortened from 70,000,000 characters]")
    assert copy.events.filter(text__contains="oversized_values.jsonl").exists()


def test_version_1_opens_with_the_long_record_fields_that_its_release_allowed(client, archive):
    archive, abstract = convert_to_version_1(archive), "x " * 1_000_000
    page = restore_archive(client, set_value(archive, "citations.jsonl", "abstract", abstract))
    assert page.context["review"].citations.order_by("pk").first().abstract == abstract
    long_note = set_value(archive, "labels.jsonl", "note", abstract)
    assert_refused_at_once(client, long_note, "2,000,000 characters in “note”")


def test_version_1_has_a_limit_on_all_oversized_values_together(client, archive):
    archive = rewrite_archive(
        convert_to_version_1(archive),
        "citations.jsonl",
        lambda content: content.replace(b'"notes": "', b'"notes": "' + b"x" * 34_000_000),
    )
    assert "Line 3 of citations.jsonl" in restore_archive(client, archive).text
    assert Citation.objects.count() == 3


@pytest.mark.parametrize("name", ["MAX_PEOPLE", "MAX_ARCHIVE_BYTES", "MAX_ARCHIVE_ROWS"])
def test_no_archive_is_written_that_could_not_be_opened(owner, monkeypatch, name):
    monkeypatch.setattr(limits, name, 0)
    with pytest.raises(ActionError, match=r"No archive was written.* limit"):
        [list(lines) for _, lines in iterate_archive_files(owner, unblind=True)]


def test_an_archive_over_the_quota_opens_only_for_an_administrator(client, owner, settings):
    owner.review.citations.update(notes="x" * 420_000)
    archive = download_archive(client, owner)
    settings.REVIEW_QUOTA_MEGABYTES = 1
    assert_refused_at_once(client, archive, "The archive needs 1.2 MB")
    User.objects.update(is_superuser=True)
    copy = restore_archive(client, archive).context["review"]
    assert copy.quota_megabytes == 2
    assert 1_260_000 < copy.sources.get().text_bytes < 1_275_000
