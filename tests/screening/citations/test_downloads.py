"""Each download carries the right decision, with every visible vote, reason and note."""

import io
import zipfile
from dataclasses import replace

import openpyxl
import pytest
from django.core.files.base import ContentFile

from screening.imports.actions import choose_decisions, upload_files
from screening.reviews.synthetic_records import generate_records
from tests.reviews import (
    add_member,
    add_records,
    build_url,
    get_pool_ids,
    get_prisma_counts,
    get_response_body,
    make_review,
    parse_csv_rows,
    record_vote,
    run_jobs,
    set_protocol,
)
from tests.screening.history_checks import parse_ris


@pytest.fixture
def download(client, owner):
    return lambda suffix, **query: client.get(build_url("export", owner, suffix), query)


@pytest.fixture
def excluded_id(owner):
    """A record that was included on its abstract and excluded on its full text."""
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "include", reason="Looks like a trial")
    record_vote(
        owner, first, "exclude", stage="full-text", reason="Wrong outcome", note="No falls\ndata"
    )
    return first


@pytest.mark.parametrize(
    ("stage", "status", "reason"),
    [
        ("full-text", "exclude", "Wrong outcome"),
        ("", "exclude", "Wrong outcome"),
        ("abstract", "include", "Looks like a trial"),
    ],
)
def test_ris_carries_the_chosen_stages_decision(
    client, owner, download, excluded_id, stage, status, reason
):
    content = get_response_body(download("ris", stage=stage, status=status))
    (tags,) = parse_ris(content)
    assert tags["LB"] == [status]
    assert f"CiteSift: {status}" in tags["KW"]
    assert f"Reason: {reason}" in tags["N1"]
    split = get_response_body(client.get(build_url("export_split", owner), {"stage": stage}))
    assert zipfile.ZipFile(io.BytesIO(split)).read(f"{status}.ris") == content


def test_the_documented_columns_keep_their_meaning(download, excluded_id):
    (row,) = parse_csv_rows(download("csv", stage="full-text"))
    expected = {
        "decision": "include",
        "reason": "Looks like a trial",
        "full_text_decision": "exclude",
        "stage": "full-text",
        "stage_decision": "exclude",
        "stage_reason": "Wrong outcome",
    }
    assert {name: row[name] for name in expected} == expected


def test_the_list_shows_no_green_badge_for_a_paper_excluded_at_full_text(
    client, owner, excluded_id
):
    for stage in ("", "abstract", "full-text"):
        page = client.get(build_url("citations", owner), {"stage": stage}).text
        assert '<span class="badge exclude">Full text: Excluded</span>' in page
        assert "badge include" not in page


def test_each_visible_vote_is_named_with_its_stage_reason_and_note(owner, download, excluded_id):
    ben, hidden_id = add_member(owner, "ben"), get_pool_ids(owner)[1]
    record_vote(ben, excluded_id, "maybe", reason="Age unclear", note="Ask Cy")
    set_protocol(owner, abstract_reviewers=2)
    record_vote(ben, hidden_id, "include", note="Hidden")
    votes = {int(row["citesift_id"]): row["votes"] for row in parse_csv_rows(download("csv"))}
    assert votes[hidden_id] == ""
    assert votes[excluded_id].splitlines() == [
        "ada, title and abstract: include; reason: Looks like a trial",
        "ben, title and abstract: maybe; reason: Age unclear; note: Ask Cy",
        "ada, full text: exclude; reason: Wrong outcome; note: No falls",
        "  data",
    ]


def test_ris_ids_are_the_files_own_unless_those_collide(owner, download):
    def list_ris_ids():
        return sorted(int(tags["ID"][0]) for tags in parse_ris(get_response_body(download("ris"))))

    assert list_ris_ids() == list(range(1, 31))
    add_records(
        owner, [replace(record, id="1") for record in generate_records(1, seed=5)], "second.csv"
    )
    assert list_ris_ids() == get_pool_ids(owner)


def import_download(owner, content, name):
    member = make_review(owner.user)
    (source,) = upload_files(member=member, files=[ContentFile(content, name=name)])
    run_jobs()
    choose_decisions(member=member, source=source, decisions="keep")
    run_jobs()
    return member


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "ris"])
def test_importing_a_download_keeps_decisions_and_reasons(owner, download, excluded_id, suffix):
    other_ids = get_pool_ids(owner)[1:4]
    record_vote(owner, other_ids[0], "exclude", reason="Animal study")
    record_vote(owner, other_ids[1], "maybe", reason="Age unclear")
    record_vote(owner, other_ids[2], "include")
    record_vote(owner, other_ids[2], "not-retrieved", stage="full-text")
    copy = import_download(owner, get_response_body(download(suffix)), f"list.{suffix}")

    def list_decisions(member):
        decisions = member.review.decisions.all()
        return set(decisions.values_list("citation__title", "stage", "outcome", "reason"))

    assert list_decisions(copy) == list_decisions(owner)
    assert get_prisma_counts(copy)["Wrong outcome"] == 1


@pytest.mark.parametrize(
    ("pages", "expected"),
    [
        ("12-15", "12–15"),
        ("1-9", "1–9"),
        ("25-3", "25–3"),
        ("2012-8", "2012–8"),
        ("3/4", "3∕4"),
        ("101-109", "101-109"),
        ("e12-e15", "e12-e15"),
    ],
)
def test_a_spreadsheet_cannot_read_pages_as_a_date(owner, download, pages, expected):
    owner.review.citations.update(pages=pages, issue=pages)
    assert {(row["pages"], row["issue"]) for row in parse_csv_rows(download("csv"))} == {
        (expected,) * 2
    }
    sheet = openpyxl.load_workbook(io.BytesIO(get_response_body(download("xlsx")))).active
    cell = sheet[2][[header.value for header in sheet[1]].index("pages")]
    assert [cell.value, cell.data_type, cell.number_format] == [pages, "s", "@"]
    copy = import_download(owner, get_response_body(download("csv")), "list.csv")
    assert set(copy.review.citations.values_list("pages", flat=True)) == {pages}
