from dataclasses import replace

import pytest

from screening.duplicates.actions import merge_citations, unmerge_citation
from screening.models import Citation
from screening.reviews.synthetic_records import generate_records
from tests.reviews import add_member, add_records, build_url, get_outcome, get_pool_ids, record_vote

FIRST_RECORD = generate_records(30, include_fraction=0.3)[0]


def test_certain_duplicates_merge_into_the_fullest_copy_with_their_decisions(client, owner):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "include", note="Key trial")
    fuller = replace(
        FIRST_RECORD, doi="10.1000/a", abstract=FIRST_RECORD.abstract + " More.", pages="1-9"
    )
    canonical_id = add_records(owner, [fuller], name="embase.csv").citations.get().pk
    assert owner.review.pool_size == 30
    assert first not in get_pool_ids(owner)
    assert get_outcome(owner, canonical_id) == "include"
    page = client.get(build_url("citation", owner, first), follow=True).text
    assert all(text in page for text in ("search.csv", "embase.csv", "Key trial"))


def test_an_undone_merge_returns_each_decision_and_is_never_redone(client, owner):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    copy = add_records(owner, [FIRST_RECORD]).citations.get().pk
    client.post(build_url("unmerge", owner, copy))
    add_records(owner, generate_records(31, include_fraction=0.3)[30:])
    assert {first, copy} <= set(get_pool_ids(owner))
    assert get_outcome(owner, first) == "include"
    assert get_outcome(owner, copy) is None


def test_the_canonical_copy_inherits_missing_fields_only_while_merged(owner):
    first_id, second_id = get_pool_ids(owner)[:2]
    Citation.objects.filter(pk=second_id).update(pmid="123", abstract="", authors="", journal="")
    merge_citations(member=owner, first_id=first_id, second_id=second_id)
    assert Citation.objects.get(pk=first_id).pmid == "123"
    unmerge_citation(member=owner, citation_id=second_id)
    assert Citation.objects.get(pk=first_id).pmid == ""


def test_one_persons_differing_votes_keep_the_record_until_they_vote_again(owner):
    first_id, second_id = get_pool_ids(owner)[:2]
    record_vote(owner, first_id, "include")
    record_vote(owner, second_id, "exclude")
    merge_citations(member=owner, first_id=first_id, second_id=second_id)
    canonical_id = Citation.objects.get(pk=first_id).canonical_id
    assert get_outcome(owner, canonical_id) == "include"
    (copy_id,) = {first_id, second_id} - {canonical_id}
    record_vote(owner, copy_id, "exclude")  # as from a page that was rendered before the merge
    assert get_outcome(owner, canonical_id) == "exclude"


@pytest.mark.parametrize("origin", ["served", "imported"])
def test_a_merge_of_opposite_decisions_is_a_conflict(owner, origin):
    first_id, second_id = get_pool_ids(owner)[:2]
    record_vote(add_member(owner, "ben"), first_id, "include", origin=origin)
    record_vote(owner, second_id, "exclude")
    merge_citations(member=owner, first_id=first_id, second_id=second_id)
    assert get_outcome(owner, Citation.objects.get(pk=first_id).canonical_id) == "conflict"


@pytest.mark.parametrize(("choice", "pool_size"), [("merge", 30), ("apart", 31)])
def test_a_doubtful_pair_is_decided_side_by_side_and_the_choice_undone(
    client, owner, choice, pool_size
):
    add_records(
        owner,
        [replace(FIRST_RECORD, abstract="", journal="Another Journal", year=FIRST_RECORD.year + 1)],
    )
    pair = client.get(build_url("duplicates", owner)).context["pair"]
    ids = {"first_id": pair.first_id, "second_id": pair.second_id}
    assert (
        "No doubtful pairs"
        in client.post(build_url("duplicates", owner), ids | {"choice": choice}, follow=True).text
    )
    assert len(get_pool_ids(owner)) == pool_size
    assert (
        "1 pair left"
        in client.post(build_url("duplicates", owner), ids | {"choice": "undo"}, follow=True).text
    )
    assert len(get_pool_ids(owner)) == 31


def test_a_reviewer_flags_a_duplicate_while_screening(client, owner):
    first, similar_id = get_pool_ids(owner)[0], get_pool_ids(owner)[9]
    Citation.objects.filter(pk=similar_id).update(title=FIRST_RECORD.title.upper())
    url = build_url("flag_duplicate", owner, first) + "?stage=abstract"
    assert client.get(url).context["similar_citations"][0].pk == similar_id
    response = client.post(url, {"first_id": first, "second_id": similar_id})
    assert response.url == build_url("screen", owner, "abstract")
    assert len(get_pool_ids(owner)) == 29


def test_a_merge_never_hides_the_only_title(owner):
    first_id, second_id = get_pool_ids(owner)[:2]
    Citation.objects.filter(pk=first_id).update(abstract="", authors="", journal="")
    Citation.objects.filter(pk=second_id).update(title="")
    merge_citations(member=owner, first_id=first_id, second_id=second_id)
    assert (
        Citation.objects.filter_pool().get(pk__in=[first_id, second_id]).title == FIRST_RECORD.title
    )
