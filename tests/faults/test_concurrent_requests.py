"""A form that is sent twice, and two people who act on the same thing."""

import re
from functools import partial

import pytest

from tests.faults.harness import build_account_fields, parse_review_id
from tests.faults.screening import (
    DECK_HEADERS,
    build_decision_fields,
    copy_session,
    run_concurrently,
)
from tests.site import Client

pytestmark = pytest.mark.xdist_group("faults")


def prepare_decision_request(client, review_url, fields):
    """Return a function that posts the decision and returns the status code."""
    session = copy_session(client)
    return lambda: (
        session.post(f"{review_url}screen/abstract/", fields, headers=DECK_HEADERS).status_code
    )


def fetch_pool_ids(harness, review_url):
    condition = f"review_id = {parse_review_id(review_url)} AND duplicate_of_id IS NULL"
    return harness.fetch_column(f"SELECT id FROM screening_citation WHERE {condition} ORDER BY id")


def fetch_review_rows(harness, review_url, columns, table):
    sql = f"SELECT {columns} FROM screening_{table} WHERE review_id = {parse_review_id(review_url)}"
    return sorted(harness.site.fetch_rows(sql))


def test_a_decision_sent_four_times_is_stored_once(harness):
    review_url = harness.create_team_review()
    citation_ids = fetch_pool_ids(harness, review_url)[:5]
    for citation_id in citation_ids:
        fields = build_decision_fields(citation_id, "include")
        calls = [prepare_decision_request(harness.ada, review_url, fields) for _ in range(4)]
        assert run_concurrently(*calls) == [200] * 4
    assert fetch_review_rows(harness, review_url, "citation_id", "label") == [
        (citation_id,) for citation_id in citation_ids
    ]


def test_a_form_with_a_file_sent_twice_makes_one_review_and_one_import(harness):
    key = re.findall(r'idempotency_key" value="(\w+)"', harness.fetch_text("/reviews/new/"))[-1]

    def submit_form(client):
        fields = {"title": "Sent twice", "idempotency_key": key}
        files = {"files": ("search.csv", harness.search_path.read_bytes())}
        return client.post("/reviews/new/", fields, files=files).url

    result_urls = run_concurrently(
        *(partial(submit_form, copy_session(harness.ada)) for _ in range(3))
    )
    (url,) = {*result_urls, submit_form(harness.ada)}
    (review_id,) = harness.fetch_column(
        "SELECT id FROM screening_review WHERE title = 'Sent twice'"
    )
    assert url.endswith(f"/reviews/{review_id}/imports/")
    assert harness.fetch_column(
        f"SELECT count(*) FROM screening_source WHERE review_id = {review_id}"
    ) == [1]


def test_a_name_is_taken_and_an_invitation_used_only_once(harness):
    review_url = harness.create_team_review()

    def prepare_join_request(link, name):
        client = Client(harness.site)
        client.get(link)
        return lambda: client.post(link, build_account_fields(name))

    link = harness.create_invitation(review_url)
    responses = run_concurrently(
        prepare_join_request(link, "dee"), prepare_join_request(link, "eli")
    )
    responses += run_concurrently(
        *(
            prepare_join_request(harness.create_invitation(review_url), name)
            for name in ("fay", "Fay")
        )
    )
    assert sorted(response.url == review_url for response in responses) == [
        False,
        False,
        True,
        True,
    ]
    assert max(response.status_code for response in responses) < 500
    assert len(harness.fetch_column("SELECT id FROM accounts_user")) == 5
    assert len(fetch_review_rows(harness, review_url, "id", "membership")) == 5


def test_people_who_ask_at_once_get_different_records(harness):
    review_url = harness.create_team_review()
    served_ids = run_concurrently(
        *(partial(client.get_next_citation, review_url) for client in harness.team)
    )
    assert len(set(served_ids)) == 3


def test_with_two_reviewers_simultaneous_votes_both_count(harness):
    review_url, (ada, ben, _) = harness.create_team_review(), harness.team
    with harness.site.connect_to_database() as database:
        condition = f"id = {parse_review_id(review_url)}"
        database.execute(f"UPDATE screening_review SET abstract_reviewers = 2 WHERE {condition}")
    database.close()
    expected = []
    for citation_id, verdict in zip(
        fetch_pool_ids(harness, review_url), ["include", "exclude"] * 4, strict=False
    ):
        votes = (
            (ada, build_decision_fields(citation_id, "include")),
            (ben, build_decision_fields(citation_id, verdict)),
        )
        calls = [prepare_decision_request(client, review_url, fields) for client, fields in votes]
        assert run_concurrently(*calls) == [200, 200]
        expected.append((citation_id, "include" if verdict == "include" else "conflict"))
    assert fetch_review_rows(harness, review_url, "citation_id, outcome", "decision") == expected
    assert len(fetch_review_rows(harness, review_url, "id", "vote")) == 16


def test_a_vote_on_a_record_that_is_being_merged_ends_up_on_the_kept_copy(harness):
    review_url, (ada, ben, _) = harness.create_team_review(), harness.team
    pool_ids = fetch_pool_ids(harness, review_url)
    pairs = list(zip(pool_ids[:6], pool_ids[6:], strict=False))
    for first_id, second_id in pairs:
        pair = {"first_id": first_id, "second_id": second_id, "choice": "merge"}
        run_concurrently(
            partial(ada.post, f"{review_url}duplicates/", pair, headers=DECK_HEADERS),
            prepare_decision_request(ben, review_url, build_decision_fields(first_id, "include")),
            prepare_decision_request(ben, review_url, build_decision_fields(second_id, "include")),
        )
    canonical_ids = {citation_id for pair in pairs for citation_id in pair} & set(
        fetch_pool_ids(harness, review_url)
    )
    assert len(canonical_ids) == 6
    assert fetch_review_rows(harness, review_url, "citation_id, outcome", "decision") == [
        (citation_id, "include") for citation_id in sorted(canonical_ids)
    ]
