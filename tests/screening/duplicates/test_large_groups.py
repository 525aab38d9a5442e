"""The statements of an action on a duplicate group, and its pages, do not grow with the group."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from screening.duplicates.actions import merge_citations, undo_pair_choice, unmerge_citation
from screening.duplicates.regrouping import merge_groups
from screening.imports.storage import insert_records
from screening.models import Citation, PairState
from tests.reviews import build_url, get_outcome, get_pool_ids, record_vote

COPY_COUNT = 1200
MAX_QUERY_COUNT = 60


@pytest.fixture
def group_ids(owner):
    """The ids of one group of identical copies, of which the first is canonical."""
    citation = Citation.objects.earliest("pk")
    insert_records(citation.source, [citation.record] * (COPY_COUNT - 1))
    ids = [citation.pk, *get_pool_ids(owner)[30:]]
    run_with_query_limit(merge_groups, review=owner.review, groups=[ids])
    return ids


def run_with_query_limit(action, **arguments):
    with CaptureQueriesContext(connection) as queries:
        action(**arguments)
    assert len(queries) < MAX_QUERY_COUNT


@pytest.mark.parametrize("index", [0, 700], ids=["canonical", "duplicate"])
def test_a_copy_is_unmerged_merged_and_unmerged_again(owner, group_ids, index):
    record_vote(owner, group_ids[0], "include")
    copy_id = group_ids.pop(index)
    pair = {"member": owner, "first_id": copy_id, "second_id": group_ids[5]}

    run_with_query_limit(unmerge_citation, member=owner, citation_id=copy_id)
    distinct_pairs = owner.review.pairs.filter(state=PairState.DISTINCT)
    assert set(distinct_pairs.values_list("first", "second")) == {
        (min(copy_id, other_id), max(copy_id, other_id)) for other_id in group_ids
    }
    assert Citation.objects.filter(duplicate_of=group_ids[0]).count() == COPY_COUNT - 2

    run_with_query_limit(merge_citations, **pair)
    assert not distinct_pairs.exists()
    assert len(get_pool_ids(owner)) == 30

    run_with_query_limit(undo_pair_choice, **pair)
    outcomes = [get_outcome(owner, pk) for pk in (copy_id, group_ids[0])]
    assert outcomes == (["include", None] if index == 0 else [None, "include"])


def test_the_record_page_paginates_copies_and_history(client, owner, group_ids):
    for index in range(51):
        record_vote(owner, group_ids[0], "include", note=f"Note {index}.")
    url = build_url("citation", owner, group_ids[0])
    first_page = client.get(url).text
    last_page = client.get(url, {"page": 24, "history_page": 2}).text
    assert len(first_page) < 100_000
    for text in (f"Record {group_ids[-1]},", "Note 0."):
        assert text in last_page
        assert text not in first_page


def test_the_audit_page_abbreviates_the_ids_of_a_group(client, owner, group_ids):
    unmerge_citation(member=owner, citation_id=group_ids[1])
    assert "and 1,180 more" in client.get(build_url("audit", owner)).text
