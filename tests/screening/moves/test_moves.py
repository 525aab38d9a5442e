"""A half-screened Rayyan review keeps its votes, through undo, merges, archives and settings."""

import pytest

from citesift.accounts.models import User
from citesift.jobs.runner import JobContext
from screening.core.exceptions import ActionError, StaleStateError
from screening.duplicates.actions import unmerge_citation
from screening.imports.actions import (
    choose_decisions,
    remove_source,
    request_reimport,
    restore_source,
)
from screening.imports.moves.actions import MoveChoices, move_in, undo_move
from screening.reviews.deletion import delete_review
from screening.stopping.queries import get_stopping_status
from screening.teams.actions import accept_invitation, create_invitation, find_invitation
from screening.teams.agreement import iterate_visible_agreements
from tests.api_calls import call_api, create_api_client
from tests.pages import get_methods_text
from tests.reviews import (
    add_fuller_copy,
    add_member,
    build_url,
    get_outcome,
    make_client,
    make_user,
    parse_csv_rows,
    record_vote,
    run_jobs,
    set_protocol,
)
from tests.sample_site import MARKUP
from tests.screening.archive.steps import copy_review
from tests.screening.moves.steps import (
    count_outcomes,
    format_rayyan_note,
    get_ids,
    list_votes,
    move,
    undo,
    upload,
    write_rayyan_csv,
)
from tests.security.checks import check_response

EXCLUSION = {"reasons": "wrong population,too old", "notes": {"Ben": "Adults only"}}
NOTES = [
    *[format_rayyan_note(Ada="Included", Ben="Included", labels="RCT,rct,Falls")] * 4,  # 0-3
    *[format_rayyan_note(Ada="Excluded", Ben="Excluded", **EXCLUSION)] * 6,  # 4-9
    *[format_rayyan_note(Ada="Included", Ben="Excluded", **EXCLUSION)] * 2,  # 10-11
    *[format_rayyan_note(Ben="Maybe")] * 3,  # 12-14
    format_rayyan_note(Ada="Excluded"),  # 15
    *[format_rayyan_note()] * 4,  # 16-19
]
EXPECTED_OUTCOMES = {
    ("abstract", "include"): 4,
    ("abstract", "exclude"): 6,
    ("abstract", "conflict"): 2,
    ("abstract", "waiting"): 4,
}


@pytest.fixture
def source(owner):
    return upload(owner, write_rayyan_csv(NOTES))


def replace_placeholder(owner, username):
    secret = create_invitation(
        member=owner, role="reviewer", replaces=owner.review.placeholders.get()
    )
    accept_invitation(invitation=find_invitation(secret), user=(user := make_user(username)))
    return owner.review.memberships.get(user=user)


def test_votes_stay_votes_with_their_reasons_notes_and_tags(client, owner, source):
    preview = move(owner, source, Ada=owner)
    assert count_outcomes(owner) == EXPECTED_OUTCOMES
    assert +preview.before == {("abstract", "unread"): 20}
    assert +preview.after == EXPECTED_OUTCOMES | {
        ("abstract", "unread"): 4,
        ("full-text", "unread"): 4,
    }
    assert (preview.vote_count, preview.note_count, preview.tagged_count) == (28, 8, 4)

    conflict = client.get(build_url("conflicts", owner)).text
    assert "wrong population; too old" in conflict
    assert "Adults only" in conflict
    (pair,) = iterate_visible_agreements(owner)
    assert (pair.agreement.record_count, pair.agreement.kappa) == (12, pytest.approx(2 / 3))
    page = client.get(build_url("citation", owner, get_ids(source)[0]))
    assert [tag.name for tag in page.context["tags"]] == ["Falls", "RCT"]
    assert set(source.citations.values_list("notes", flat=True)) == {"Cited By: 3"}


