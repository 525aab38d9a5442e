"""Each claim of the methods text, and kappa, follow from what was recorded with the votes."""

import pytest

from screening.duplicates.actions import merge_citations, unmerge_citation
from screening.reviews.actions import set_blinding
from screening.reviews.synthetic_records import generate_records
from tests.pages import get_methods_text, open_screen
from tests.reviews import (
    add_fuller_copy,
    add_member,
    add_records,
    build_url,
    get_pilot_ids,
    get_pool_ids,
    make_client,
    parse_csv_rows,
    record_vote,
    set_protocol,
)

INDEPENDENT = "Reviewers voted independently, blinded to each other's votes."
SIGHTED = "Reviewers could see each other's votes before giving their own."


@pytest.fixture
def ben(owner):
    set_protocol(owner, abstract_reviewers=2)
    return add_member(owner, "ben")


def test_choosing_two_reviewers_during_a_pilot_leaves_its_votes_independent(owner):
    set_protocol(owner, pilot_size=5)
    for pk in get_pilot_ids(owner):
        record_vote(owner, pk, "include")
    set_protocol(owner, abstract_reviewers=2)
    ben = add_member(owner, "ben")
    for pk in get_pilot_ids(owner):
        record_vote(ben, pk, "include")
    text = get_methods_text(owner)
    assert INDEPENDENT in text
    assert "As a pilot, 2 reviewers first screened a random sample of 5 records." in text


def test_a_full_text_setting_has_no_bearing_on_abstract_votes(owner, ben):
    assessed, pending = get_pool_ids(owner)[:2]
    for member in (owner, ben):
        record_vote(member, assessed, "include")
    record_vote(owner, assessed, "include", stage="full-text")
    record_vote(owner, pending, "exclude")
    set_protocol(owner, full_text_reviewers=2)
    record_vote(ben, pending, "exclude")
    record_vote(ben, assessed, "include", stage="full-text")
    abstracts, full_texts = get_methods_text(owner).split("assessed the full text")
    assert INDEPENDENT in abstracts
    assert SIGHTED in full_texts


def test_lifted_blinding_affects_only_the_votes_that_it_showed(owner, ben):
    revealed_id, hidden_id = get_pool_ids(owner)[:2]
    record_vote(owner, revealed_id, "include")
    for is_blinded in (False, True):
        set_blinding(member=owner, blinded=is_blinded)
    record_vote(owner, hidden_id, "include")
    for pk in (revealed_id, hidden_id):
        record_vote(ben, pk, "include")
    assert "except for 1 record on which" in get_methods_text(owner)


@pytest.mark.parametrize(("voter", "expected"), [("ada", SIGHTED), ("cy", INDEPENDENT)])
def test_an_archive_unblinds_only_the_person_who_took_it(client, owner, ben, voter, expected):
    members, first = {"ada": owner, "cy": add_member(owner, "cy")}, get_pool_ids(owner)[0]
    record_vote(ben, first, "include")
    assert client.post(build_url("archive", owner), {"unblind": "on"}).streaming
    record_vote(members[voter], first, "include")
    assert expected in get_methods_text(owner)


def test_not_retrieved_is_no_assessment(owner):
    set_protocol(owner, full_text_reviewers=2)
    ben, first = add_member(owner, "ben"), get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    record_vote(owner, first, "include", stage="full-text")
    record_vote(ben, first, "not-retrieved", stage="full-text")
    record_vote(owner, first, "include", stage="full-text", origin="adjudicated")
    assert "In all, 1 reviewer assessed the full text of 1 report." in get_methods_text(owner)


def test_a_late_pilot_is_not_said_to_have_come_first(owner):
    ben = add_member(owner, "ben")
    record_vote(owner, get_pool_ids(owner)[0], "include")
    set_protocol(owner, pilot_size=2)
    for pk in get_pilot_ids(owner):
        record_vote(owner, pk, "exclude")
    record_vote(ben, get_pilot_ids(owner)[0], "exclude")
    assert (
        "As a pilot after screening had begun, 2 reviewers screened a random sample of 2 records, "
        "of which 1 was screened by all of them."
    ) in get_methods_text(owner)


def test_a_maybe_that_was_adjudicated_out_did_not_go_on(owner, ben):
    passed_id, excluded_id = get_pool_ids(owner)[:2]
    for pk, verdict in [(passed_id, "maybe"), (excluded_id, "exclude")]:
        record_vote(owner, pk, "maybe")
        record_vote(ben, pk, verdict)
    record_vote(owner, excluded_id, "exclude", origin="adjudicated")
    text = get_methods_text(owner)
    assert "marked Maybe went on" not in text
    assert (
        "Of 2 records marked Maybe by a reviewer, 1 was excluded in the end and 1 was kept" in text
    )


