"""The PRISMA diagram counts each search's hits once, under the name of a database."""

import gzip
from dataclasses import replace
from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.db import connection

from screening.core.exceptions import ActionError
from screening.duplicates.actions import unmerge_citation
from screening.imports.actions import (
    describe_source,
    remove_source,
    request_reimport,
    restore_source,
    retry_source,
    upload_files,
)
from screening.imports.storage import request_import_inspection
from screening.reports.prisma import compute_prisma_flow
from screening.reviews.synthetic_records import generate_records
from tests.api_calls import call_api, create_api_client
from tests.reviews import (
    add_records,
    as_csv,
    get_outcome,
    make_review,
    record_vote,
    run_jobs,
)
from tests.screening.archive.steps import copy_review
from tests.screening.stopping.test_stopping import get_page_text

RECORDS = generate_records(20)
CSV = as_csv(RECORDS)
TWO_TITLES = b"title,other\nFalls at home,Tai chi\nFalls in wards,Statins\n"


@pytest.fixture
def owner(ada, client):
    client.force_login(ada)
    return make_review(ada)


def build_ris(records):
    entries = (f"TY  - JOUR\nDB  - Scopus\nTI  - {r.title}\nAB  - {r.abstract}\n" for r in records)
    return "".join(f"{entry}ER  - \n" for entry in entries).encode()


def upload_contents(member, *contents, database=""):
    files = [ContentFile(content, f"file{index}.txt") for index, content in enumerate(contents)]
    sources = upload_files(member=member, files=files, database=database)
    run_jobs()
    sources[-1].refresh_from_db()
    return sources[-1]


def get_counts(member):
    """Return the records identified, the duplicates removed and the pool's size."""
    flow = compute_prisma_flow(member.review)
    assert flow.identified - flow.duplicates == flow.abstracts.total
    return flow.identified, flow.duplicates, flow.abstracts.total


def get_titles(member):
    return sorted(member.review.citations.filter_pool().values_list("title", flat=True))


@pytest.mark.parametrize(
    "second",
    [
        CSV,
        gzip.compress(CSV),
        as_csv(RECORDS[::-1]),
        as_csv(RECORDS, labels=True),
        as_csv([replace(record, abstract="") for record in RECORDS]),
    ],
    ids=["same bytes", "gzipped", "reordered", "with labels", "without abstracts"],
)
def test_a_repeated_file_is_counted_once_and_its_card_says_so(owner, second):
    upload_contents(owner, CSV, database="MEDLINE")
    source = upload_contents(owner, second, database="Embase")
    assert get_counts(owner) == (20, 0, 20)
    assert compute_prisma_flow(owner.review).databases == {"MEDLINE": 20}
    assert get_page_text(owner, "sources").count("20 of its records are also in") == 1
    assert call_api(owner, f"imports/{source.pk}")["repeated"] == 20
    assert "The searches identified 20 records." in get_page_text(owner, "report")


def test_a_file_given_three_times_in_one_upload_keeps_its_own_duplicates(owner):
    upload_contents(owner, *[as_csv(RECORDS + RECORDS[:3])] * 3)
    assert get_counts(owner) == (23, 3, 20)


def test_a_request_to_the_api_that_is_sent_twice_is_counted_once(owner):
    api = create_api_client(owner)
    for _ in range(2):
        api.post(f"/api/reviews/{owner.review_id}/imports", {"file": ContentFile(CSV, "a.csv")})
    run_jobs()
    assert get_counts(owner) == (20, 0, 20)
    assert [source["repeated"] for source in call_api(owner, "imports")] == [0, 20]


def test_records_too_sparse_for_the_duplicate_rules_are_not_doubled_either(owner):
    upload_contents(owner, *[b"title\nEditorial\nEditorial\nNews\n"] * 2)
    assert get_counts(owner) == (3, 0, 3)
    copy = owner.review.citations.filter(duplicate_of__isnull=False).earliest("pk")
    unmerge_citation(member=owner, citation_id=copy.pk)
    upload_contents(owner, CSV)
    assert get_counts(owner) == (24, 0, 24)


def test_overlapping_searches_are_each_counted_in_full(owner):
    add_records(owner, RECORDS[:12], database="Embase")
    add_records(owner, RECORDS[8:], database="embase")
    add_records(owner, RECORDS[:2], database="CINAHL")
    assert get_counts(owner) == (26, 6, 20)
    assert compute_prisma_flow(owner.review).databases == {"Embase": 24, "CINAHL": 2}
    assert "repeats another" not in get_page_text(owner, "sources")


def test_a_part_of_a_file_is_a_repeat_until_it_is_given_another_database(owner):
    subset = add_records(owner, RECORDS[:5])
    add_records(owner, RECORDS, database="Embase")
    assert compute_prisma_flow(owner.review).databases == {"Embase": 20}
    describe_source(member=owner, source=subset, database="CINAHL", is_register=False)
    assert compute_prisma_flow(owner.review).databases == {"Embase": 20, "CINAHL": 5}


def test_a_truncated_file_is_flagged_and_not_counted_again_beside_the_whole_one(owner):
    truncated = upload_contents(owner, CSV[: CSV.index(RECORDS[10].title.encode()) + 30])
    assert "seems to be cut off" in get_page_text(owner, "sources")
    assert call_api(owner, f"imports/{truncated.pk}")["is_truncated"]
    upload_contents(owner, CSV)
    assert call_api(owner, f"imports/{truncated.pk}")["repeated"] == 10
    remove_source(member=owner, source=truncated)
    assert get_counts(owner) == (20, 0, 20)
    assert "seems to be cut off" not in get_page_text(owner, "sources")


