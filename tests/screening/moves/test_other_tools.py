"""Covidence's lists, Abstrackr's votes and ASReview's projects each arrive at their own stage."""

import pytest

from screening.core.exceptions import ActionError
from tests.api_calls import call_api
from tests.citesift.bibliography.test_screening_tools import PROJECT_DIRECTORY
from tests.pages import get_methods_text
from tests.reviews import build_url, get_prisma_counts, set_protocol
from tests.screening.moves.steps import (
    RECORDS,
    count_outcomes,
    get_ids,
    list_votes,
    move,
    undo,
    upload,
    write_covidence_csv,
    write_csv,
)


def test_each_covidence_list_goes_into_its_own_stage(client, owner):
    contents = {
        "screen": write_covidence_csv(RECORDS[:1]),
        "irrelevant": write_covidence_csv(RECORDS[1:6]),
        "select": write_covidence_csv(RECORDS[6:8]),
        "excluded": write_covidence_csv(
            RECORDS[8:11], notes="Exclusion reason: Wrong setting; A hospital; ", tags="a; b"
        ),
        "included": write_covidence_csv(RECORDS[11:15]),
    }
    sources = {}
    for name, content in contents.items():
        sources[name] = upload(owner, content, f"review_12_{name}_csv_20240130175158.csv")
        preview = move(owner, sources[name])
    assert count_outcomes(owner) == {
        ("abstract", "exclude"): 5,
        ("abstract", "include"): 9,
        ("full-text", "exclude"): 3,
        ("full-text", "include"): 4,
    }
    unread_counts = {("abstract", "unread"): 1, ("full-text", "unread"): 2}
    assert +preview.after == {**count_outcomes(owner), **unread_counts}
    assert get_prisma_counts(owner)["Wrong setting"] == 3
    assert "Decisions on 7 reports were imported from Covidence." in get_methods_text(owner)

    page = client.get(build_url("citation", owner, get_ids(sources["excluded"])[0]))
    assert [tag.name for tag in page.context["tags"]] == ["a", "b"]
    assert "Study in Covidence:</strong> Study 1" in page.text
    assert page.context["history"][0].note == "A hospital"
    undo(owner, sources["excluded"])
    assert count_outcomes(owner).total() == 15


def test_a_renamed_covidence_file_needs_its_list_to_be_chosen(client, owner):
    source = upload(owner, write_covidence_csv(RECORDS[:2]), "ours.csv")
    with pytest.raises(ActionError, match="Choose the Covidence list"):
        move(owner, source)
    assert client.get(build_url("source_move", owner, source.pk)).context["preview"] is None
    preview = call_api(owner, f"imports/{source.pk}/move/preview", covidence_list="irrelevant")
    assert preview["after"]["abstract"]["exclude"] == 2


def test_abstrackrs_consensus_settles_a_conflict(owner):
    header = ["(internal) id", "title", "consensus", "ada", "year", "outcome notes (year)"]
    cells = [
        ["1", "1", "1"],
        ["-1", "1", "-1"],
        ["x", "0", "-1"],
        ["o", "o", "1"],
        ["1", "-1", "o"],
    ]
    rows = [[n, RECORDS[n].title, *row, "Falls" if n == 1 else ""] for n, row in enumerate(cells)]
    preview = move(owner, upload(owner, write_csv(header, rows)), ada=owner)
    outcomes = owner.review.decisions.order_by("citation").values_list("outcome", flat=True)
    assert list(outcomes) == ["include", "exclude", "conflict", "waiting", "waiting"]
    assert preview.overruled_count == 1
    assert (RECORDS[1].title, "abstract", "year", "exclude", "", "Outcome: Falls") in list_votes(
        owner
    )
    assert "1 was in conflict and settled by adjudication." in get_methods_text(owner)


def test_an_asreview_project_keeps_its_order_of_labelling(owner):
    set_protocol(owner, abstract_reviewers=1)
    source = upload(owner, (PROJECT_DIRECTORY / "v3.asreview").read_bytes(), "falls.asreview")
    move(owner, source, **{"ASReview reviewer": owner})
    ids, labels = get_ids(source), call_api(owner, "labels")["items"]
    expected_order = [4, 1, 5, 0]
    assert [ids.index(label["citation_id"]) for label in labels] == expected_order
    decisions = owner.review.decisions.order_by("read_at")
    assert [ids.index(decision.citation_id) for decision in decisions] == expected_order
    assert [label["reviewer_name"] for label in labels] == ["ada"] * 3 + ["ASReview user 7"]
    assert labels[1]["note"] == 'Too young\n"quoted"'
    assert labels[0]["made_at"].startswith("2027-01-08")
    assert not any(decision.is_draw for decision in decisions)
    assert owner.review.citation_tags.get(citation=ids[4]).tag.name == "RCT"