def test_reports_name_the_tool_and_claim_no_independence(client, owner, source):
    ben = add_member(owner, "ben")
    move(owner, source, Ada=owner, Ben=ben)
    record_vote(owner, get_ids(source)[12], "include")
    text = get_methods_text(owner)
    assert "carried out in Rayyan and CiteSift" in text
    assert "We imported 28 votes on 16 records that had been made in Rayyan." in text
    assert "with imported votes as they stood at export, was 85% on 13 records" in text
    assert "independent" not in text

    for member in (owner, ben):
        record_vote(member, get_ids(source)[16], "exclude")
    assert "Where all votes were given in CiteSift, reviewers voted indep" in get_methods_text(
        owner
    )
    rows = parse_csv_rows(client.get(build_url("audit_csv", owner)))
    moved_count = sum((row["origin"], row["tool"]) == ("moved", "Rayyan") for row in rows)
    assert moved_count == 26  # two of Ben's votes are still hidden
    assert any("“Ben” is ben." in row["text"] for row in rows)


def test_an_invited_person_owns_the_placeholders_votes(owner, source):
    move(owner, source, Ada=owner)
    ben, conflict_id = replace_placeholder(owner, "ben"), get_ids(source)[10]
    assert owner.review.votes.filter(reviewer=ben.user).count() == 15
    record_vote(ben, conflict_id, "include", origin="picked")
    assert get_outcome(owner, conflict_id) == "include"
    assert call_api(ben, "next", any=1)["citation"]["id"] in get_ids(source)[15:]

    undo(owner, source)
    assert make_client(owner).get(build_url("source_move", owner, source.pk)).context[
        "form"
    ].build_choices().people == {"Ada": owner.user, "Ben": ben.user}


def test_a_placeholder_is_not_replaced_while_its_votes_are_being_stored(client, owner, source):
    choices = MoveChoices({"Ada": owner.user}, "abstract", "", True)
    move_in(member=owner, source=source, choices=choices)
    assert "Invite them" not in client.get(source.get_absolute_url()).text
    with pytest.raises(ActionError, match="still being moved"):
        replace_placeholder(owner, "early")
    run_jobs()
    assert "Invite them" in client.get(source.get_absolute_url()).text
    ben = replace_placeholder(owner, "ben")
    assert owner.review.votes.filter(reviewer=ben.user).count() == 15


def test_moved_votes_are_no_draws(client, owner, source):
    move(owner, source, same_search=False, Ada=owner)
    record_vote(owner, get_ids(source)[12], "include")
    figures = get_stopping_status(owner.review).figures
    assert (figures.draws, figures.found) == (0, 0)
    client.post(build_url("source_move_search", owner, source.pk), {"same_search": "true"})
    figures = get_stopping_status(owner.review).figures
    assert (figures.draws, figures.found) == (0, 5)


def test_a_move_and_its_undo_restart_the_stopping_rule(owner, source):
    ben, ids = add_member(owner, "ben"), get_ids(source)

    def count_draws():
        return get_stopping_status(owner.review).figures.draws

    for member in (owner, ben):
        record_vote(member, ids[16], "exclude")
    assert count_draws() == 1
    move(owner, source)
    assert count_draws() == 0
    for member in (owner, ben):
        record_vote(member, ids[12], "include")
    undo(owner, source)
    assert (get_outcome(owner, ids[12]), count_draws()) == ("include", 0)


def test_undo_leaves_only_what_was_done_here(client, owner, source):
    move(owner, source, Ada=owner)
    ids = get_ids(source)
    record_vote(owner, ids[12], "include")
    record_vote(owner, ids[10], "exclude", origin="adjudicated")
    undo(owner, source)
    assert count_outcomes(owner) == {("abstract", "waiting"): 1}
    assert [vote[2:4] for vote in list_votes(owner)] == [("ada", "include")]
    assert not owner.review.tags.exists()
    assert not list(iterate_visible_agreements(owner))
    assert "Rayyan" not in get_methods_text(owner)
    assert len(client.get(build_url("team", owner)).context["people"]) == 1
    assert owner.review.labels.filter(origin="revoked").count() == 28

    move(owner, source, Ben=owner)
    assert get_outcome(owner, ids[12]) == "waiting"


