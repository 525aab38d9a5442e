import json
from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from citesift.jobs.leases import claim_job, requeue_all_running_jobs
from citesift.jobs.models import Job, Queue
from citesift.jobs.runner import JobContext
from screening.imports import actions as import_actions
from screening.imports import storage
from screening.models import Citation, Review
from screening.reviews.synthetic_records import generate_records
from tests.reviews import (
    add_records,
    as_csv,
    build_url,
    get_outcome,
    get_pool_ids,
    make_review,
    parse_csv_rows,
    record_vote,
    run_jobs,
)
from tests.shared_data import DATA, needs_data

RIS = b"TY  - JOUR\nTI  - Tai chi for falls\nAB  - It helped.\nPY  - 2020\nER  - \n"


@pytest.fixture
def empty_owner(ada, client):
    client.force_login(ada)
    return make_review(ada)


def post_files(client, member, **files):
    files = [SimpleUploadedFile(name, content) for name, content in files.items()]
    assert client.post(build_url("sources", member), {"files": files}).status_code == 302
    run_jobs()
    return member.review.sources.latest("pk")


def test_a_review_is_created_with_several_files_at_once(client, ada):
    client.force_login(ada)
    files = [
        SimpleUploadedFile("a.csv", as_csv(generate_records(5))),
        SimpleUploadedFile("b.ris", RIS),
    ]
    page = client.post("/reviews/new/", {"title": "Falls", "files": files}, follow=True)
    assert "Waiting for its turn" in page.text
    run_jobs()
    assert Review.objects.get().pool_size == 6
    assert "5 imported" in client.get(page.request["PATH_INFO"]).text


def test_the_example_is_marked_as_invented_and_starts_with_likely_includes(client, ada):
    client.force_login(ada)
    client.post("/reviews/example/")
    run_jobs()
    member = ada.memberships.get()
    assert "Invented records" in client.get(build_url("overview", member)).text
    includes = {record.title for record in generate_records(300) if record.label == "include"}
    rows = parse_csv_rows(client.get(build_url("export", member, "csv")))
    assert len(rows) == 300
    assert sum(row["title"] in includes for row in rows[:10]) >= 7


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"%PDF-1.7\n\x00\x01", "PDF"), (b"title,abstract\n", "no record")],
)
def test_a_bad_file_names_its_fault_and_changes_nothing(client, owner, content, cause):
    source = post_files(client, owner, bad=content)
    assert cause in source.error
    assert "Nothing was added" in client.get(build_url("sources", owner)).text
    assert Citation.objects.count() == 30
    client.post(build_url("source_remove", owner, source.pk))
    assert owner.review.sources.count() == 1


def test_labels_count_only_once_they_are_kept_and_can_be_given_up_again(client, empty_owner):
    records = generate_records(20, include_fraction=0.3)
    source = post_files(client, empty_owner, labelled=as_csv(records, labels=True))
    assert "decisions to keep" in client.get(build_url("sources", empty_owner)).text
    assert not empty_owner.review.decisions.exists()

    def set_file_decisions(decisions):
        client.post(build_url("source_decisions", empty_owner, source.pk), {"decisions": decisions})
        run_jobs()
        return [get_outcome(empty_owner, pk) for pk in get_pool_ids(empty_owner)]

    assert set_file_decisions("keep") == [record.label for record in records]
    assert empty_owner.review.rankings.get().includes == sum(r.label == "include" for r in records)
    assert not empty_owner.review.decisions.filter(is_draw=True).exists()
    assert set_file_decisions("exclude") == ["exclude"] * 20
    assert set_file_decisions("ignore") == [None] * 20


def test_an_unclear_title_column_is_the_users_to_choose(client, empty_owner):
    source = post_files(
        client, empty_owner, table=b"one,two\nTai chi for falls,x\nStatins in rats,y\n"
    )
    assert "Choose the title column" in client.get(build_url("sources", empty_owner)).text
    client.post(build_url("source_read_again", empty_owner, source.pk), {"title_column": "one"})
    run_jobs()
    assert Citation.objects.filter_pool().earliest("pk").title == "Tai chi for falls"


def test_another_encoding_replaces_the_import(client, empty_owner):
    source = post_files(
        client, empty_owner, table="title,authors\nFalls at home,Müller J\n".encode("cp1252")
    )
    assert "Müller" in client.get(source.get_absolute_url()).text
    client.post(build_url("source_read_again", empty_owner, source.pk), {"encoding": "cp1251"})
    run_jobs()
    assert Citation.objects.filter_pool().get().authors == "Mьller J"