def test_restoring_a_file_that_was_uploaded_again_brings_back_only_its_decisions(owner):
    first = upload_contents(owner, CSV)
    citation = first.citations.earliest("pk")
    record_vote(owner, citation.pk, "include")
    remove_source(member=owner, source=first)
    upload_contents(owner, CSV)
    restore_source(member=owner, source=first)
    run_jobs()
    assert get_counts(owner) == (20, 0, 20)
    assert get_outcome(owner, citation.pk) == "include"
    remove_source(member=owner, source=first)
    assert get_counts(owner) == (20, 0, 20)


def test_reading_again_from_two_tabs_leaves_one_reading(owner):
    source = upload_contents(owner, TWO_TITLES)
    for column in ("title", "other"):
        request_reimport(member=owner, source=source, options={"title_column": column})
    run_jobs()
    assert get_titles(owner) == ["Statins", "Tai chi"]


def test_restoring_a_replaced_reading_swaps_it_back_unless_the_other_was_screened(owner):
    first = upload_contents(owner, TWO_TITLES)
    second = request_reimport(member=owner, source=first, options={"title_column": "other"})
    run_jobs()
    restore_source(member=owner, source=first)
    run_jobs()
    assert get_titles(owner) == ["Falls at home", "Falls in wards"]
    assert get_counts(owner) == (2, 0, 2)
    record_vote(owner, first.citations.earliest("pk").pk, "include")
    with pytest.raises(ActionError, match="people have screened or edited its records"):
        restore_source(member=owner, source=second)


def test_a_screened_file_can_be_uploaded_and_read_again_as_the_refusal_advises(owner):
    content = (
        as_csv([replace(r, authors="Müller J") for r in RECORDS])
        .decode("utf-8-sig")
        .encode("cp1252")
    )
    first = upload_contents(owner, content)
    record_vote(owner, first.citations.earliest("pk").pk, "include")
    with pytest.raises(ActionError, match="Upload the file again"):
        request_reimport(member=owner, source=first, options={"encoding": "cp1251"})
    request_reimport(
        member=owner, source=upload_contents(owner, content), options={"encoding": "cp1251"}
    )
    run_jobs()
    assert owner.review.citations.filter_identified().filter(authors="Mьller J").count() == 20
    assert get_counts(owner) == (20, 0, 20)
    assert compute_prisma_flow(owner.review).abstracts.included == 1


def test_a_database_is_inferred_or_asked_for_and_is_never_a_file_name(owner):
    upload_contents(owner, build_ris(RECORDS[:3]))
    upload_contents(owner, build_ris(RECORDS[3:7]), database="Scopus (second search)")
    assert "Which database" not in get_page_text(owner, "sources")
    upload_contents(owner, as_csv(RECORDS[7:]))
    assert "Which database" in get_page_text(owner, "sources")
    expected = {"Scopus": 3, "Scopus (second search)": 4, "Database not named": 13}
    assert compute_prisma_flow(owner.review).databases == expected
    for download in ("prisma_svg", "prisma_csv"):
        assert "file0" not in get_page_text(owner, download)


@pytest.fixture
def old_imports(owner):
    """A file stored twice and a truncated one, without the details that release 0.1.0 lacked."""
    upload_contents(owner, *[build_ris(RECORDS[:10])] * 2, build_ris(RECORDS[10:])[:-30])
    for source in owner.review.sources.all():
        old_keys = ("format", "encoding", "accented", "columns", "label_column", "labels")
        source.details, source.database = {key: source.details[key] for key in old_keys}, ""
        source.save()
    assert get_counts(owner) == (30, 10, 20)


def test_the_migration_corrects_the_counts_of_stored_imports(owner, old_imports):
    migration = import_module("screening.migrations.0008_source_same_search")
    migration.enqueue_inspections(apps, connection.schema_editor())
    run_jobs()
    assert compute_prisma_flow(owner.review).databases == {"Scopus": 20}
    assert get_counts(owner) == (20, 0, 20)
    assert get_page_text(owner, "sources").count("seems to be cut off") == 1


def test_imports_from_an_old_archive_are_inspected_without_their_files(client, owner, old_imports):
    copy = copy_review(client, owner)
    request_import_inspection(copy.review)
    run_jobs()
    assert get_counts(copy) == (20, 0, 20)
    assert get_page_text(copy, "sources").count("seems to be cut off") == 1


def test_a_repeat_stays_one_in_an_archive(client, owner):
    upload_contents(owner, CSV, CSV)
    copy = copy_review(client, owner)
    assert get_counts(copy) == (20, 0, 20)


def test_retrying_an_older_reading_leaves_the_newer_one_in_use(owner):
    source = upload_contents(owner, TWO_TITLES)
    failed = request_reimport(member=owner, source=source, options={"title_column": "missing"})
    run_jobs()
    newer = request_reimport(member=owner, source=source, options={"encoding": "utf-8"})
    run_jobs()
    owner.review.sources.filter(pk=failed.pk).update(options={})  # the cause of the failure is gone
    retry_source(member=owner, source=failed)
    run_jobs()
    assert owner.review.sources.get(state="done") == newer
