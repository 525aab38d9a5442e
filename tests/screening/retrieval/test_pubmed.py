from dataclasses import replace
from datetime import date, timedelta

import pytest

from citesift.bibliography.record import Record
from citesift.jobs.leases import claim_job
from citesift.jobs.models import Queue
from citesift.jobs.runner import run_job
from screening.retrieval.models import Checkpoint
from tests.fakes.pubmed import BACKEND_TIMEOUT, EMPTY_FETCH, create_fetch_error
from tests.reviews import get_outcome, get_pool_ids, record_vote
from tests.screening.retrieval.steps import GOUT, get_pmids


def get_fetched_pmids(pubmed):
    requests = (request for request in pubmed.requests if request.endpoint == "efetch.fcgi")
    return [int(pmid) for request in requests for pmid in request.parameters["id"].split(",")]


def test_a_preview_shows_the_count_the_translation_and_dropped_terms(owner):
    page = owner.post("search_pubmed", query="gout OR fleegle")
    assert "Import 450 records" in page
    assert '"gout"[All Fields]' in page
    assert "found nothing for fleegle" in page
    assert not owner.review.sources.exists()


def test_a_query_edited_after_its_preview_is_previewed_again(owner):
    page = owner.post("search_pubmed", query="gout OR fleegle", **{"import": "gout"})
    assert 'name="import" value="gout OR fleegle"' in page
    assert not owner.review.sources.exists()


def test_a_failed_preview_gives_the_reason_and_no_count(owner, pubmed):
    pubmed.inject_fault("error under 200", times=2)
    page = owner.post("search_pubmed", query="gout")
    assert "Search Backend failed" in page
    assert ">Retry<" in page
    assert "PubMed finds" not in page


def test_a_faulty_query_is_named_before_pubmed_is_asked(owner, pubmed):
    assert "has no partner" in owner.post("search_pubmed", query="(gout")
    assert pubmed.requests == []
    assert owner.review.sources.count() == 0


def test_25_000_hits_are_imported_exactly_once_each(owner, pubmed):
    hits = range(2_000, 39_002_000, 1_560)
    pubmed.add_hits("falls", hits)
    pubmed.inject_fault("429", after=60, endpoint="efetch")
    source = owner.start_import("search_pubmed", query="falls")
    run_job(claim_job(Queue.IMPORTS))
    source.refresh_from_db()
    assert get_pmids(owner.review.citations.filter_pool()) == list(hits)
    assert source.imported == 25_000
    assert source.rejected == 0
    assert source.details["count"] == 25_000
    assert source.query == "falls"
    assert source.database == "PubMed"
    assert source.details["searched_on"] == source.created_at.date().isoformat()
    assert len(str(source.details)) < 500
    assert not Checkpoint.objects.exists()


def test_a_record_keeps_its_parts_and_a_retraction_is_flagged(owner, pubmed):
    pubmed.articles[7] = record = Record(
        title="Colchicine",
        abstract="AIM: To see.\nRESULTS: We saw.",
        doi="10.5555/7",
        keywords="Gout; Humans",
        publication_types="Journal Article; Retracted Publication",
        reference_type="journal-article",
    )
    pubmed.add_hits("colchicine", [7])
    stored_record = owner.run_import("search_pubmed", query="colchicine").citations.get().record
    assert replace(stored_record, id="", pmid="", url="") == record
    assert "Retracted." in owner.get_page("screen", "abstract")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("429", "too many requests"),
        ("500", "HTTP 500"),
        ("hang", "did not answer in time"),
        ("truncated", "cut short"),
        ("error under 200", "Search Backend failed"),
        (create_fetch_error(BACKEND_TIMEOUT, 400), "its own server timed out"),
    ],
)
def test_a_fault_leaves_the_reason_retry_and_no_partial_set(owner, pubmed, settings, fault, reason):
    settings.SERVICES = replace(settings.SERVICES, timeout_seconds=1 if fault == "hang" else 60)
    pubmed.inject_fault(fault, times=2, after=1, endpoint="efetch")
    source = owner.run_import("search_pubmed", query="gout")
    page = owner.get_page("sources")
    assert reason in page
    assert ">Retry<" in page
    assert "Nothing was added" in page
    assert owner.review.pool_size == 0
    assert get_pool_ids(owner.member) == []

    pubmed.requests.clear()
    settings.SERVICES = replace(settings.SERVICES, timeout_seconds=60)
    owner.retry_import(source)
    assert get_pmids(owner.review.citations.filter_pool()) == list(GOUT)
    assert get_fetched_pmids(pubmed) == list(GOUT[200:])