def test_undo_returns_to_the_files_kept_decisions(owner, source):
    choose_decisions(member=owner, source=source, decisions="keep")
    run_jobs()
    kept_outcomes = count_outcomes(owner)
    assert kept_outcomes.total() == 14
    assert +move(owner, source, Ada=owner).after >= count_outcomes(owner)
    assert count_outcomes(owner) == EXPECTED_OUTCOMES
    labels = call_api(add_member(owner, "cy"), "labels?limit=999")["items"]
    assert {label["citation_id"] for label in labels} == set(get_ids(source)[:10])
    undo(owner, source)
    assert (count_outcomes(owner), source.is_same_search) == (kept_outcomes, False)


def test_a_vote_given_here_stands_and_a_draft_note_is_kept(owner, source):
    ids = get_ids(source)
    record_vote(owner, ids[0], "exclude")
    record_vote(owner, ids[1], None, note="Check the dose")
    assert move(owner, source, Ada=owner).skipped_count == 1
    assert get_outcome(owner, ids[0]) == "conflict"
    vote = owner.review.votes.get(citation=ids[1], reviewer=owner.user)
    assert (vote.verdict, vote.note) == ("include", "Check the dose")


def test_votes_and_tags_survive_merges_removal_and_protocol_changes(client, owner, source):
    move(owner, source, Ada=owner)
    first_id = get_ids(source)[0]
    fuller_id = add_fuller_copy(owner, first_id)
    assert len(client.get(build_url("citation", owner, fuller_id)).context["tags"]) == 2
    assert count_outcomes(owner) == EXPECTED_OUTCOMES
    unmerge_citation(member=owner, citation_id=first_id)
    assert not client.get(build_url("citation", owner, fuller_id)).context["tags"]

    record_vote(owner, get_ids(source)[10], "exclude", origin="adjudicated")
    expected = count_outcomes(owner)
    for action in (remove_source, restore_source):
        action(member=owner, source=source)
        run_jobs()
    set_protocol(owner, abstract_reviewers=1)
    assert count_outcomes(owner)["abstract", "maybe"] == 3
    set_protocol(owner, abstract_reviewers=2)
    assert count_outcomes(owner) == expected
    assert owner.review.citation_tags.count() == 8


def test_an_archive_keeps_the_move_which_can_be_undone_there(client, owner, source):
    move(owner, source, Ada=owner)
    for pk in get_ids(source)[12:15]:  # so that no vote is hidden, and the archive needs no consent
        record_vote(owner, pk, "include")
    copy = copy_review(client, owner)
    assert list_votes(copy) == list_votes(owner)
    assert copy.review.citation_tags.count() == 8
    assert get_methods_text(copy) == get_methods_text(owner)
    undo(copy, copied_source := copy.review.sources.get())
    assert count_outcomes(copy) == {("abstract", "waiting"): 3}
    assert move(copy, copied_source, Ada=copy).vote_count == 28
    delete_review(member=copy, typed_title=copy.review.title)
    run_jobs()
    assert list(User.objects.filter(is_placeholder=True)) == [owner.review.placeholders.get()]


def test_an_interrupted_job_stores_each_vote_once(owner, source, monkeypatch):
    monkeypatch.setattr("screening.imports.tasks.files.LABEL_BATCH_SIZE", 6)
    move_in(member=owner, source=source, choices=MoveChoices({"Ada": owner.user}))
    with monkeypatch.context() as patch:
        patch.setattr(JobContext, "report_progress", lambda *_: 1 / 0)
        run_jobs()
    assert 0 < owner.review.labels.count() <= 12
    make_client(owner).post(build_url("source_retry", owner, source.pk))
    run_jobs()
    assert (owner.review.labels.count(), owner.review.citation_tags.count()) == (28, 8)


