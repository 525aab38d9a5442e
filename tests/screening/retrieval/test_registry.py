from citesift.jobs.models import Queue
from tests.fakes.registry import build_study
from tests.fakes.server import FakeResponse
from tests.reviews import run_ready_jobs

ALL_NCT_IDS = [f"NCT{number:08}" for number in range(1, 31)]


def get_nct_ids(citations):
    return sorted(citations.values_list("nct_id", flat=True))


def test_a_search_is_previewed_and_imported_as_a_register(owner):
    assert "Import 3 records" in owner.post("search_registry", condition="gout", term="adults")
    source = owner.run_import("search_registry", term="adults")
    assert get_nct_ids(owner.review.citations.filter_pool()) == ALL_NCT_IDS
    assert source.database == "ClinicalTrials.gov"
    assert source.is_register is True
    assert source.query == "Other terms: adults"
    assert source.details["count"] == 30
    assert source.details["searched_on"] == source.created_at.date().isoformat()
    assert 'href="https://clinicaltrials.gov/study/NCT' in owner.get_page("screen", "abstract")


def test_the_ranked_download_is_offered_only_once_the_studies_are_ranked(owner):
    source = owner.start_import("search_registry", term="adults")
    run_ready_jobs(Queue.IMPORTS)
    assert "Download them ranked" not in owner.get_page("source", source.pk)
    owner.finish_import(source)
    assert "Download them ranked" in owner.get_page("source", source.pk)


def test_an_empty_or_refused_search_is_explained(owner):
    assert "Give a condition" in owner.post("search_registry", term=" ")
    assert "missing ')'" in owner.post("search_registry", term="(gout")


def test_retry_resumes_from_the_last_page(owner, registry):
    registry.inject_fault("500", times=2, after=2)
    source = owner.run_import("search_registry", term="adults")
    assert "HTTP 500" in source.error
    assert owner.review.pool_size == 0
    registry.requests.clear()
    assert get_nct_ids(owner.retry_import(source).citations) == ALL_NCT_IDS
    assert registry.requests[0].parameters["pageToken"] == "after-16"


def test_pages_that_end_early_fail_and_retry_starts_afresh(owner, registry):
    registry.inject_fault(FakeResponse('{"studies": []}', 200, "application/json"), after=2)
    source = owner.run_import("search_registry", term="adults")
    assert "counted 30 studies" in source.error
    assert owner.review.pool_size == 0
    assert get_nct_ids(owner.retry_import(source).citations) == ALL_NCT_IDS


def test_an_update_adds_only_new_studies(owner, registry):
    first = owner.run_import("search_registry", term="adults")
    registry.studies.insert(12, build_study(99, "Tai chi", "For older adults."))
    update = owner.run_import("check_for_new", first.pk)
    assert get_nct_ids(update.citations) == ["NCT00000099"]
    assert update.is_register is True
    assert owner.review.pool_size == 31
    assert owner.run_import("check_for_new", update.pk).imported == 0
