"""Each compiled query returns what the ORM returns, and a misuse of the mechanism raises."""

import operator
from inspect import signature
from itertools import product
from pathlib import Path

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from screening.core import compiled_queries
from screening.core.audit import record_audit_event
from screening.core.compiled_queries import CompiledQuery, build_instance
from screening.decisions.assignment import assign_next_citation
from screening.duplicates.actions import merge_citations
from screening.models import Citation, Label, Membership, Review
from screening.registries.stages import STAGES
from screening.reviews.synthetic_records import generate_records
from tests.pages import open_screen
from tests.reviews import (
    add_member,
    get_pilot_ids,
    get_pool_ids,
    make_review,
    record_vote,
    run_jobs,
    set_protocol,
)

PROJECT_ROOT = Path(__file__).parents[3]
# Each is called with every combination of the `argument_values` that its parameters name.
TESTED_QUERIES = [
    compiled_queries.list_membership_with_review,
    compiled_queries.lock_review_row,
    compiled_queries.list_group_rows,
    compiled_queries.list_archive_times,
    compiled_queries.list_decisions_with_votes,
    compiled_queries.list_open_ids,
    compiled_queries.list_awaiting_ids,
    compiled_queries.list_first_pilot_id,
    compiled_queries.list_lowest_open_id,
    compiled_queries.list_colleague_assignments,
    compiled_queries.read_queue_bytes,
    compiled_queries.list_card_citation,
    compiled_queries.list_last_vote,
    compiled_queries.list_counters,
]


@pytest.fixture
def argument_values(owner):
    """Map parameter names to values from two reviews, one with every kind of screening state."""
    ben = add_member(owner, "ben")
    set_protocol(owner, abstract_reviewers=2, full_text_reviewers=2, pilot_size=2)
    pilot_ids = get_pilot_ids(owner)
    ids = [pk for pk in get_pool_ids(owner) if pk not in pilot_ids]
    for citation_id in (*ids[:3], pilot_ids[0]):
        record_vote(owner, citation_id, "include", note="100% sure")
    for citation_id, verdict in zip(ids[:3], ["include", "maybe", "exclude"], strict=True):
        record_vote(ben, citation_id, verdict)
    record_vote(ben, ids[3], "exclude", reason="Wrong outcome")
    record_vote(owner, ids[4], None, note="A draft")
    record_vote(owner, ids[0], "include", stage="full-text")
    merge_citations(member=owner, first_id=ids[2], second_id=ids[5])
    record_audit_event(owner.review, ben.user, "archive", "Downloaded the archive.")
    run_jobs()
    assign_next_citation(member=owner, stage="abstract")
    assign_next_citation(member=ben, stage="full-text")
    other_member = make_review(owner.user, generate_records(5))
    other_ids = get_pool_ids(other_member)
    record_vote(other_member, other_ids[0], "include")
    return {
        "member": [owner, ben, other_member],
        "user_id": [owner.user_id, ben.user_id],
        "review_id": [owner.review_id, other_member.review_id, 0],
        "stage": list(STAGES),
        "citation_id": [ids[0], ids[2], ids[4], ids[5], ids[6], other_ids[0], 0],
        "citation_ids": [ids[:1], ids[:3], ids[1:5], [*ids[:7], *pilot_ids, *other_ids]],
        "only_awaiting": [False, True],
        "after_id": [0, ids[3]],
        "excluded_ids": [[0], [ids[0], ids[3], ids[4]]],
        "start": [1, 17, 10_001],
        "length": [8, 128],
    }


def list_test_ids():
    return [query.build_queryset.__name__ for query in TESTED_QUERIES]


@pytest.mark.parametrize("query", TESTED_QUERIES, ids=list_test_ids())
def test_a_compiled_query_returns_the_rows_of_the_orm(query, argument_values):
    parameter_names = signature(query.build_queryset).parameters
    nonempty_results = set()
    for arguments in product(*(argument_values[name] for name in parameter_names)):
        queryset = query.build_queryset(*arguments)
        expected, actual = list(queryset), query(*arguments)
        if not queryset.ordered:
            expected, actual = sorted(expected, key=str), sorted(actual, key=str)
        assert actual == expected, arguments
        if expected:
            nonempty_results.add(str(expected))
    assert nonempty_results, "`argument_values` must make this query return rows"


def test_every_compiled_query_is_compared_with_the_orm():
    defined_names = [
        name for name, value in vars(compiled_queries).items() if isinstance(value, CompiledQuery)
    ]
    assert sorted(defined_names) == sorted(list_test_ids())


