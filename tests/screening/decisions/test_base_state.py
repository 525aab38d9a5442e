"""Every write from a page names the state that it was based on, and never erases a later one."""

import pytest

from screening.duplicates.actions import (
    mark_pair_distinct,
    merge_citations,
    undo_pair_choice,
    unmerge_citation,
)
from screening.teams.actions import change_role
from tests.pages import (
    open_citation,
    open_conflicts,
    open_label_form,
    open_screen,
    open_settings,
    parse_hidden_fields,
)
from tests.reviews import (
    add_fuller_copy,
    add_member,
    build_url,
    get_outcome,
    get_pool_ids,
    get_prisma_counts,
    make_client,
    record_vote,
    set_protocol,
)


def get_note(owner):
    return owner.review.votes.get(reviewer=owner.user).note


@pytest.mark.parametrize("later_verdicts", [["exclude"], ["exclude", "include"]])
def test_a_stale_undo_leaves_a_later_decision(owner, later_verdicts):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    stale_card = open_screen(owner)
    for verdict in later_verdicts:
        open_citation(owner, first)(verdict=verdict)
    assert stale_card.undo_decision().status_code == 409
    assert get_outcome(owner, first) == later_verdicts[-1]


def test_an_undo_sent_from_two_tabs_takes_one_step(owner):
    first = get_pool_ids(owner)[0]
    for verdict in ("include", "exclude"):
        record_vote(owner, first, verdict)
    cards = [open_screen(owner), open_screen(owner)]
    assert [card.undo_decision().status_code for card in cards] == [200, 409]
    assert get_outcome(owner, first) == "include"


def test_undo_returns_to_the_earlier_decision_and_then_goes_back_in_time(owner):
    first, second = get_pool_ids(owner)[:2]
    record_vote(owner, first, "exclude", reason="Wrong outcome")
    record_vote(owner, second, "exclude")
    open_citation(owner, first)(verdict="include")
    assert "is back at Exclude" in open_screen(owner).undo_decision().text
    assert owner.review.decisions.get(citation=first).reason == "Wrong outcome"
    open_screen(owner).undo_decision()
    assert [get_outcome(owner, first), get_outcome(owner, second)] == ["exclude", None]
    open_screen(owner).undo_decision()
    assert get_outcome(owner, first) is None


def test_withdrawing_a_changed_vote_leaves_no_vote(owner):
    first = get_pool_ids(owner)[0]
    for verdict in ("include", "exclude", ""):
        open_citation(owner, first)(verdict=verdict)
    assert get_outcome(owner, first) is None


def test_a_stale_note_is_added_to_a_later_one(owner):
    stale_card = open_screen(owner)
    open_screen(owner).submit_decision(note="Written later")
    stale_card.submit_decision(note="Queued offline")
    assert get_note(owner) == "Written later\nQueued offline"
    stale_card.submit_decision(note="Queued offline, edited", base_note="Queued offline")
    assert get_note(owner) == "Written later\nQueued offline, edited"
    stale_card.submit_decision(note="", base_note="Queued offline, edited")
    assert get_note(owner) == "Written later"


def test_a_stale_page_does_not_revert_a_note_that_it_did_not_edit(owner):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, None, note="First\nthoughts")
    submit_stale_form = open_citation(owner, first)
    record_vote(owner, first, None, note="Second thoughts")
    submit_stale_form(verdict="include", note="First\r\nthoughts")
    assert get_outcome(owner, first) == "include"
    assert get_note(owner) == "Second thoughts"


def test_a_stale_reason_is_refused_and_its_note_kept(owner):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "exclude", reason="Wrong outcome")
    submit_stale_form = open_citation(owner, first)
    record_vote(owner, first, None, reason="Wrong population")
    response = submit_stale_form(reason="Wrong comparator", note="See table 2")
    assert "already: exclude (Wrong population)" in response.text
    assert "Your note is saved" in response.text
    assert owner.review.votes.values_list("reason", "note").get() == (
        "Wrong population",
        "See table 2",
    )


def test_a_stale_list_does_not_overwrite_a_later_vote(owner):
    first = get_pool_ids(owner)[0]
    submit_stale_form = open_label_form(owner, build_url("citations", owner), first)
    record_vote(owner, first, "include")
    assert "already: include" in submit_stale_form(verdict="exclude").text
    open_label_form(owner, build_url("citations", owner), first)(verdict="maybe")
    assert get_outcome(owner, first) == "maybe"


