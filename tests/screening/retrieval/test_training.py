import csv
import json
from io import StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from citesift.accounts.models import User
from citesift.bibliography.record import Record
from citesift.clients.queries import TRIAL_FILTER
from citesift.jobs.leases import claim_job
from citesift.jobs.models import Job, Queue
from citesift.jobs.runner import run_job
from screening.decisions.progress import get_progress
from screening.ranking.queries import get_ranking_status
from screening.retrieval.tasks import training
from tests.reviews import add_records, get_pool_ids, record_vote, run_jobs
from tests.screening.retrieval.steps import TRIALS, get_pmids

DEFAULT_FIELDS = {"query": "gout", "ratio": 20, "pool_filter": TRIAL_FILTER, "seed": 0}


def build_set(owner, **fields):
    return owner.run_import("build_training_set", **DEFAULT_FIELDS | fields)


def get_labelled_pmids(source, label):
    return get_pmids(source.citations.filter(file_label=label).exclude(pmid=""))


def download_rows(owner, *url_arguments):
    content = b"".join(owner.client.get(owner.get_url(*url_arguments)).streaming_content)
    return list(csv.DictReader(StringIO(content.decode("utf-8-sig"))))


def test_a_set_has_twenty_negatives_a_positive_and_names_the_gaps_in_the_search(owner):
    source = build_set(owner, listed="1001\n10.5555/1002\n150000\n77")
    negatives = get_labelled_pmids(source, "exclude")
    assert get_labelled_pmids(source, "include") == [1001, 1002, 150_000]
    assert len(set(negatives) & set(TRIALS) - {150_000}) == len(negatives) == 60
    page = owner.get_page("source", source.pk)
    assert '"Clinical Trial"[pt] NOT (gout)' in page
    assert "The search misses 1 included study" in page
    assert "Study 150000 " in page
    assert "Study 1001 " not in page
    assert "no record for PMID 77." in page
    labels = [row["label"] for row in download_rows(owner, "download_training_set", source.pk)]
    assert labels == ["1"] * 3 + ["0"] * 60


@pytest.mark.parametrize("by_file", [False, True])
def test_the_set_ranks_the_registry_and_stays_out_of_the_queue_and_counts(owner, registry, by_file):
    build_set(owner, listed="1001 1002 1003")
    assert owner.review.pool_size == 0
    assert get_ranking_status(owner.member).is_current is True
    if by_file:
        file = SimpleUploadedFile("ctg-studies.json", json.dumps(registry.studies).encode())
        owner.post("sources", files=file)
        run_jobs()
        owner.review.refresh_from_db()
    else:
        owner.run_import("search_registry", term="adults")
    rows = download_rows(owner, "export", "csv")
    assert {row["nct_id"] for row in rows[:3]} == {"NCT00000010", "NCT00000020", "NCT00000030"}
    ranking = owner.review.rankings.get()
    assert ranking.includes == 3
    assert ranking.excludes == 60
    assert sorted(memoryview(ranking.queue).cast("q")) == get_pool_ids(owner.member)
    assert len(rows) == get_progress(owner.review)["abstract"].unread == 30


def test_ratio_filter_end_date_and_seed_shape_the_sample(owner, pubmed):
    pubmed.add_hits("cohort", range(100_001, 40_000_000, 100_000))
    fields = {"listed": "1001", "ratio": 7, "pool_filter": "cohort", "end_date": "1999-12-31"}
    first, same_seed, other_seed = (build_set(owner, **fields, seed=seed) for seed in (4, 4, 5))
    negatives = first.citations.filter(file_label="exclude")
    assert [citation.pmid[-1] for citation in negatives] == ["1"] * 7
    assert all(citation.year < 2000 for citation in negatives)
    assert (
        get_labelled_pmids(first, "exclude")
        == get_labelled_pmids(same_seed, "exclude")
        != get_labelled_pmids(other_seed, "exclude")
    )


def test_the_preview_shows_the_exact_query_and_its_candidates(owner):
    page = owner.post("preview_training_set", **DEFAULT_FIELDS, end_date="2030-01-31")
    assert '"Clinical Trial"[pt] NOT (gout) AND 1700/01/01:2030/01/31[dp]' in page
    assert f"{len(TRIALS)} candidates" in page
    assert "finds nothing" in owner.post(
        "preview_training_set", **DEFAULT_FIELDS | {"query": "fleegle"}
    )
    assert "no partner" in owner.post("preview_training_set", **DEFAULT_FIELDS | {"query": "(gout"})


