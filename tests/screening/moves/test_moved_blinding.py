"""Neither a moved vote nor the raw text that it came from is shown before blinding allows."""

import pytest

from citesift.accounts.actions import issue_token
from screening.imports.moves.actions import MoveChoices, preview_move
from screening.reviews.actions import set_blinding
from tests.api_calls import call_api
from tests.reviews import add_member, add_records, build_url, record_vote
from tests.screening.decisions.test_blinding import fetch_all_responses
from tests.screening.moves.steps import (
    RECORDS,
    format_rayyan_note,
    get_ids,
    move,
    undo,
    upload,
    write_csv,
    write_rayyan_csv,
)

SECRETS = {"reasons": "covert reason", "labels": "covert label", "notes": {"Ben": "covert note"}}
RAYYAN_FILE = write_rayyan_csv(
    [
        format_rayyan_note(Ben="Excluded", **SECRETS),
        format_rayyan_note(Ben="Excluded", Cy="Included", **SECRETS),
    ]
)
ABSTRACKR_FILE = write_csv(
    ["(internal) id", "title", "tags", "consensus", "Ben", "general notes (Ben)"],
    [[1, RECORDS[0].title, "covert label", "o", "-1", "covert note"]],
)
ASREVIEW_FILE = write_csv(
    ["title", "asreview_label", "asreview_note"], [[RECORDS[0].title, "0", "covert note"]]
)


def find_leaks(client, member, source):
    """Return the URLs whose responses have a word from the file's screening data."""
    responses = fetch_all_responses(member, issue_token(user=member.user, name="test"))
    for name in ("source", "source_move", "source_columns"):
        responses[name] = client.get(build_url(name, member, source.pk)).content
    responses["import"] = str(call_api(member, f"imports/{source.pk}")).encode()
    words = (b"covert", b"RAYYAN-", b"disagree, so", b"1 exclude")
    return {url for url, content in responses.items() if any(word in content for word in words)}


@pytest.mark.parametrize("content", [RAYYAN_FILE, ABSTRACKR_FILE, ASREVIEW_FILE], ids=range(3))
def test_a_colleagues_moved_vote_shows_nowhere_until_blinding_is_lifted(client, owner, content):
    source = upload(owner, content)
    move(owner, source)
    assert find_leaks(client, owner, source) == set()
    set_blinding(member=owner, blinded=False)
    citation_url = build_url("citation", owner, get_ids(source)[0])
    assert {citation_url, "/labels"} <= find_leaks(client, owner, source)


def test_raw_text_shows_nowhere_before_a_move_or_after_its_undo(client, owner):
    source = upload(owner, RAYYAN_FILE)
    assert find_leaks(client, owner, source) == set()
    move(owner, source)
    undo(owner, source)
    assert find_leaks(client, owner, source) == set()


def test_voting_shows_the_records_tags_and_raw_text(client, owner):
    move(owner, source := upload(owner, RAYYAN_FILE))
    record_vote(owner, pk := get_ids(source)[0], "include")
    text = client.get(build_url("citation", owner, pk)).text
    assert '<span class="badge">covert label</span>' in text
    assert "RAYYAN-INCLUSION" in text


def test_a_move_hides_the_raw_text_that_an_earlier_release_kept_in_notes(client, owner):
    old_source = add_records(owner, RECORDS[:2])
    old_source.citations.update(notes=format_rayyan_note(Ben="Excluded", **SECRETS))
    move(owner, source := upload(owner, RAYYAN_FILE))
    assert owner.review.pool_size == 2
    assert find_leaks(client, owner, source) == set()
    assert all("covert note" in citation.file_history for citation in old_source.citations.all())


def test_the_preview_counts_other_peoples_conflicts_as_in_progress(owner):
    preview = move(owner, upload(owner, RAYYAN_FILE))
    assert +preview.after == {("abstract", "waiting"): 2}


def test_the_preview_does_not_tell_how_a_colleague_has_voted_here(owner):
    source = upload(owner, write_rayyan_csv([format_rayyan_note(Ada="Included")]))
    ben, previews = add_member(owner, "ben"), []
    for verdict in ("include", "exclude"):
        record_vote(ben, get_ids(source)[0], verdict)
        choices = MoveChoices({"Ada": owner.user})
        previews.append(preview_move(member=owner, source=source, choices=choices))
    assert previews[0] == previews[1]
    assert previews[0].hidden_count == 1


def test_raw_text_of_an_unknown_stage_stays_hidden_until_the_full_text_vote(client, owner):
    pk = get_ids(upload(owner, RAYYAN_FILE))[0]
    for member in (owner, add_member(owner, "ben")):
        record_vote(member, pk, "include")
    assert "covert" not in client.get(build_url("citation", owner, pk)).text
    record_vote(owner, pk, "include", stage="full-text")
    assert "covert" in client.get(build_url("citation", owner, pk)).text
