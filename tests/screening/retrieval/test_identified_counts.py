"""A search's hits are identified once, however often they are imported."""

from django.core.files.base import ContentFile

from citesift.clients.queries import TRIAL_FILTER
from screening.imports.actions import upload_files
from screening.reports.prisma import compute_prisma_flow
from tests.reviews import run_jobs


def get_counts(owner):
    run_jobs()
    flow = compute_prisma_flow(owner.review)
    return flow.databases | flow.registers, flow.duplicates, flow.abstracts.total


def test_restoring_a_search_that_was_run_again_counts_each_hit_once(owner, pubmed):
    pubmed.deleted = {1001, 1002}
    first = owner.run_import("search_pubmed", query="gout")
    owner.post("source_remove", first.pk)
    pubmed.deleted = {1003}
    owner.run_import("search_pubmed", query="gout")
    owner.post("source_restore", first.pk)
    assert get_counts(owner) == ({"PubMed": 450}, 0, 450)
    assert "447 of its records are also in" in owner.get_page("sources")


def test_restoring_a_registry_search_that_was_run_again_counts_each_hit_once(owner):
    first = owner.run_import("search_registry", term="adults")
    owner.post("source_remove", first.pk)
    owner.run_import("search_registry", term="adults")
    owner.post("source_restore", first.pk)
    assert get_counts(owner) == ({"ClinicalTrials.gov": 30}, 0, 30)


def test_two_different_queries_are_each_counted_in_full(owner, pubmed):
    pubmed.add_hits("podagra", [1001, 1002])
    for query in ("gout", "podagra"):
        owner.run_import("search_pubmed", query=query)
    assert get_counts(owner) == ({"PubMed": 452}, 2, 450)


def test_a_list_of_pmids_imported_twice_is_counted_once(owner):
    for _ in range(2):
        owner.run_import("import_identifiers", listed="1001 1002 1003")
    assert get_counts(owner) == ({"PubMed": 3}, 0, 3)


def test_a_search_that_is_also_uploaded_as_a_file_is_counted_once(owner, pubmed):
    pubmed.add_hits("podagra", [1001, 1002])
    records = owner.run_import("search_pubmed", query="podagra").citations.load_records()
    text = "".join(f"PMID- {record.pmid}\nTI  - {record.title}\n\n" for record in records)
    upload_files(member=owner.member, files=[ContentFile(text.encode(), "pubmed.nbib")])
    assert get_counts(owner) == ({"PubMed": 2}, 0, 2)


def test_a_restored_training_set_replaces_the_newer_one_and_is_never_counted(owner):
    fields = {"query": "gout", "ratio": 2, "pool_filter": TRIAL_FILTER, "seed": 0}
    first = owner.run_import("build_training_set", listed="1001 1002", **fields)
    owner.run_import("build_training_set", listed="1003", **fields)
    owner.post("source_restore", first.pk)
    assert get_counts(owner) == ({}, 0, 0)
    assert set(owner.review.citations.filter_training_only()) == set(first.citations.all())
    assert "Which database" not in owner.get_page("sources")