def test_an_interrupted_import_shows_nothing_and_then_everything_once(client, empty_owner):
    records = generate_records(10)
    client.post(
        build_url("sources", empty_owner), {"files": SimpleUploadedFile("a", as_csv(records))}
    )
    context = JobContext(claim_job(Queue.IMPORTS))
    storage.store_records(context, empty_owner.review.sources.get(), records[:4], 0)
    assert get_pool_ids(empty_owner) == []
    requeue_all_running_jobs()
    run_jobs()
    assert Citation.objects.count() == len(get_pool_ids(empty_owner)) == 10
    assert not Job.objects.exclude(state="done").exists()


def test_limits_are_refused_clearly(client, owner, monkeypatch):
    monkeypatch.setattr(storage, "MAX_RECORDS", 35)
    assert "at most 35" in post_files(client, owner, more=as_csv(generate_records(6, seed=1))).error
    monkeypatch.setattr(import_actions, "MAX_FILE_BYTES", 10)
    page = client.post(
        build_url("sources", owner), {"files": SimpleUploadedFile("big", RIS)}, follow=True
    )
    assert "larger than the limit" in page.text
    assert Citation.objects.count() == 30


def test_removing_an_import_with_decisions_needs_confirming_and_can_be_undone(client, owner):
    source, first = owner.review.sources.get(), get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    assert "1 of its records carries" in client.get(source.get_absolute_url()).text
    client.post(build_url("source_remove", owner, source.pk))
    assert len(get_pool_ids(owner)) == 30
    client.post(build_url("source_remove", owner, source.pk), {"confirmed": "on"})
    run_jobs()
    assert get_pool_ids(owner) == []
    assert get_outcome(owner, first) is None
    client.post(build_url("source_restore", owner, source.pk))
    assert len(get_pool_ids(owner)) == 30
    assert get_outcome(owner, first) == "include"


def test_a_decision_outlives_its_import_through_another_imports_copy(client, owner):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    second = add_records(owner, [replace(generate_records(30, include_fraction=0.3)[0], id="x")])
    original = owner.review.sources.earliest("pk")
    client.post(build_url("source_remove", owner, original.pk), {"confirmed": "on"})
    assert get_pool_ids(owner) == [second.citations.get().pk]
    assert get_outcome(owner, get_pool_ids(owner)[0]) == "include"


@needs_data
def test_every_real_export_is_read_as_expected_through_the_upload_page(client, empty_owner):
    expected = json.loads((DATA / "exports" / "expected.json").read_text())
    assert len(expected) == 31
    for entry in expected:
        content = (DATA / "exports" / entry["file"]).read_bytes()
        source = post_files(client, empty_owner, **{entry["file"]: content})
        first = source.citations.earliest("pk")
        assert source.imported == entry["records"], entry["file"]
        assert source.rejected == 0, entry["file"]
        assert source.imported - source.without_abstract == entry["with_abstract"], entry["file"]
        assert first.title == entry["first_title"]
        assert first.year == entry["first_year"]
        assert client.get(source.get_absolute_url()).status_code == 200


def test_reading_again_replaces_an_import_only_if_it_succeeds_and_keeps_its_settings(
    client, empty_owner
):
    source = post_files(client, empty_owner, table=b"title,other\nFalls at home,Tai chi\n")
    client.post(build_url("source_describe", empty_owner, source.pk), {"is_register": "on"})
    client.post(build_url("source_decisions", empty_owner, source.pk), {"decisions": "exclude"})
    run_jobs()
    client.post(build_url("source_read_again", empty_owner, source.pk), {"encoding": "utf-16"})
    run_jobs()
    assert empty_owner.review.sources.latest("pk").error
    assert Citation.objects.filter_pool().get().title == "Falls at home"

    client.post(build_url("source_read_again", empty_owner, source.pk), {"title_column": "other"})
    run_jobs()
    citation = Citation.objects.filter_pool().get()
    assert citation.title == "Tai chi"
    assert citation.source.is_register
    assert get_outcome(empty_owner, citation.pk) == "exclude"


def test_the_imports_page_counts_only_what_is_left_to_screen(client, owner):
    assert "30 records to screen" in client.get(build_url("sources", owner)).text
    first, *others = get_pool_ids(owner)
    record_vote(owner, first, "include")
    assert "29 records to screen" in client.get(build_url("sources", owner)).text
    client.post(build_url("stop", owner), {"stopped": "early"})
    page = client.get(build_url("sources", owner)).text
    assert "1 of 30 screened by title and abstract, and 29 left unread." in page
    assert "records to screen" not in page
    client.post(build_url("stop", owner), {"stopped": "no"})
    for citation_id in others:
        record_vote(owner, citation_id, "exclude")
    page = client.get(build_url("sources", owner)).text
    assert "Every record is screened" in page
    assert "records to screen" not in page
