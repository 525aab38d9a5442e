"""The card of a doubtful pair: each copy's decision, and the undo stack."""

import re
from dataclasses import replace

import pytest

from screening.duplicates.actions import unmerge_citation
from screening.reviews.synthetic_records import generate_records
from tests.reviews import add_member, build_url, make_client, make_review, record_vote, set_protocol

RECORDS = generate_records(4)


@pytest.fixture
def owner(ada):
    return make_review(ada, [*RECORDS, *(replace(r, year=r.year + 1) for r in RECORDS)])


def load_card(member):
    return make_client(member).get(build_url("duplicates", member))


def post_choice(member, pair, choice):
    data = {"first_id": pair.first_id, "second_id": pair.second_id, "base_state": pair.state}
    url = build_url("duplicates", member)
    return make_client(member).post(url, data | {"choice": choice}, headers={"X-Deck": "1"})


def get_decision_cells(member):
    return re.findall(r"<td data-decision>(.*?)</td>", load_card(member).text, re.DOTALL)


def test_the_card_shows_each_copys_decision(owner):
    pair = load_card(owner).context["pair"]
    record_vote(owner, pair.first_id, "exclude", reason="Wrong population")
    first_cell, second_cell = get_decision_cells(owner)
    assert "Exclude" in first_cell
    assert "Wrong population" in first_cell
    assert "Not screened" in second_cell


def test_the_card_reveals_no_blinded_vote(owner):
    set_protocol(owner, abstract_reviewers=2)
    ben, carl = add_member(owner, "ben"), add_member(owner, "carl")
    dana = add_member(owner, "dana")
    pair = load_card(owner).context["pair"]
    for citation_id in (pair.first_id, pair.second_id):
        record_vote(ben, citation_id, "exclude", reason="Wrong population")
    record_vote(carl, pair.second_id, "include")
    single_vote_cell, conflict_cell = get_decision_cells(dana)
    assert single_vote_cell == conflict_cell
    assert not re.search("xclude|nclude|Wrong population", conflict_cell)
    assert "Your vote: Exclude" in get_decision_cells(ben)[0]


def test_undo_goes_back_through_every_own_choice_even_after_a_reload(owner):
    ben, pairs = add_member(owner, "ben"), list(owner.review.pairs.order_by("pk"))
    choices = [(owner, "merge"), (owner, "apart"), (ben, "merge"), (owner, "merge")]
    for pair, (member, choice) in zip(pairs, choices, strict=True):
        post_choice(member, pair, choice)
    for index in (3, 1, 0):
        last_pair = load_card(owner).context["last"]
        assert last_pair == pairs[index]
        assert post_choice(owner, last_pair, "undo").context["pair"] == last_pair
    card = load_card(owner)
    assert (card.context["last"], card.context["remaining_count"]) == (None, 3)
    assert card.context["review"].pool_size == 7


def test_a_merge_that_was_undone_elsewhere_leaves_the_undo_stack(owner):
    pair = load_card(owner).context["pair"]
    post_choice(owner, pair, "merge")
    unmerge_citation(member=add_member(owner, "ben"), citation_id=pair.second_id)
    assert load_card(owner).context["last"] is None
