"""Tests pilots, and the preview of settings that would change existing decisions."""

import pytest

from screening.duplicates.actions import unmerge_citation
from screening.teams.actions import (
    accept_invitation,
    change_role,
    create_invitation,
    find_invitation,
)
from tests.pages import open_settings
from tests.reviews import (
    add_fuller_copy,
    add_member,
    build_url,
    get_outcome,
    get_pilot_ids,
    get_pool_ids,
    make_user,
    record_vote,
    set_protocol,
)


def invite_reviewer(owner, username):
    invitation = find_invitation(create_invitation(member=owner, role="reviewer"))
    accept_invitation(invitation=invitation, user=make_user(username))
    return owner.review.memberships.get(user__username=username)


@pytest.fixture
def ben(owner):
    member = add_member(owner, "ben")
    set_protocol(owner, pilot_size=2)
    return member


def test_enlarging_a_pilot_after_someone_joins_leaves_the_finished_part_settled(owner, ben):
    agreed, disputed = get_pilot_ids(owner)
    for pk, verdict in [(agreed, "include"), (disputed, "exclude")]:
        record_vote(owner, pk, "include")
        record_vote(ben, pk, verdict)
    record_vote(owner, disputed, "exclude", origin="adjudicated")
    cy = invite_reviewer(owner, "cy")
    set_protocol(owner, pilot_size=3)
    assert [get_outcome(owner, pk) for pk in (agreed, disputed)] == ["include", "exclude"]
    (added,) = set(get_pilot_ids(owner)) - {agreed, disputed}
    outcomes = []
    for member in (owner, ben, cy):
        record_vote(member, added, "include")
        outcomes.append(get_outcome(owner, added))
    assert outcomes == ["waiting", "waiting", "include"]


def test_the_vote_of_someone_who_has_left_does_not_stand_in_for_a_member(owner, ben):
    cy, first = invite_reviewer(owner, "cy"), get_pilot_ids(owner)[0]
    record_vote(cy, first, "include")
    change_role(member=owner, colleague=cy, role=None)
    record_vote(owner, first, "include")
    assert get_outcome(owner, first) == "waiting"


def test_the_overview_says_whom_the_pilot_waits_for(client, owner):
    set_protocol(owner, pilot_size=2)
    record_vote(owner, get_pilot_ids(owner)[0], "include")
    overview = build_url("overview", owner)
    assert "waits for ada (1 record), and for another reviewer to join" in client.get(overview).text
    ben = invite_reviewer(owner, "ben")
    assert "waits for ada (1 record), ben (2 records)." in client.get(overview).text
    for pk in get_pilot_ids(owner):
        for member in (owner, ben):
            record_vote(member, pk, "include")
    assert "The pilot waits" not in client.get(overview).text


def test_ending_a_pilot_is_previewed_and_logs_the_votes_that_it_shows(owner, ben):
    first = get_pilot_ids(owner)[0]
    record_vote(ben, first, "include")
    save_settings = open_settings(owner)
    assert (
        "1 half-screened title and abstract record will close" in save_settings(pilot_size=0).text
    )
    assert get_outcome(owner, first) == "waiting"
    save_settings(pilot_size=0, confirmed="pilot_size=0")
    assert get_outcome(owner, first) == "include"
    assert "Ending the pilot closed 1 " in owner.review.events.get(kind="blinding").text


def test_a_role_change_that_closes_pilot_records_is_logged(owner, ben):
    cy, first = invite_reviewer(owner, "cy"), get_pilot_ids(owner)[0]
    for member in (ben, cy):
        record_vote(member, first, "include")
    change_role(member=owner, colleague=cy, role="owner")
    change_role(member=owner, colleague=owner, role="viewer")
    assert get_outcome(owner, first) == "include"
    assert "A change to the team closed 1 " in owner.review.events.get(kind="blinding").text


def test_undoing_a_merge_leaves_a_pilot_vote_in_the_pilot(owner, ben):
    first = get_pilot_ids(owner)[0]
    record_vote(ben, first, "include")
    fuller_id = add_fuller_copy(owner, first)
    unmerge_citation(member=owner, citation_id=first)
    assert get_outcome(owner, first) == "waiting"
    assert fuller_id not in get_pilot_ids(owner)


def test_requiring_two_reviewers_shows_what_it_unsettles_first(owner):
    ids = get_pool_ids(owner)
    for pk in ids[:3]:
        record_vote(owner, pk, "include")
    record_vote(owner, ids[0], "include", stage="full-text")
    save_settings = open_settings(owner)
    preview = save_settings(abstract_reviewers=2, title="Falls at home").text
    assert "3 settled title and abstract decisions will wait for another vote." in preview
    assert "1 full-text decision will not count until" in preview
    assert 'value="Falls at home"' in preview
    assert get_outcome(owner, ids[0]) == "include"
    assert 'value="abstract_reviewers=2"' in preview
    assert save_settings(abstract_reviewers=2, confirmed="full_text_reviewers=2").status_code == 200
    assert save_settings(abstract_reviewers=2, confirmed="abstract_reviewers=2").status_code == 302
    assert get_outcome(owner, ids[0]) == "waiting"


def test_a_change_without_effect_on_decisions_needs_no_confirmation(owner):
    record_vote(owner, get_pool_ids(owner)[0], "include")
    assert open_settings(owner)(full_text_reviewers=2, pilot_size=3).status_code == 302


def test_a_pilot_that_is_started_again_draws_new_records(owner, ben):
    ended_ids = get_pilot_ids(owner)
    for pk in ended_ids:
        record_vote(owner, pk, "include")
    for size in (0, 2):
        set_protocol(owner, pilot_size=size)
    assert len(get_pilot_ids(owner)) == 4
    assert [get_outcome(owner, pk) for pk in ended_ids] == ["include", "include"]
