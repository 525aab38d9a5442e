"""Typed records are counted apart from the searches, and leave the stopping rule as it was."""

from html import unescape

import pytest

from screening.editing.actions import DiscoveryMethod, add_typed_citation
from screening.imports.actions import remove_source
from screening.models import Origin
from screening.stopping.actions import set_stopped
from tests.api_calls import create_api_client
from tests.reviews import (
    add_member,
    build_url,
    get_prisma_counts,
    make_client,
    make_review,
    record_vote,
    run_jobs,
)
from tests.screening.archive.steps import copy_review
from tests.screening.stopping.test_stopping import (
    RECORDS,
    SUFFICIENT_DRAW_COUNT,
    get_status,
    screen_records,
)


@pytest.fixture
def owner(ada, client):
    client.force_login(ada)
    return make_review(ada, RECORDS[:60], target_recall=80)


def type_record(member, method=DiscoveryMethod.CITATIONS, **values):
    citation = add_typed_citation(
        member=member, values=values or {"title": "A thesis"}, method=method
    )
    run_jobs()
    return citation


def get_report_text(member):
    return unescape(make_client(member).get(build_url("report", member)).text)


def test_a_reviewer_types_in_a_thesis_once_despite_a_double_click(owner):
    client, url = make_client(add_member(owner, "ben")), build_url("add_citation", owner)
    data = {"title": "Falls at home", "reference_type": "thesis", "year": "2019"}
    for incomplete_data in (data, data | {"method": "websites", "year": "19"}):
        assert "Falls at home" in client.post(url, incomplete_data).text
    assert owner.review.sources.count() == 1
    for _ in range(2):
        response = client.post(url, data | {"method": "websites", "idempotency_key": "a"})
    citation = owner.review.citations.get(reference_type="thesis", year=2019)
    assert response.url == citation.get_absolute_url()
    assert client.get(citation.source.get_absolute_url()).status_code == 200


def test_the_api_adds_a_record_and_requires_its_title(owner):
    url, api = f"/api/reviews/{owner.review_id}/citations", create_api_client(owner)
    for fields, status in (({"title": "A thesis", "year": 2019}, 201), ({"year": 2019}, 422)):
        payload = {"fields": fields, "method": "experts"}
        assert api.post(url, payload, content_type="application/json").status_code == status
    assert get_prisma_counts(owner)["Contact with authors or experts"] == 1


def test_reports_count_typed_records_apart_from_the_searches(client, owner):
    type_record(owner)
    type_record(owner, title=RECORDS[0].title, abstract=RECORDS[0].abstract)
    type_record(owner, DiscoveryMethod.WEBSITES, title="A report")
    expected_counts = {
        **{"Records identified": 63, "Database not named": 60, "Citation searching": 2},
        **{"Websites": 1, "Duplicate records removed": 1, "Records after duplicates removed": 62},
    }
    assert expected_counts.items() <= get_prisma_counts(owner).items()
    assert expected_counts.items() <= get_prisma_counts(copy_review(client, owner)).items()
    text = get_report_text(owner)
    assert "The searches identified 60 records and other methods 3, from which we removed 1" in text
    assert "From other methods (n\xa0=\xa03)" in text


def test_a_removed_typed_import_is_not_reused(owner):
    remove_source(member=owner, source=type_record(owner).source)
    type_record(owner, title="A report")
    assert get_prisma_counts(owner)["Citation searching"] == 1


@pytest.mark.parametrize("origin", [Origin.SERVED, Origin.PICKED])
def test_typed_records_and_their_votes_change_no_stopping_figure(owner, origin):
    screen_records(owner, 30)
    figures = get_status(owner).figures
    for verdict in ("include", "exclude", ""):
        citation = type_record(owner, title=f"A thesis to {verdict}")
        if verdict:
            record_vote(owner, citation.pk, verdict, origin=origin)
    assert get_status(owner).figures == figures


def test_a_typed_copy_of_a_screened_record_leaves_its_draw_in_place(owner):
    screen_records(owner, 30)
    figures = get_status(owner).figures
    type_record(owner, title=RECORDS[0].title, abstract=RECORDS[0].abstract)
    assert owner.review.citations.filter_pool().count() == 60
    assert get_status(owner).figures == figures


def test_a_record_typed_after_the_stop_is_served_and_is_not_left_unread(client, owner):
    screen_records(owner, SUFFICIENT_DRAW_COUNT)
    set_stopped(member=owner, stopped=True)
    citation = type_record(owner)
    counts = get_prisma_counts(owner)
    assert counts["Records awaiting screening"] == 1
    assert "leaving 20 records unread" in get_report_text(owner)
    screen_url = build_url("screen", owner, "abstract")
    assert client.get(screen_url).context["citation"] == citation
    assert "Continue screening" in client.get(build_url("overview", owner)).text
    imports_page = client.get(build_url("sources", owner)).text
    assert "1 record to screen" in imports_page
    assert "20 left unread" in imports_page
    record_vote(owner, citation.pk, "include")
    assert "Continue screening" not in client.get(build_url("overview", owner)).text
    assert client.get(screen_url).context["citation"] is None
    text = get_report_text(owner)
    assert "It was met (12 kept" in text
    assert "The rule does not cover the records from other methods." in text
