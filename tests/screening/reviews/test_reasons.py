"""Exclusion reasons keep their identity, and stay with the verdict that they were given for."""

import pytest

from screening.core.exceptions import ActionError
from tests.pages import open_citation, open_screen
from tests.reviews import (
    add_member,
    build_url,
    get_outcome,
    get_pool_ids,
    get_prisma_counts,
    record_vote,
    set_protocol,
)

POPULATION = {"key": 1, "base_name": "Wrong population"}
OUTCOME = {"key": 4, "base_name": "Wrong outcome"}


@pytest.fixture
def edit_reason(client, owner):
    def edit_reason(**fields):
        response = client.post(build_url("reasons", owner), fields, follow=True)
        owner.review.refresh_from_db()
        return response

    return edit_reason


@pytest.fixture
def passed_ids(owner):
    ids = get_pool_ids(owner)[:3]
    for pk in ids:
        record_vote(owner, pk, "include")
    return ids


@pytest.fixture
def ben(owner):
    set_protocol(owner, full_text_reviewers=2)
    return add_member(owner, "ben")


def exclude_full_text(member, citation_id, reason, **options):
    record_vote(member, citation_id, "exclude", stage="full-text", reason=reason, **options)


def test_a_renamed_reason_keeps_one_count_and_makes_no_conflict(
    owner, ben, passed_ids, edit_reason
):
    settled, half_assessed, from_stale_page = passed_ids
    for pk in passed_ids:
        exclude_full_text(owner, pk, "Wrong outcome")
    exclude_full_text(ben, settled, "Wrong outcome")
    edit_reason(**OUTCOME, action="rename", name="No falls outcome")
    exclude_full_text(ben, half_assessed, "No falls outcome")
    exclude_full_text(ben, from_stale_page, "Wrong outcome")
    counts = get_prisma_counts(owner)
    assert counts["No falls outcome"] == 3
    assert "Wrong outcome" not in counts


def test_a_former_name_can_be_given_to_another_reason(owner, passed_ids, edit_reason):
    exclude_full_text(owner, passed_ids[0], "Wrong outcome")
    edit_reason(**OUTCOME, action="rename", name="No falls outcome")
    edit_reason(names="Wrong outcome")
    exclude_full_text(owner, passed_ids[1], "Wrong outcome")
    counts = get_prisma_counts(owner)
    assert [counts["No falls outcome"], counts["Wrong outcome"]] == [1, 1]


def test_a_rename_reaches_typed_abstract_reasons(owner, edit_reason):
    before_adding, after_adding = get_pool_ids(owner)[:2]
    record_vote(owner, before_adding, "exclude", reason="animal study")
    edit_reason(names="Animal study\r\n\r\nLetter")
    record_vote(owner, after_adding, "exclude", reason="ANIMAL  STUDY")
    edit_reason(key=7, base_name="Animal study", action="rename", name="Not in humans")
    assert list(owner.review.decisions.values_list("reason", flat=True)) == ["Not in humans"] * 2


def test_reasons_are_reordered_removed_and_offered_again(owner, passed_ids, edit_reason):
    exclude_full_text(owner, passed_ids[0], "Wrong outcome")
    edit_reason(**POPULATION, action="up")
    edit_reason(**POPULATION, action="down")
    assert owner.review.reasons[:2] == ["Wrong intervention", "Wrong population"]
    edit_reason(**OUTCOME, action="remove")
    assert get_prisma_counts(owner)["Wrong outcome"] == 1
    with pytest.raises(ActionError, match="choose a reason"):
        exclude_full_text(owner, passed_ids[1], "Wrong outcome")
    edit_reason(**OUTCOME, action="offer")
    exclude_full_text(owner, passed_ids[1], "Wrong outcome")
    assert get_prisma_counts(owner)["Wrong outcome"] == 2


def test_merging_settles_conflicts_and_keeps_adjudications(owner, ben, passed_ids, edit_reason):
    disputed, adjudicated = passed_ids[:2]
    for pk in (disputed, adjudicated):
        exclude_full_text(owner, pk, "Wrong outcome")
        exclude_full_text(ben, pk, "Wrong population")
    record_vote(owner, adjudicated, "include", stage="full-text", origin="adjudicated")
    edit_reason(**OUTCOME, action="merge", target_key=1)
    assert get_prisma_counts(owner)["Wrong population"] == 1
    assert get_outcome(owner, adjudicated, "full-text") == "include"

    preview = edit_reason(**OUTCOME, action="separate")
    assert "1 settled full-text decision will be in conflict." in preview.text
    assert get_outcome(owner, disputed, "full-text") == "exclude"
    edit_reason(**OUTCOME, action="separate", confirmed="yes")
    assert get_outcome(owner, disputed, "full-text") == "conflict"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({**OUTCOME, "action": "rename", "name": "wrong  POPULATION"}, "Merge the two"),
        ({**OUTCOME, "action": "rename", "name": " "}, "needs a name"),
        ({**OUTCOME, "action": "merge", "target_key": 4}, "Choose another reason"),
        ({**OUTCOME, "action": "merge"}, "Choose another reason"),
        ({"key": 4, "base_name": "Old name", "action": "remove"}, "renamed meanwhile"),
        ({"names": "x" * 301}, "needs a name"),
    ],
)
def test_an_invalid_edit_changes_nothing(owner, edit_reason, fields, message):
    before = owner.review.reason_list
    assert message in edit_reason(**fields).text
    assert owner.review.reason_list == before


def get_own_reason(owner, stage="abstract"):
    return owner.review.votes.get(stage=stage, reviewer=owner.user).reason


def test_a_reason_does_not_stay_on_a_vote_changed_to_include(owner):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "exclude", reason="Wrong outcome")
    open_citation(owner, first)(verdict="include")
    assert get_own_reason(owner) == ""
    open_citation(owner, first)(reason="A trial after all")
    open_citation(owner, first)(verdict="maybe")
    assert get_own_reason(owner) == "A trial after all"


@pytest.mark.parametrize(("verdict", "expected"), [("include", ""), ("exclude", "Wrong outcome")])
def test_after_an_undo_a_reason_returns_only_with_its_verdict(owner, verdict, expected):
    open_screen(owner).submit_decision(verdict="exclude", reason="Wrong outcome")
    open_screen(owner).undo_decision()
    open_screen(owner).submit_decision(verdict=verdict)
    assert get_own_reason(owner) == expected


def test_a_selected_exclusion_reason_is_dropped_from_an_included_full_text(owner):
    record_vote(owner, get_pool_ids(owner)[0], "include")
    open_screen(owner, "full-text").submit_decision(reason="Wrong outcome")
    open_screen(owner, "full-text").submit_decision(verdict="include")
    assert get_own_reason(owner, "full-text") == ""


def test_a_reason_saved_before_changing_a_vote_to_exclude_goes_with_it(owner):
    first = get_pool_ids(owner)[0]
    for fields in ({"verdict": "include"}, {"reason": "Too young"}, {"verdict": "exclude"}):
        open_citation(owner, first)(**fields)
    assert get_own_reason(owner) == "Too young"