@pytest.mark.parametrize(
    ("content", "unchecked"),
    [
        ("1001\r\n10.5555/1002\r\n".encode("utf-16"), 0),
        ("Études incluses:\n1001\n“1002”\n".encode("cp1252"), 0),
        (b"title,pmid,doi,label\nA,1001,,1\nB,,10.5555/1002,1\nA thesis,,,1\nD,1003,,0\n", 1),
    ],
)
def test_positives_come_from_a_file(owner, content, unchecked):
    source = build_set(owner, file=SimpleUploadedFile("included.txt", content), ratio=1)
    assert get_labelled_pmids(source, "include") == [1001, 1002]
    assert source.imported == 2 * (2 + unchecked)
    assert owner.get_page("source", source.pk).count("A thesis") == unchecked


def test_own_includes_are_the_full_text_ones_once_that_stage_is_done(owner):
    owner.run_import("import_identifiers", listed="1001 1002 1003")
    first, second, third = get_pool_ids(owner.member)
    for citation, verdict in ((first, "include"), (second, "exclude")):
        record_vote(owner.member, citation, "include")
        record_vote(owner.member, citation, verdict, stage="full-text", reason="Wrong outcome")
    assert get_labelled_pmids(build_set(owner, use_own="on", ratio=1), "include") == [1001, 1002]
    record_vote(owner.member, third, "exclude")
    assert "full text includes (1)" in owner.get_page("build_training_set")
    assert get_labelled_pmids(build_set(owner, use_own="on", ratio=1), "include") == [1001]


@pytest.mark.parametrize("record", [Record(title="Gout", pmid="1001"), Record(title="A thesis")])
def test_a_study_in_both_the_set_and_the_review_is_trained_on_once_with_its_verdict(owner, record):
    def get_training_counts():
        run_jobs()
        return owner.review.rankings.values_list("includes", "excludes").get(reviewer=None)

    add_records(owner.member, [record])
    (citation,) = get_pool_ids(owner.member)
    record_vote(owner.member, citation, "include")
    build_set(owner, use_own="on", ratio=3)
    assert get_training_counts() == (1, 3)
    record_vote(owner.member, citation, "exclude")
    assert get_training_counts() == (0, 4)
    record_vote(owner.member, citation, "")
    assert get_training_counts() == (1, 3)


def test_a_study_that_the_review_has_kept_is_never_a_negative(owner, pubmed):
    pubmed.add_hits("few", [11, 12, 13])
    add_records(owner.member, [Record(title="Found in Embase", pmid="12")])
    record_vote(owner.member, get_pool_ids(owner.member)[0], "maybe")
    source = build_set(owner, listed="1001", pool_filter="few")
    assert get_labelled_pmids(source, "exclude") == [11, 13]
    assert "fewer than the 20 negatives" in owner.get_page("source", source.pk)


def test_a_positive_without_a_pmid_is_not_drawn_as_a_negative(owner, pubmed):
    pubmed.add_hits("few", [11, 12])
    title = "Cherry juice against flares of gout in older men: a randomised trial"
    pubmed.articles[12] = Record(title=title, authors="Example, A", year=2001)
    file = SimpleUploadedFile("in.csv", f'title,authors,year\n{title},"Example, A",2001'.encode())
    assert get_labelled_pmids(build_set(owner, file=file, pool_filter="few"), "exclude") == [11]


def test_only_one_set_is_trained_on_and_a_failed_one_replaces_nothing(owner, pubmed):
    older_set = build_set(owner, listed="1001")
    assert "the new set replaces" in owner.get_page("build_training_set")
    pubmed.inject_fault("500", times=2, after=1, endpoint="efetch")
    newer_set = build_set(owner, listed="1002 1003")
    assert "HTTP 500" in newer_set.error
    assert get_training_source_ids(owner) == {older_set.pk}
    assert owner.retry_import(newer_set).imported == 42
    assert get_training_source_ids(owner) == {newer_set.pk}
    assert owner.review.events.filter(text__contains="takes its place").count() == 1
    owner.post("source_restore", older_set.pk)
    assert get_training_source_ids(owner) == {older_set.pk}


