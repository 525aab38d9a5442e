"""Records from PubMed and ClinicalTrials.gov obey the field limits and the quota."""

from dataclasses import replace

from tests.fakes.registry import build_study
from tests.reviews import add_records, run_jobs
from tests.screening.retrieval.steps import GOUT

LONG_TEXT = "x" * 100_001


def test_an_oversized_pubmed_record_is_rejected_by_name(owner, pubmed):
    pubmed.articles[1002] = replace(pubmed.generate_record(1002), abstract=LONG_TEXT)
    source = owner.run_import("search_pubmed", query="gout")
    assert (source.imported, source.rejected) == (len(GOUT) - 1, 1)
    assert "(PMID 1002) has 100,001 characters in “abstract”" in source.problems[0]["reason"]


def test_an_oversized_registration_is_rejected_by_name(owner, registry):
    registry.studies.append(build_study(31, "Gout in adults", LONG_TEXT))
    source = owner.run_import("search_registry", term="adults")
    assert (source.imported, source.rejected) == (30, 1)
    assert "“Gout in adults” (NCT00000031) has 100,016 characters" in source.problems[0]["reason"]


def test_an_oversized_abstract_is_not_filled_in(owner, pubmed):
    record = replace(pubmed.generate_record(1002), abstract="", pmid="1002")
    pubmed.articles[1002] = replace(record, abstract=LONG_TEXT)
    source = add_records(owner.member, [record])
    owner.post("fill_abstracts")
    run_jobs()
    assert source.citations.get().abstract == ""
    assert owner.review.events.filter(text__contains="100,001 characters in “abstract”").exists()


def test_a_search_stops_at_the_quota_and_resumes_once_that_is_raised(owner, pubmed, settings):
    settings.REVIEW_QUOTA_MEGABYTES = 1
    for pmid in GOUT[-15:]:
        pubmed.articles[pmid] = replace(pubmed.generate_record(pmid), abstract="x" * 90_000)
    source = owner.run_import("search_pubmed", query="gout")
    assert "of its storage quota of 1 MB" in source.error
    assert not owner.review.citations.filter_pool().exists()
    settings.REVIEW_QUOTA_MEGABYTES = 2
    source = owner.retry_import(source)
    assert source.imported == len(GOUT)
    assert 1_350_000 < source.text_bytes < 2 * 2**20