def test_a_deleted_record_is_named_so_that_the_total_adds_up(owner, pubmed):
    pubmed.deleted = {1300}
    source = owner.run_import("search_pubmed", query="gout")
    assert source.found == 450
    assert source.imported == 449
    assert "PubMed lists PMID 1300, but did not send its record." in owner.get_page(
        "source", source.pk
    )


def test_many_records_omitted_without_an_error_fail_the_import(owner, pubmed):
    pubmed.deleted = set(GOUT[100:300])
    source = owner.run_import("search_pubmed", query="gout")
    assert "did not send 200 of them" in source.error
    assert owner.review.pool_size == 0
    pubmed.deleted = set()
    assert get_pmids(owner.retry_import(source).citations) == list(GOUT)


def test_a_pasted_list_is_imported_and_what_pubmed_lacks_is_named(owner):
    listed = "PMID: 1001\r\n1002, 77\r\nhttps://doi.org/10.5555/1002\r\n10.5555/1003\r\n10.1000/no"
    source = owner.run_import("import_identifiers", listed=listed)
    assert get_pmids(owner.review.citations.filter_pool()) == [1001, 1002, 1003]
    page = owner.get_page("source", source.pk)
    assert "PMID 77." in page
    assert "the DOI 10.1000/no." in page
    assert "Line 2" in owner.post("import_identifiers", listed="1001\nPMC55")


def test_an_update_adds_only_what_is_new_and_keeps_decisions(owner, pubmed):
    pubmed.created[1450] = date.today()
    first = owner.run_import("search_pubmed", query="gout")
    decided_id = get_pool_ids(owner.member)[-1]
    record_vote(owner.member, decided_id, "include")
    pubmed.add_hits("gout", [5, 6])
    pubmed.created |= {5: date.today(), 6: date.today() - timedelta(days=30)}
    update = owner.run_import("check_for_new", first.pk)
    assert get_pmids(update.citations) == [5, 6]
    assert owner.review.pool_size == 452
    assert get_outcome(owner.member, decided_id) == "include"
    assert "452 records, of which earlier runs had given 450" in owner.get_page("source", update.pk)

    repeated_search = owner.run_import("search_pubmed", query=" gout ")
    assert "Nothing is new" in owner.get_page("source", repeated_search.pk)
    assert owner.review.citations.count() == 452
    assert owner.get_page("sources").count("Check for new records") == 1


def test_a_search_is_not_started_twice_at_once(owner):
    owner.start_import("search_pubmed", query="gout")
    assert "has not finished" in owner.post("search_pubmed", query="gout", **{"import": "gout"})
    assert owner.review.sources.count() == 1


def test_a_list_is_not_reported_as_unknown_when_efetch_sends_nothing(owner, pubmed):
    pubmed.inject_fault(EMPTY_FETCH, times=4, endpoint="efetch")
    source = owner.run_import("import_identifiers", listed="1001 1002 77")
    assert "listed 2 records but did not send 2" in source.error
    source = owner.retry_import(source)
    assert get_pmids(source.citations) == [1001, 1002]
    assert [problem["reason"] for problem in source.problems] == [
        "PubMed has no record for PMID 77."
    ]


def test_a_long_import_fails_early_when_efetch_sends_nothing(owner, pubmed):
    pubmed.inject_fault(EMPTY_FETCH, times=99, endpoint="efetch")
    assert "did not send 200" in owner.run_import("search_pubmed", query="gout").error
    assert set(get_fetched_pmids(pubmed)) == set(GOUT[:200])


def test_too_many_wildcards_are_named_in_the_form(owner, pubmed):
    page = owner.post("search_pubmed", query=" OR ".join(["gout*"] * 257))
    assert "too many wildcards" in page
    assert ">Retry<" not in page
    assert pubmed.requests == []