def test_sampling_resumes_from_its_checkpoint_to_the_same_sample(owner, pubmed):
    pubmed.add_hits(TRIAL_FILTER, range(2_000, 40_000_000, 1_000))
    expected_source = build_set(owner, listed="1001")
    request_count, pubmed.requests[:] = len(pubmed.requests), []
    pubmed.inject_fault("500", times=2, after=request_count - 3)
    failed_source = build_set(owner, listed="1001")
    assert "HTTP 500" in failed_source.error
    pubmed.requests.clear()
    assert get_labelled_pmids(owner.retry_import(failed_source), "exclude") == get_labelled_pmids(
        expected_source, "exclude"
    )
    assert len(pubmed.requests) < request_count / 2


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({}, "Give the included studies"),
        ({"listed": "1001\nPMC55"}, "Line 2"),
        ({"listed": "1001", "ratio": 0}, "greater than or equal to 1"),
        ({"listed": " ".join(map(str, TRIALS)), "ratio": 1000}, "lower the ratio"),
        ({"file": SimpleUploadedFile("a.csv", b"title,label\nA,0\n")}, "none is an include"),
        ({"file": SimpleUploadedFile("a.pdf", b"%PDF-1.4\n\xe2\xe3\xcf\xd3\n1 0 obj")}, "a PDF"),
    ],
)
def test_a_mistake_is_named_before_pubmed_is_asked(owner, pubmed, fields, expected_message):
    assert expected_message in owner.post("build_training_set", **DEFAULT_FIELDS | fields)
    assert pubmed.requests == []
    assert owner.review.sources.count() == 0


def test_a_wrong_pmid_does_not_make_another_trial_a_positive(owner):
    table = (
        "title,pmid,doi\n"
        "Smith 2019,1001,\n"
        "Jones 2020,1002,10.5555/1003\n"
        "Tai chi against falls in older adults,1004,\n"
    )
    source = build_set(owner, file=SimpleUploadedFile("included.csv", table.encode()), ratio=1)
    assert get_labelled_pmids(source, "include") == [1001, 1003]
    assert source.details["positives"] == 3
    page = owner.get_page("source", source.pk)
    assert "PMID 1002 belongs to another publication" in page
    assert "PMID 1004 belongs to another publication" in page


def get_training_source_ids(owner):
    return set(owner.review.citations.filter_training_only().values_list("source", flat=True))


@pytest.fixture
def failed_set(owner, pubmed):
    pubmed.inject_fault("500", times=2, after=1, endpoint="efetch")
    source = build_set(owner, listed="1001")
    assert "HTTP 500" in source.error
    return source


def test_a_failed_set_loses_its_retry_once_a_newer_one_is_built(owner, failed_set):
    newer_set = build_set(owner, listed="1002 1003")
    page = owner.get_page("sources")
    assert "a newer one has been built" in page
    assert ">Retry<" not in page
    assert "a newer one has been built" in owner.retry_import(failed_set).error  # from a stale page
    assert get_training_source_ids(owner) == {newer_set.pk}


def test_the_jobs_page_cannot_replace_a_newer_set_either(owner, failed_set):
    User.objects.update(is_superuser=True)
    newer_set = build_set(owner, listed="1002 1003")
    retry_url = f"/jobs/{failed_set.job_id}/retry/"
    assert retry_url not in owner.client.get("/jobs/").text
    Job.objects.filter(pk=failed_set.job_id).update(may_retry=True)  # as release 0.1.0 left it
    assert "is queued again" in owner.client.post(retry_url, follow=True).text
    assert "a newer one has been built" in owner.finish_import(failed_set).error
    assert get_training_source_ids(owner) == {newer_set.pk}


def test_a_newer_set_that_finishes_during_a_retry_stays_in_use(owner, failed_set, monkeypatch):
    newer_set = owner.start_import("build_training_set", **DEFAULT_FIELDS, listed="1002 1003")
    newer_job = claim_job(Queue.IMPORTS)

    def finish_newer_set_first(*arguments):
        monkeypatch.setattr(training, "delete_duplicate_negatives", original_function)
        run_job(newer_job)
        return original_function(*arguments)

    original_function = training.delete_duplicate_negatives
    monkeypatch.setattr(training, "delete_duplicate_negatives", finish_newer_set_first)
    assert "a newer one has been built" in owner.retry_import(failed_set).error
    assert get_training_source_ids(owner) == {newer_set.pk}
