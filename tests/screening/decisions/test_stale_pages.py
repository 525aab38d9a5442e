"""A page that is out of date, or a note that is only a note, never changes a decision."""

import pytest

from screening.duplicates.actions import merge_citations, unmerge_citation
from screening.models import Citation
from screening.reviews.reasons import remove_reason
from tests.reviews import (
    add_member,
    build_url,
    get_outcome,
    get_pool_ids,
    make_client,
    parse_csv_rows,
    record_vote,
    set_protocol,
)


def post_from_card(member, url, citation, **fields):
    fields = {"citation": citation, "stage": "abstract", **fields}
    return make_client(member).post(url, fields, headers={"X-Deck": "1"})


@pytest.fixture
def conflict(owner):
    set_protocol(owner, abstract_reviewers=2)
    ben, first = add_member(owner, "ben"), get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    record_vote(ben, first, "exclude")
    return ben, first


def test_a_vote_on_a_duplicate_that_was_merged_meanwhile_leaves_the_first_vote_unchanged(owner):
    first, duplicate = get_pool_ids(owner)[:2]
    record_vote(owner, first, "include", note="Key trial")
    merge_citations(member=owner, first_id=first, second_id=duplicate)
    url = build_url("screen", owner, "abstract")
    post_from_card(owner, url, duplicate, note="Duplicate")
    response = post_from_card(owner, url, duplicate, verdict="exclude")
    assert response.status_code == 409
    assert "already: include" in response.text
    assert owner.review.votes.values_list("verdict", "note").get() == (
        "include",
        "Key trial\nDuplicate",
    )


def test_the_second_of_two_adjudicators_is_told_and_can_then_overrule(client, owner, conflict):
    ben, first = conflict
    url = build_url("conflicts", owner)
    post_from_card(owner, url, first, verdict="include", note="Agreed by phone")
    assert (
        parse_csv_rows(client.get(build_url("export", owner, "csv"), {"status": "include"}))[0][
            "note"
        ]
        == "Agreed by phone"
    )
    for verdict in ("exclude", ""):
        assert post_from_card(ben, url, first, verdict=verdict).status_code == 409
    assert get_outcome(owner, first) == "include"

    post_from_card(ben, url, first, verdict="exclude", replace="true")
    assert get_outcome(owner, first) == "exclude"
    assert owner.review.labels.latest("pk").note == ""
    assert client.get(url).context["last"] is None


def test_a_note_neither_settles_a_conflict_nor_moves_a_vote_between_copies(owner):
    first, second, third, fourth = get_pool_ids(owner)[:4]
    record_vote(owner, first, "include", origin="imported")
    record_vote(owner, third, "include")
    for excluded, included in ((second, first), (fourth, third)):
        record_vote(owner, excluded, "exclude")
        merge_citations(member=owner, first_id=included, second_id=excluded)
        record_vote(owner, Citation.objects.get(pk=included).canonical_id, None, note="Seen twice")
    assert get_outcome(owner, Citation.objects.get(pk=first).canonical_id) == "conflict"
    unmerge_citation(member=owner, citation_id=fourth)
    assert get_outcome(owner, third) == "include"
    assert get_outcome(owner, fourth) == "exclude"


def test_a_stale_settings_page_changes_only_what_was_edited(client, owner):
    initial_values = {
        field.name: field.value()
        for field in client.get(build_url("settings", owner)).context["form"]
    }
    set_protocol(owner, abstract_reviewers=2)
    initial = {f"initial-{name}": value for name, value in initial_values.items()}
    client.post(build_url("settings", owner), initial_values | initial | {"title": "Falls at home"})
    owner.review.refresh_from_db()
    assert owner.review.title == "Falls at home"
    assert owner.review.abstract_reviewers == 2


def test_a_note_is_kept_when_its_verdict_is_refused_or_its_reason_is_gone(client, owner):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    fields = {
        "citation": first,
        "stage": "full-text",
        "verdict": "exclude",
        "note": "Long thoughts",
    }
    assert "Your note is saved" in client.post(build_url("label", owner), fields, follow=True).text
    record_vote(owner, first, "exclude", stage="full-text", reason="Wrong outcome")
    remove_reason(member=owner, key=4, base_name="Wrong outcome")
    record_vote(
        owner, first, None, stage="full-text", reason="Wrong outcome", note="Long thoughts, more"
    )
    assert owner.review.votes.get(stage="full-text").note == "Long thoughts, more"