def test_no_other_module_compiles_queries():
    paths = [
        path.relative_to(PROJECT_ROOT).as_posix()
        for package in ("citesift", "citesift_site", "experiments", "screening")
        for path in (PROJECT_ROOT / package).rglob("*.py")
        if any(name in path.read_text("utf-8") for name in ("CompiledQuery", "get_compiler"))
    ]
    assert paths == ["screening/core/compiled_queries.py"]


def test_instances_have_the_field_values_of_the_orm(owner, argument_values):
    (row,) = compiled_queries.lock_review_row(owner.review_id)
    actual, expected = build_instance(Review, row), Review.objects.get(pk=owner.review_id)
    assert vars(actual) | {"_state": None} == vars(expected) | {"_state": None}


def test_the_review_lock_is_a_row_lock_where_the_database_has_them(owner):
    with CaptureQueriesContext(connection) as statements:
        compiled_queries.lock_review_row(owner.review_id)
    has_row_lock = statements[0]["sql"].endswith("FOR NO KEY UPDATE")
    assert has_row_lock == connection.features.has_select_for_update


def test_the_sql_is_generated_once_for_lists_of_the_same_padded_length(owner):
    ids, calls = get_pool_ids(owner), []

    @CompiledQuery
    def list_ids(citation_ids):
        calls.append(citation_ids)
        return Citation.objects.filter(pk__in=citation_ids).order_by("pk").values_list("pk")

    for requested_ids in (ids[:3], ids[3:7]):
        assert list_ids(requested_ids) == [(pk,) for pk in requested_ids]
    assert len(calls) == 1


MISUSES = {
    "if": lambda value: 1 if value else 0,
    "equal": lambda value: value == 1,
    "unequal": lambda value: value != 1,
    "less": lambda value: value < 1,
    "reflected_less": lambda value: operator.lt(1, value),
    "in_list": lambda value: value in [1, 2],
    "in_set": lambda value: value in {1, 2},
    "add": lambda value: value + 1,
    "reflected_subtract": lambda value: 1 - value,
    "multiply": lambda value: value * 2,
    "floor_divide": lambda value: value // 2,
    "negate": operator.neg,
    "format": lambda value: f"ranking:{value}",
    "str": str,
    "int": int,
    "len": len,
    "iterate": list,
    "index": lambda value: value[0],
}


@pytest.mark.parametrize("misuse", MISUSES.values(), ids=MISUSES)
@pytest.mark.parametrize("argument", [1, [1, 2], Membership(pk=1)], ids=["int", "list", "member"])
def test_using_the_value_of_a_placeholder_raises(misuse, argument):
    with pytest.raises(TypeError, match="cannot test, compare"):
        CompiledQuery(misuse)(argument)


def test_using_the_value_of_a_members_id_raises():
    with pytest.raises(TypeError, match="cannot test, compare"):
        CompiledQuery(lambda member: member.user_id or 0)(Membership(pk=1))


def test_a_member_has_only_ids():
    query = CompiledQuery(lambda member: Citation.objects.filter(title=member.role))
    with pytest.raises(AttributeError, match="role"):
        query(Membership(pk=1))


def test_an_empty_list_raises():
    with pytest.raises(ValueError, match="empty list"):
        compiled_queries.list_decisions_with_votes([])


@pytest.mark.parametrize(
    "argument", [None, "text", 1.5, (1,), {1}, ["1"], [True], F("pk"), Label()]
)
def test_an_unsupported_argument_raises(argument):
    with pytest.raises(TypeError, match="takes a Membership, an int"):
        compiled_queries.list_group_rows(argument)


def test_a_keyword_argument_raises():
    with pytest.raises(TypeError, match="no keyword arguments: citation_id"):
        compiled_queries.list_group_rows(citation_id=1)


@pytest.mark.parametrize(
    "build_queryset",
    [Citation.objects.all, lambda: Citation.objects.values_list("pk", flat=True)],
    ids=["instances", "flat"],
)
def test_a_queryset_that_does_not_yield_tuples_raises(build_queryset):
    with pytest.raises(TypeError, match="must end in values_list"):
        CompiledQuery(build_queryset)()


def test_ids_beyond_64_bits_match_no_row(client, owner):
    assert client.get(f"/reviews/{2**63}/").status_code == 404
    assert open_screen(owner).submit_decision(citation=2**63, verdict="include").status_code == 409
