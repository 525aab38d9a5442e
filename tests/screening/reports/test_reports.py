from xml.etree import ElementTree

import pytest

from screening.reviews.synthetic_records import generate_records
from tests.pages import get_methods_text
from tests.reviews import (
    add_member,
    add_records,
    build_url,
    get_pool_ids,
    get_response_body,
    parse_csv_rows,
    record_vote,
    set_protocol,
)

MARKUP = "<script>\x01&Embase"


@pytest.fixture
def finished(client, owner):
    """The owner of a stopped review: 34 identified, 2 duplicates, and 6 screened by two people."""
    records = generate_records(32, include_fraction=0.3)
    add_records(owner, records[28:31], database=MARKUP)
    register = add_records(owner, records[31:])
    client.post(
        build_url("source_describe", owner, register.pk), {"database": "ICTRP", "is_register": "on"}
    )
    set_protocol(owner, abstract_reviewers=2)
    ben, ids = add_member(owner, "ben"), get_pool_ids(owner)
    for pk, verdict in zip(ids, ["include"] * 4 + ["exclude"] * 2, strict=False):
        record_vote(owner, pk, verdict)
        record_vote(ben, pk, "maybe" if pk == ids[5] else verdict)
    record_vote(ben, ids[5], "exclude", origin="adjudicated")
    record_vote(owner, ids[0], "include", stage="full-text")
    record_vote(owner, ids[1], "exclude", stage="full-text", reason="Wrong outcome")
    record_vote(owner, ids[2], "not-retrieved", stage="full-text")
    client.post(build_url("stop", owner), {"stopped": "early"})
    return owner


def test_the_prisma_counts(client, finished):
    rows = parse_csv_rows(client.get(build_url("prisma_csv", finished)))
    assert {row["detail"] or row["item"]: int(row["count"]) for row in rows} == {
        "Records identified": 34,
        "Database not named": 30,
        MARKUP: 3,
        "ICTRP": 1,
        "Duplicate records removed": 2,
        "Records after duplicates removed": 32,
        "Stopping rule not met: the hypergeometric test for 95% recall at 95% confidence.": 26,
        "Records awaiting screening": 0,
        "Records screened": 6,
        "Records excluded by reviewers": 2,
        "Reports sought for retrieval": 4,
        "Reports not retrieved": 1,
        "Reports awaiting assessment": 1,
        "Reports assessed for eligibility": 2,
        "Reports excluded": 1,
        "Wrong outcome": 1,
        "Reports included": 1,
    }


def test_the_diagram_is_valid_svg_in_which_names_stay_text(client, finished):
    svg = ElementTree.fromstring(get_response_body(client.get(build_url("prisma_svg", finished))))
    texts = [text.replace("\xa0", " ").strip() for text in svg.itertext()]
    assert {"<script> &Embase (n = 3)", "From registers (n = 1)", "Wrong outcome (n = 1)"} <= set(
        texts
    )
    assert "<script>\x01" not in client.get(build_url("report", finished)).text


def test_the_methods_text_says_what_happened(client, finished):
    text = client.get(build_url("report", finished)).context["methods"]
    for fact in (
        "CiteSift 0.",
        "2 reviewers screened the title and abstract of 6 records, each by at least two",
        "1 was in conflict",
        "support vector machine",
        "leaving 26 records unread",
        "1 reviewer assessed the full text of 2 reports.",
        "blinded to each other's votes.",
        "2 duplicates by rule-based matching.",
        "[Not finished: 1 report to go.]",
    ):
        assert fact in text


def test_the_audit_trail_holds_decisions_imports_merges_and_settings(client, finished):
    rows = parse_csv_rows(client.get(build_url("audit_csv", finished)))
    kinds = [row["kind"] for row in rows]
    expected = {"decision": 16, "merge": 2, "settings": 1, "stop": 1}
    assert {kind: kinds.count(kind) for kind in expected} == expected
    assert [row["time"] for row in rows] == sorted((row["time"] for row in rows), reverse=True)
    assert "Imported “search.csv”: 30 records" in client.get(build_url("audit", finished)).text


def test_the_methods_text_claims_no_blinding_or_ranking_that_did_not_happen(client, owner):
    ben, (early, late) = add_member(owner, "ben"), get_pool_ids(owner)[:2]
    # With one reviewer required, this vote settles the record and so becomes visible.
    record_vote(owner, early, "include", origin="picked")
    assert "predicted relevance" not in get_methods_text(owner)
    set_protocol(owner, abstract_reviewers=2)
    record_vote(ben, early, "include")
    assert "could see each other's votes" in get_methods_text(owner)
    for member in (owner, ben):
        record_vote(member, late, "exclude")
    assert "blinded to each other's votes, except for 1 record on which" in get_methods_text(owner)


def test_a_removed_imports_decisions_stay_in_the_audit_trail(client, owner):
    record_vote(add_member(owner, "ben"), get_pool_ids(owner)[0], "include")
    client.post(
        build_url("source_remove", owner, owner.review.sources.get().pk), {"confirmed": "on"}
    )
    assert "include" in [
        row["verdict"] for row in parse_csv_rows(client.get(build_url("audit_csv", owner)))
    ]