def test_a_note_on_a_full_text_that_has_left_the_stage_is_kept(owner):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    stale_card = open_screen(owner, "full-text")
    record_vote(owner, first, "exclude")
    assert (
        "Your note is saved"
        in stale_card.submit_decision(verdict="include", note="See table 2").text
    )
    record_vote(owner, first, "include")
    assert owner.review.votes.get(stage="full-text").note == "See table 2"


@pytest.fixture
def ben(owner):
    """Ben disagrees with Ada on the first record's full text."""
    set_protocol(owner, full_text_reviewers=2)
    member, first = add_member(owner, "ben"), get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    record_vote(owner, first, "include", stage="full-text")
    record_vote(member, first, "exclude", stage="full-text", reason="Wrong comparator")
    return member


def open_adjudication(member):
    return open_conflicts(member, get_pool_ids(member)[0], "full-text")


def list_adjudications(member):
    entries = open_adjudication(member).response.context["adjudications"]
    return [(user.username, entry.verdict, entry.reason, entry.note) for user, entry in entries]


def test_a_new_reason_for_a_colleagues_adjudication_is_stored_and_can_be_undone(owner, ben):
    open_conflicts(owner).submit_decision(
        verdict="exclude", reason="Wrong outcome", note="By phone"
    )
    open_adjudication(ben).submit_decision(verdict="exclude", reason="Wrong population")
    assert get_prisma_counts(owner)["Wrong population"] == 1
    assert list_adjudications(owner) == [
        ("ada", "", "", "By phone"),
        ("ben", "exclude", "Wrong population", ""),
    ]
    open_conflicts(ben).undo_decision()
    assert list_adjudications(owner) == [("ada", "exclude", "Wrong outcome", "By phone")]


def test_a_note_on_a_colleagues_adjudication_is_stored_under_its_author(owner, ben):
    open_conflicts(owner).submit_decision(verdict="include", note="By phone")
    open_adjudication(ben).submit_decision(verdict="include", note="I still doubt it")
    assert list_adjudications(owner) == [
        ("ada", "include", "", "By phone"),
        ("ben", "", "", "I still doubt it"),
    ]


def test_a_note_on_an_open_conflict_is_there_later(owner, ben):
    assert open_conflicts(owner).submit_decision(note="Ask the authors").status_code == 204
    assert get_outcome(owner, get_pool_ids(owner)[0], "full-text") == "conflict"
    assert ">Ask the authors</textarea>" in open_conflicts(owner).response.text
    assert list_adjudications(ben) == [("ada", "", "", "Ask the authors")]


def test_an_adjudication_of_votes_that_have_changed_is_refused(owner, ben):
    stale_card, first = open_conflicts(owner), get_pool_ids(owner)[0]
    record_vote(ben, first, "not-retrieved", stage="full-text")
    assert stale_card.submit_decision(verdict="include").status_code == 409
    assert get_outcome(owner, first, "full-text") == "conflict"


def test_undoing_a_changed_vote_restores_the_adjudication_that_it_voided(owner, ben):
    first = get_pool_ids(owner)[0]
    open_conflicts(owner).submit_decision(verdict="include")
    record_vote(ben, first, "not-retrieved", stage="full-text")
    open_screen(ben, "full-text").undo_decision()
    assert get_outcome(owner, first, "full-text") == "include"


@pytest.mark.parametrize("reviewer_count", [1, 2])
def test_undoing_a_merge_keeps_the_full_text_decision_in_the_counts(owner, reviewer_count):
    set_protocol(owner, abstract_reviewers=reviewer_count)
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    fuller_id = add_fuller_copy(owner, first)
    if reviewer_count == 2:
        record_vote(add_member(owner, "ben"), fuller_id, "include")
    record_vote(owner, fuller_id, "include", stage="full-text")
    unmerge_citation(member=owner, citation_id=first)
    assert get_prisma_counts(owner)["Reports included"] == 1
    assert get_outcome(owner, fuller_id, "full-text") == "include"
    assert get_outcome(owner, first, "full-text") is None
    merge_citations(member=owner, first_id=first, second_id=fuller_id)
    assert get_prisma_counts(owner)["Reports included"] == 1


