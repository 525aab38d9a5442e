"""“Check for new records” compares a service's whole result with what the review holds."""

import pytest

from screening.models import SourceState
from tests.fakes.pubmed import EMPTY_FETCH
from tests.fakes.registry import build_study
from tests.screening.retrieval.steps import GOUT, get_pmids


def test_an_old_record_that_begins_to_match_is_added(owner, pubmed):
    first = owner.run_import("search_pubmed", query="gout")
    pubmed.add_hits("gout", [5])  # created in 1980
    assert get_pmids(owner.run_import("check_for_new", first.pk).citations) == [5]


def test_records_that_efetch_left_out_are_asked_for_until_they_arrive(owner, pubmed):
    pubmed.deleted = set(GOUT[:5])
    first = owner.run_import("search_pubmed", query="gout")
    page = owner.get_page("source", owner.run_import("check_for_new", first.pk).pk)
    assert "lacks 5 of the hits" in page
    assert "Nothing is new" not in page

    pubmed.deleted = set()
    assert get_pmids(owner.run_import("check_for_new", first.pk).citations) == list(GOUT[:5])
    assert "Nothing is new" in owner.get_page(
        "source", owner.run_import("check_for_new", first.pk).pk
    )
    assert get_pmids(owner.review.citations.filter_identified()) == list(GOUT)


def test_an_empty_reply_for_a_new_hit_is_not_reported_as_nothing_new(owner, pubmed):
    first = owner.run_import("search_pubmed", query="gout")
    pubmed.add_hits("gout", [5])
    pubmed.inject_fault(EMPTY_FETCH, times=4, endpoint="efetch")
    page = owner.get_page("source", owner.run_import("check_for_new", first.pk).pk)
    assert "lacks 1 of the hits" in page
    assert "Nothing is new" not in page


def test_an_update_of_the_first_release_does_not_claim_that_nothing_is_new(owner):
    first = owner.run_import("search_pubmed", query="gout")
    update = owner.run_import("check_for_new", first.pk)
    narrowed_query = "(gout) AND 2026/10/09:3000/12/31[crdt]"
    update.details = {"query": narrowed_query, "count": 0, "searched_on": "2027-01-07"}
    update.save()
    page = owner.get_page("source", update.pk)
    assert "only recently created records" in page
    assert "Nothing is new" not in page


@pytest.fixture(params=["pubmed", "registry"])
def search(request, owner, pubmed, registry):
    """Return a finished search, its service, and the size of its result with one hit more."""
    if request.param == "pubmed":
        first = owner.run_import("search_pubmed", query="gout")
        pubmed.add_hits("gout", [5])
        return first, pubmed, 451
    first = owner.run_import("search_registry", term="adults")
    registry.studies.append(build_study(99, "Tai chi", "For older adults."))
    return first, registry, 31


def test_a_retried_update_fetches_what_a_removed_run_had_given(owner, search):
    first, service, hit_count = search
    service.inject_fault("500", times=2, after=2)
    update = owner.run_import("check_for_new", first.pk)
    assert "HTTP 500" in update.error
    owner.post("source_remove", first.pk)
    assert owner.retry_import(update).imported == owner.review.pool_size == hit_count


def test_a_retried_search_does_not_repeat_what_a_restored_run_holds(owner, search):
    first, service, hit_count = search
    owner.post("source_remove", first.pk)
    service.inject_fault("500", times=2, after=3)
    second = owner.run_import(
        *(["search_pubmed"] if first.kind == "pubmed" else ["search_registry"]),
        **({"query": "gout"} if first.kind == "pubmed" else {"term": "adults"}),
    )
    assert "HTTP 500" in second.error
    assert second.citations.exists()
    owner.review.sources.filter(pk=first.pk).update(state=SourceState.DONE)
    assert owner.retry_import(second).imported == 1
    assert owner.review.citations.filter_identified().count() == hit_count


def test_an_update_reports_how_the_whole_result_divides(owner, search):
    first, _, hit_count = search
    page = owner.get_page("source", owner.run_import("check_for_new", first.pk).pk)
    assert f"found {hit_count} records, of which earlier runs had given {hit_count - 1}." in page
    assert "1 new record</strong> was added" in page
