"""An update of a review: 20 includes from before, and a new search of 60 records."""

from dataclasses import replace

import pytest

from screening.imports.actions import choose_decisions, remove_source, restore_source
from screening.reviews.synthetic_records import generate_records
from tests.api_calls import call_api
from tests.reviews import (
    add_member,
    add_records,
    build_url,
    make_review,
    record_vote,
    run_jobs,
    set_protocol,
)
from tests.screening.stopping.test_stopping import (
    get_page_text,
    get_status,
    post_stop,
    screen_records,
)

RECORDS = generate_records(80)
NEW_SEARCH = RECORDS[:60]
OLD_INCLUDES = [replace(record, label="include") for record in RECORDS[60:]]


@pytest.fixture
def owner(ada, client):
    client.force_login(ada)
    return make_review(ada, NEW_SEARCH, target_recall=80)


@pytest.fixture
def old_includes(owner):
    return add_records(owner, OLD_INCLUDES, "old.csv", keep_labels=True)


def get_counts(member):
    figures = get_status(member).figures
    return figures.found, figures.outside_includes


def set_decisions(member, source, decisions, **options):
    choose_decisions(member=member, source=source, decisions=decisions, **options)
    run_jobs()


def test_old_includes_do_not_bring_the_stop_nearer(ada, owner, old_includes):
    without_old_includes = make_review(ada, NEW_SEARCH, target_recall=80)
    for member in (owner, without_old_includes):
        screen_records(member, 30)
    expected = replace(get_status(without_old_includes).figures, outside_includes=20)
    assert get_status(owner).figures == expected
    assert not expected.is_met
    set_decisions(owner, old_includes, "keep", same_search=True)
    assert get_counts(owner) == (32, 0)
    assert get_status(owner).is_met is True


def test_the_overview_and_the_methods_text_say_what_is_left_out(owner, old_includes):
    screen_records(owner, 40)
    overview = post_stop(owner).text
    assert "of the includes, leaving aside 20 imported: 12 found" in overview
    assert "20 imported includes do not count as found" in overview
    report = get_page_text(owner, "report")
    assert "It was met (12 kept besides 20 imported, 40 read" in report
    assert "Recall is assessed without the 20 records imported as already included." in report
    assert "at least 80% of the other records" in report


def test_the_page_asks_where_decisions_were_made_and_assumes_elsewhere(client, owner, old_includes):
    assert 'value="false" checked' in client.get(old_includes.get_absolute_url()).text
    for answer, expected in [({"same_search": "true"}, 20), ({"same_search": "false"}, 0), ({}, 0)]:
        client.post(
            build_url("source_decisions", owner, old_includes.pk), {"decisions": "keep"} | answer
        )
        assert get_counts(owner) == (expected, 20 - expected)
    assert "made on this same search, so its includes count" in get_page_text(owner, "audit")


def test_the_api_assumes_elsewhere_unless_it_is_told(owner, old_includes):
    path = f"imports/{old_includes.pk}/decisions"
    assert call_api(owner, path, decisions="include", same_search=True)["same_search"]
    assert call_api(owner, "stopping")["now"]["found"] == 20
    assert not call_api(owner, path, decisions="include")["same_search"]
    assert (
        call_api(owner, "stopping")["now"].items() >= {"found": 0, "outside_includes": 20}.items()
    )


@pytest.mark.parametrize("pages", ["", "1-9"], ids=["old copy kept", "new copy kept"])
def test_an_old_include_that_the_new_search_finds_again_still_does_not_count(
    owner, old_includes, pages
):
    add_records(owner, [replace(record, pages=pages) for record in OLD_INCLUDES[:5]])
    assert owner.review.pool_size == 80
    assert get_counts(owner) == (0, 20)


def test_it_counts_once_a_copy_carries_an_include_from_this_same_search(owner, old_includes):
    begun_elsewhere = add_records(owner, OLD_INCLUDES[:5])
    set_decisions(owner, begun_elsewhere, "include", same_search=True)
    assert get_counts(owner) == (5, 15)


def test_a_vote_on_an_old_include_does_not_make_it_count(owner, old_includes):
    confirmed, overruled, in_progress = old_includes.citations.order_by("pk")[:3]
    set_protocol(owner, abstract_reviewers=2)
    for member in (owner, add_member(owner, "ben")):
        record_vote(member, confirmed.pk, "include", origin="picked")
        record_vote(member, overruled.pk, "exclude", origin="picked")
    record_vote(owner, in_progress.pk, "include", origin="picked")
    assert get_counts(owner) == (0, 18)


def test_an_include_that_screening_found_counts_whatever_is_imported_later(owner):
    screen_records(owner, 12)
    set_decisions(owner, add_records(owner, NEW_SEARCH[:3]), "include")
    assert get_counts(owner) == (12, 0)


def test_an_imported_exclude_that_a_reviewer_includes_is_a_find(owner, old_includes):
    set_decisions(owner, old_includes, "exclude")
    record_vote(owner, old_includes.citations.earliest("pk").pk, "include", origin="picked")
    assert get_counts(owner) == (1, 0)


@pytest.mark.parametrize(("same_search", "expected"), [(False, (0, 20)), (True, (20, 0))])
def test_the_answer_outlasts_removing_and_restoring(owner, old_includes, same_search, expected):
    set_decisions(owner, old_includes, "keep", same_search=same_search)
    add_records(owner, OLD_INCLUDES[:5])
    remove_source(member=owner, source=old_includes)
    if not same_search:  # before the job that withdraws its decisions from the copies
        assert get_counts(owner) == (0, 5)
    run_jobs()
    assert get_counts(owner) == (0, 0)
    restore_source(member=owner, source=old_includes)
    run_jobs()
    assert get_counts(owner) == expected