def post_pair_choice(member, choice, **fields):
    fields |= {"choice": choice}
    return make_client(member).post(
        build_url("duplicates", member), fields, headers={"X-Deck": "1"}
    )


def test_a_choice_on_a_pair_that_was_decided_in_another_tab_is_refused(owner):
    pair = dict(zip(["first_id", "second_id"], get_pool_ids(owner), strict=False))
    merge_citations(member=owner, **pair)
    assert "merged meanwhile" in post_pair_choice(owner, "apart", **pair).text
    assert post_pair_choice(owner, "undo", base_state="distinct", **pair).status_code == 409
    assert len(get_pool_ids(owner)) == 29
    undo_pair_choice(member=owner, **pair)
    mark_pair_distinct(member=owner, **pair)
    assert "kept apart meanwhile" in post_pair_choice(owner, "merge", **pair).text
    assert len(get_pool_ids(owner)) == 30


def test_a_stale_edit_of_the_same_setting_is_refused_once(client, owner):
    save_stale_settings = open_settings(owner)
    set_protocol(owner, inclusion_criteria="Adults\nTrials")
    refused = save_stale_settings(inclusion_criteria="Children")
    assert "Someone has changed the inclusion criteria" in refused.text
    owner.review.refresh_from_db()
    assert owner.review.inclusion_criteria == "Adults\nTrials"
    hidden = parse_hidden_fields(refused, "class", "card")[0]
    assert save_stale_settings(**hidden, inclusion_criteria="Children").status_code == 302


def test_stale_highlights_do_not_replace_later_ones(client, owner):
    for terms in ("falls", "balance"):
        client.post(
            build_url("terms", owner), {"include_terms": terms, "initial-include_terms": ""}
        )
    owner.refresh_from_db()
    assert owner.include_terms == "falls"


def test_a_stale_team_page_does_not_revert_a_role(client, owner):
    ben = add_member(owner, "ben")
    change_role(member=owner, colleague=ben, role="viewer")
    client.post(build_url("change_role", owner, ben.pk), {"role": "owner", "base_role": "reviewer"})
    ben.refresh_from_db()
    assert ben.role == "viewer"


@pytest.mark.parametrize(
    ("url_name", "edits"),
    [
        ("source_describe", [{"database": "Embase"}, {"database": "Scopus"}]),
        ("source_decisions", [{"decisions": "exclude"}, {"decisions": "include"}]),
    ],
)
def test_a_stale_import_page_does_not_replace_a_later_choice(client, owner, url_name, edits):
    source = owner.review.sources.get()
    action = build_url(url_name, owner, source.pk)
    hidden = parse_hidden_fields(client.get(source.get_absolute_url()), "action", action)[0]
    for fields in edits:
        client.post(action, hidden | fields)
    assert owner.review.sources.filter(**edits[0]).exists()


def test_a_stale_undo_leaves_a_later_reason(owner):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "exclude", reason="Wrong outcome")
    stale_card = open_screen(owner)
    record_vote(owner, first, None, reason="Wrong population")
    assert stale_card.undo_decision().status_code == 409
    assert get_outcome(owner, first) == "exclude"


def test_an_undo_does_not_set_a_full_text_vote_aside(owner):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    stale_card = open_screen(owner)
    record_vote(add_member(owner, "ben"), first, "include", stage="full-text")
    assert "has a vote by now" in stale_card.undo_decision().text
    assert get_prisma_counts(owner)["Reports included"] == 1


def test_an_inherited_decision_outlasts_an_agreeing_vote_and_ends_with_a_new_merge(owner):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    fuller_id = add_fuller_copy(owner, first)
    record_vote(owner, fuller_id, "include", stage="full-text")
    unmerge_citation(member=owner, citation_id=first)
    set_protocol(owner, abstract_reviewers=2)
    record_vote(owner, fuller_id, "include")
    assert get_outcome(owner, fuller_id, "full-text") == "include"
    set_protocol(owner, abstract_reviewers=1)
    merge_citations(member=owner, first_id=first, second_id=fuller_id)
    record_vote(owner, fuller_id, "")
    assert get_outcome(owner, fuller_id) is None
