"""Tests that tests/screening/test_registries.py runs with `screening.bookmarks` installed."""

import pytest
from screening.bookmarks.actions import recompute_bookmark_counts
from screening.bookmarks.models import Bookmark, BookmarkCount

from screening.duplicates.actions import merge_citations, unmerge_citation
from screening.imports.storage import start_job
from screening.models import Citation, Review
from screening.reviews.deletion import delete_review
from tests.crawler import parse_html
from tests.reviews import build_url, get_pool_ids, get_prisma_counts, make_user, run_jobs
from tests.screening.archive.steps import (
    copy_review,
    download_archive,
    remove_archive_file,
    restore_archive,
)


@pytest.fixture
def merged_ids(owner):
    """Two merged citations with a bookmark each, one by a user who appears nowhere else."""
    citation_ids = get_pool_ids(owner)[:2]
    for citation_id, user in zip(citation_ids, (owner.user, make_user("ben")), strict=True):
        Bookmark.objects.create(citation_id=citation_id, user=user, note=f"By {user}")
    recompute_bookmark_counts(owner.review, citation_ids)
    merge_citations(member=owner, first_id=citation_ids[0], second_id=citation_ids[1])
    return citation_ids


def get_counts(client, member):
    return client.get(build_url("bookmarks", member)).json()


def list_bookmarks(member):
    bookmarks = Bookmark.objects.filter(citation__review=member.review).order_by("pk")
    return [(item.citation.original_id, str(item.user), item.note) for item in bookmarks]


def test_the_tab_links_to_the_features_url(client, owner):
    page = parse_html(client.get(build_url("overview", owner)))
    assert page.xpath("//a[text()='Bookmarks']/@href") == [f"/reviews/{owner.review_id}/bookmarks/"]
    assert get_counts(client, owner) == {}


def test_the_source_type_is_imported_counted_and_archived(client, owner):
    start_job(owner.review.sources.create(kind="sample", name="Sample", added_by=owner.user))
    run_jobs()
    assert "Sample import" in client.get(build_url("sources", owner)).text
    assert get_prisma_counts(owner)["Records identified"] == 31
    assert get_prisma_counts(copy_review(client, owner))["Records identified"] == 31


def test_the_derived_table_follows_a_merge_and_an_unmerge(client, owner, merged_ids):
    canonical = Citation.objects.filter_pool().get(pk__in=merged_ids)
    assert get_counts(client, owner) == {canonical.title: 2}
    unmerge_citation(member=owner, citation_id=merged_ids[1])
    assert list(get_counts(client, owner).values()) == [1, 1]


def test_an_archive_restores_the_table_and_derives_the_other(client, owner, merged_ids):
    copy = copy_review(client, owner)
    assert list_bookmarks(copy) == [("1", "ada", "By ada"), ("2", "ben", "By ben")]
    assert copy.review.placeholders.get().name == "ben"
    assert get_counts(client, copy) == get_counts(client, owner)


def test_an_archive_from_before_the_feature_opens(client, owner, merged_ids):
    archive = remove_archive_file(download_archive(client, owner), "bookmarks")
    copy = restore_archive(client, archive).context["member"]
    assert copy.review.restoring is None
    assert copy.review.pool_size == 29
    assert list_bookmarks(copy) == []


def test_deleting_a_review_deletes_its_rows_and_no_others(client, owner, merged_ids):
    delete_review(member=copy_review(client, owner), typed_title="Falls")
    run_jobs()
    assert Review.objects.get() == owner.review
    assert Bookmark.objects.count() == len(list_bookmarks(owner)) == 2
    assert BookmarkCount.objects.get().citation.review == owner.review