def test_an_adjudicator_and_their_note_survive_a_fuller_duplicate(client, owner, ben):
    cy, first = add_member(owner, "cy"), get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    record_vote(ben, first, "exclude")
    make_client(cy).post(build_url("become_adjudicator", cy))
    cy.refresh_from_db()
    record_vote(cy, first, "include", origin="adjudicated", note="Agreed by phone")
    fuller_id = add_fuller_copy(owner, first)
    assert "(1 by a reviewer who had not voted on the record)" in get_methods_text(owner)
    (row,) = parse_csv_rows(client.get(build_url("export", owner, "csv"), {"status": "include"}))
    assert "cy (adjudicating), title and abstract: include; note: Agreed by phone" in row["votes"]
    assert (
        make_client(cy).get(build_url("conflicts", cy)).context["last"]["citation_id"] == fuller_id
    )


def test_the_ranker_is_described_with_all_that_it_reads(owner):
    served, picked = get_pool_ids(owner)[:2]
    record_vote(owner, served, "include")
    record_vote(owner, picked, "include", origin="picked")
    text = get_methods_text(owner)
    assert "authors, journal, keywords and publication types" in text
    assert "Of the 2 screened records, 1 was presented in order of predicted relevance." in text


def test_kappa_stays_when_a_conflict_is_settled_by_changing_a_vote(client, owner, ben):
    pairs = [("include", "include"), ("include", "exclude"), *[("exclude", "exclude")] * 2]
    for pk, (first_verdict, second_verdict) in zip(get_pool_ids(owner), pairs, strict=False):
        record_vote(owner, pk, first_verdict)
        record_vote(ben, pk, second_verdict)
    record_vote(ben, get_pool_ids(owner)[1], "include", origin="picked")
    assert "0.50 (" in client.get(build_url("team", owner)).text
    text = get_methods_text(owner)
    assert "was 75% on 4 records (Cohen's kappa 0.50, 95% CI" in text
    assert "1 was in conflict and settled by a reviewer changing their vote" in text


def test_copying_a_colleague_through_undo_is_not_independent(owner, ben):
    for pk in get_pool_ids(owner)[:3]:
        record_vote(owner, pk, "include")
        record_vote(ben, pk, "exclude")
        open_screen(ben).undo_decision()
        record_vote(ben, pk, "include")
    text = get_methods_text(owner)
    assert "voted independently" not in text
    assert "On every record with more than one vote, a vote was given or changed after" in text
    assert "was 0% on 3 records" in text


def test_a_vote_changed_before_any_colleague_has_voted_is_independent(owner, ben):
    first = get_pool_ids(owner)[0]
    for verdict in ("include", "", "exclude"):
        record_vote(owner, first, verdict)
    record_vote(ben, first, "exclude")
    assert (
        f"{INDEPENDENT} Agreement between independent votes, on keeping or excluding, was 100%"
        in (get_methods_text(owner))
    )


def test_an_undone_automatic_merge_is_not_reported(owner):
    ids = get_pool_ids(owner)
    copy_id = (
        add_records(owner, generate_records(30, include_fraction=0.3)[:1], "again.csv")
        .citations.get()
        .pk
    )
    unmerge_citation(member=owner, citation_id=copy_id)
    merge_citations(member=owner, first_id=ids[5], second_id=ids[6])
    assert "we removed 1 duplicate by hand." in get_methods_text(owner)


@pytest.mark.parametrize("was_blinding_lifted", [False, True])
def test_someone_who_joined_after_votes_were_hidden_again_is_independent(
    owner, was_blinding_lifted
):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    set_protocol(owner, abstract_reviewers=2)
    for is_blinded in (not was_blinding_lifted, True):
        set_blinding(member=owner, blinded=is_blinded)
    record_vote(add_member(owner, "ben"), first, "include")
    assert INDEPENDENT in get_methods_text(owner)


def test_copying_a_colleagues_full_text_reason_is_not_independent(owner):
    set_protocol(owner, full_text_reviewers=2)
    ben, first = add_member(owner, "ben"), get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    record_vote(owner, first, "exclude", stage="full-text", reason="Wrong outcome")
    for reason in ("Wrong population", "Wrong outcome"):
        record_vote(ben, first, "exclude", stage="full-text", reason=reason)
    assert "On every report with more than one vote" in get_methods_text(owner)
