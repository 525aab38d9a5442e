"""A decision keeps the counters exact, with a bounded number of statements."""

from collections import Counter

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from screening.duplicates.actions import merge_citations
from screening.models.tally import ALL_VOTERS
from tests.pages import open_screen
from tests.reviews import add_member, get_pool_ids, record_vote, run_jobs, set_protocol


def assert_counters_are_exact(review):
    expected = Counter()
    for decision in review.decisions.all():
        votes = review.votes.filter(citation=decision.citation_id, stage=decision.stage)
        for voter in [ALL_VOTERS, *votes.exclude(verdict="").values_list("reviewer", flat=True)]:
            expected[voter, decision.stage, decision.outcome] += 1
    rows = review.tallies.exclude(number=0)
    assert {(row.voter, row.stage, row.outcome): row.number for row in rows} == expected


def test_the_counters_follow_votes_drafts_withdrawals_and_merges_at_both_stages(owner):
    set_protocol(owner, abstract_reviewers=2)
    ben, cy = add_member(owner, "ben"), add_member(owner, "cy")
    first, second = get_pool_ids(owner)[:2]
    for member, citation_id, verdict, options in [
        (owner, first, "include", {}),
        (cy, first, None, {"note": "A draft"}),
        (ben, first, "include", {}),
        (cy, first, "include", {"stage": "full-text"}),
        (owner, first, None, {"note": "A remark"}),
        (ben, first, "exclude", {}),
        (ben, first, "maybe", {}),
        (owner, second, "exclude", {}),
        (ben, second, "exclude", {}),
        (ben, second, "", {}),
    ]:
        record_vote(member, citation_id, verdict, **options)
        assert_counters_are_exact(owner.review)
    merge_citations(member=owner, first_id=first, second_id=second)
    assert_counters_are_exact(owner.review)


@pytest.mark.only_on_sqlite
@pytest.mark.parametrize(("reviewer_count", "max_statement_count"), [(1, 22), (2, 27)])
def test_the_last_vote_on_a_record_takes_a_bounded_number_of_statements(
    owner, reviewer_count, max_statement_count
):
    set_protocol(owner, abstract_reviewers=reviewer_count)
    run_jobs()
    card = open_screen(owner)
    if reviewer_count == 2:
        record_vote(add_member(owner, "ben"), card.citation_id, "include")
    else:
        record_vote(owner, get_pool_ids(owner)[-1], "include")  # so that the ranking job is queued
    with CaptureQueriesContext(connection) as statements:
        response = card.submit_decision(verdict="include")
    assert response.status_code == 200
    assert len(statements) <= max_statement_count