def test_full_text_votes_go_into_that_stage(owner):
    notes = [
        format_rayyan_note(Ada="Excluded", Ben="Excluded", reasons="no control,too old"),
        format_rayyan_note(Ben="Excluded", reasons="No control"),
        format_rayyan_note(Ada="Maybe", Ben="Included"),
        format_rayyan_note(),
    ]
    source = upload(owner, write_rayyan_csv(notes))
    preview, ids = move(owner, source, "full-text", Ada=owner), get_ids(source)
    assert (preview.new_reasons, preview.full_text_maybe_count) == (["no control"], 1)
    record_vote(owner, ids[1], "exclude", stage="full-text", reason="no control")
    assert count_outcomes(owner) == {
        ("abstract", "include"): 4,
        ("full-text", "exclude"): 2,
        ("full-text", "waiting"): 1,
    }
    notes = {vote[5] for vote in list_votes(owner)}
    assert notes == {"", "Further reasons: too old.", "Maybe in Rayyan."}


def test_the_page_moves_only_the_choices_that_it_has_previewed(client, owner, source):
    url = build_url("source_move", owner, source.pk)
    page = client.get(url)
    fields = {**page.context["form"].data, "previewed": page.context["digest"], "confirmed": ""}
    page = client.post(url, fields | {"stage": "full-text"})
    assert "Nothing is moved yet" in page.text
    page = client.post(url, fields | {"person_0": owner.user_id, "person_1": owner.user_id})
    assert "ada is chosen for 2 names" in page.text
    assert not owner.review.placeholders.exists()
    client.post(url, fields)
    run_jobs()
    assert count_outcomes(owner) == EXPECTED_OUTCOMES


def test_a_moved_import_refuses_stale_and_conflicting_requests(owner, source):
    move(owner, source)
    with pytest.raises(StaleStateError):
        move(owner, source)
    with pytest.raises(StaleStateError):
        undo_move(member=owner, source=source, base="an earlier move")
    with pytest.raises(ActionError, match="Undo the move first"):
        choose_decisions(member=owner, source=source, decisions="keep")
    with pytest.raises(ActionError, match="Undo the move first"):
        request_reimport(member=owner, source=source, options={})
    undo_move(member=owner, source=source)
    with pytest.raises(ActionError, match="has not finished"):
        move(owner, source)


def test_the_api_previews_moves_and_undoes(owner, source):
    report = call_api(owner, f"imports/{source.pk}")
    assert (report["tool"], report["voters"]) == ("Rayyan", {"Ben": 15, "Ada": 13})
    api, body = create_api_client(owner), {"people": {"Ada": "ada"}}
    url = f"/api/reviews/{owner.review_id}/imports/{source.pk}/move"
    preview = call_api(owner, f"imports/{source.pk}/move/preview", **body)
    assert preview["after"]["abstract"]["conflict"] == 2
    make_user("eve")
    for people in ({"Ada": "eve"}, {"Ada": ""}, {"Zed": "ada"}):
        assert api.post(url, {"people": people}, content_type="application/json").status_code == 422
    assert api.post(url, body, content_type="application/json").json()["is_moved"]
    run_jobs()
    label = call_api(owner, "labels")["items"][1]
    assert (label["reviewer_name"], label["origin"], label["tool"]) == ("Ben", "moved", "Rayyan")
    assert api.post(f"{url}/undo").status_code == 202
    run_jobs()
    assert not count_outcomes(owner)


def test_markup_in_names_reasons_notes_and_labels_stays_text(client, owner):
    quoted = MARKUP.replace('"', '\\"')
    note = format_rayyan_note(MARKUP, MARKUP, {quoted: quoted}, **{quoted: "Excluded"})
    source = upload(owner, write_rayyan_csv([note]))
    set_protocol(owner, abstract_reviewers=1)
    responses = [client.get(build_url("source_move", owner, source.pk))]
    move(owner, source)
    responses += [client.get(build_url(name, owner)) for name in ("audit", "audit_csv", "team")]
    responses.append(client.get(source.get_absolute_url()))
    responses.append(client.get(build_url("citation", owner, get_ids(source)[0])))
    for response in responses:
        assert b"injected" in check_response(response)[1]
