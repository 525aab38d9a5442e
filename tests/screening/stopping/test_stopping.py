"""A review of 60 records with a target of 80%, whose first 12 draws are its only includes."""

import json
from html import unescape
from math import comb

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from citesift.jobs.models import Queue
from citesift.ml.stopping.rules import RULES
from screening.core.exceptions import ActionError
from screening.duplicates.actions import merge_citations, unmerge_citation
from screening.imports.actions import choose_decisions, remove_source, restore_source, upload_files
from screening.models import Review
from screening.models.review import STOPPING_RULES
from screening.ranking.queries import ID_BYTES
from screening.ranking.tasks import feature_cache
from screening.reviews.synthetic_records import generate_records
from screening.stopping.queries import get_stopping_status
from screening.stopping.text import format_p_value
from tests.api_calls import call_api
from tests.reviews import (
    add_member,
    add_records,
    as_csv,
    build_url,
    get_pool_ids,
    get_response_body,
    make_client,
    make_review,
    parse_csv_rows,
    record_vote,
    run_jobs,
    run_ready_jobs,
    set_protocol,
)
from tests.screening.archive.steps import restore_archive, rewrite_archive

RECORDS = generate_records(66)
# p = C(20, 4) / C(48, 4) = 0.025, and p / (1 - p^(1/4)) / 0.9 = 0.046. One draw earlier, 0.059.
SUFFICIENT_DRAW_COUNT = 40
CAVEAT = RULES["calibrated"].caveat


@pytest.fixture
def owner(ada, client):
    client.force_login(ada)
    return make_review(ada, RECORDS[:60], target_recall=80)


def screen_records(member, stop, start=0):
    for index, pk in list(enumerate(get_pool_ids(member)))[start:stop]:
        record_vote(member, pk, "include" if index < 12 else "exclude")


def upload_records(member, records):
    """Import `records` without running the ranking jobs."""
    upload_files(member=member, files=[ContentFile(as_csv(records), name="more.csv")])
    run_ready_jobs(Queue.IMPORTS)


def get_status(member):
    return get_stopping_status(Review.objects.get(pk=member.review_id))


def get_page_text(member, name="overview"):
    return unescape(get_response_body(make_client(member).get(build_url(name, member))).decode())


def post_stop(member, choice="yes"):
    return make_client(member).post(build_url("stop", member), {"stopped": choice}, follow=True)


def test_a_protocol_can_name_every_rule():
    assert [name for name, _ in STOPPING_RULES] == list(RULES)


def test_the_overview_counts_down_to_the_stop_and_the_screening_page_hears_of_it(owner):
    assert "too early to say" in get_page_text(owner)
    screen_records(owner, SUFFICIENT_DRAW_COUNT - 5)
    assert "About 5 more records" in get_page_text(owner)
    screen_records(owner, SUFFICIENT_DRAW_COUNT - 1, SUFFICIENT_DRAW_COUNT - 5)
    assert not get_page_text(owner, "stop_notice").strip()
    assert "rule is not met, so screening goes on" in post_stop(owner).text
    assert not get_status(owner).review.stopped_at
    screen_records(owner, SUFFICIENT_DRAW_COUNT, SUFFICIENT_DRAW_COUNT - 1)
    assert "at least 80%" in get_page_text(owner)
    assert "at most 3 more" in get_page_text(owner)
    assert "rule is met.</strong> An owner can" in get_page_text(
        add_member(owner, "ben"), "stop_notice"
    )


def test_a_small_review_is_told_that_it_can_save_nothing(ada):
    text = get_page_text(make_review(ada, RECORDS[:15]))
    assert "too small for the rule to save any work" in text
    assert "Until 19 includes are found" in text


def test_a_stop_is_recorded_and_reported_and_can_be_reversed(client, owner):
    screen_records(owner, SUFFICIENT_DRAW_COUNT)
    assert "The rule is met." in post_stop(owner).text
    rule = "the hypergeometric test for 80% recall at 95% confidence"
    facts = (
        "(12 kept, 40 read in order since the last import; hypergeometric p = 0.025, "
        "corrected for repeated looks p = 0.046)"
    )
    for expected_text in ("leaving 20 records unread", rule, f"It was met {facts}", "at least 80%"):
        assert expected_text in get_page_text(owner, "report")
    assert "with a weighted Bonferroni correction for repeated looks." in get_page_text(
        owner, "report"
    )
    assert f"{rule}, was met {facts}" in get_page_text(owner, "audit")
    rows_by_item = {
        row["item"]: row for row in parse_csv_rows(client.get(build_url("prisma_csv", owner)))
    }
    assert (
        rows_by_item["Records left unread after stopping"]["detail"]
        == f"Stopping rule met: {rule}."
    )
    assert "Stopping rule met" in get_page_text(owner, "prisma_svg")
    with pytest.raises(ActionError, match="Resume screening"):
        set_protocol(owner, target_recall=70)
    post_stop(owner, "no")
    assert "hypergeometric" not in get_page_text(owner, "report")


def test_an_early_stop_and_a_rule_changed_on_the_way_are_reported_as_such(owner):
    set_protocol(owner, target_recall=85)
    screen_records(owner, 20)
    post_stop(owner, "early")
    assert "stopped early, before it was met" in get_page_text(owner, "report")
    assert "after screening had begun" not in get_page_text(owner, "report")
    post_stop(owner, "no")
    set_protocol(owner, target_recall=50)
    post_stop(owner, "early")
    assert "changed after screening had begun" in get_page_text(owner, "report")


def test_a_claim_is_withdrawn_when_a_changed_decision_undoes_it(owner):
    screen_records(owner, SUFFICIENT_DRAW_COUNT)
    post_stop(owner)
    record_vote(owner, get_pool_ids(owner)[SUFFICIENT_DRAW_COUNT - 2], "maybe", origin="picked")
    assert "no longer met" in get_page_text(owner)
    assert "changes made since, it was not met" in get_page_text(owner, "report")
    assert "Stopping rule not met" in get_page_text(owner, "prisma_svg")


def test_imported_hand_picked_and_pilot_decisions_are_no_draws(owner):
    set_protocol(owner, pilot_size=1)
    pilot = owner.review.citations.get(in_pilot=True).pk
    for member in (owner, add_member(owner, "ben")):
        record_vote(member, pilot, "include")
    picked, served = [pk for pk in get_pool_ids(owner) if pk != pilot][:2]
    add_records(owner, generate_records(63, include_fraction=1)[60:], keep_labels=True)
    record_vote(owner, picked, "maybe", origin="picked")
    record_vote(owner, served, "exclude")
    reading = get_status(owner).reading
    assert reading.draws.tolist() == [False]
    assert reading.known_include_count == 2
    assert reading.unread_count == 57
    assert get_status(owner).outside_includes == 3


def test_excluding_by_hand_does_not_bring_the_stop_nearer(owner):
    pool = get_pool_ids(owner)
    record_vote(owner, pool[-1], "exclude", origin="picked")
    screen_records(owner, 30)
    before = get_status(owner)
    for pk in pool[40:-1]:
        record_vote(owner, pk, "exclude", origin="picked")
    after = get_status(owner)
    assert before.reading.manual_exclude_count == 0
    assert after.reading.manual_exclude_count == 19
    assert after.reading.unread_count == 10
    assert after.figures.p_value == before.figures.p_value
    assert after.is_met is False


def test_draws_are_no_evidence_about_records_that_have_no_rank_yet(owner):
    upload_records(owner, RECORDS[60:])
    screen_records(owner, 55)
    assert get_status(owner).has_unranked
    run_jobs()
    screen_records(owner, 56, start=55)
    assert get_status(owner).reading.draws.tolist() == [False]
    assert get_status(owner).is_met is False


def test_a_file_that_arrives_while_another_is_being_ranked_is_ranked_too(owner, monkeypatch):
    build, files = feature_cache.build_features, [RECORDS[63:]]

    def build_slowly(review):
        features = build(review)
        if files:
            upload_records(owner, files.pop())
        return features

    monkeypatch.setattr(feature_cache, "build_features", build_slowly)
    upload_records(owner, RECORDS[60:63])
    run_jobs()
    assert len(owner.review.rankings.get().order) == 66 * ID_BYTES
    assert not get_status(owner).has_unranked


def test_neither_an_undo_nor_a_colleagues_vote_moves_a_record_in_or_out_of_the_draws(owner):
    first, second, picked = get_pool_ids(owner)[:3]
    record_vote(owner, first, "include")
    record_vote(owner, second, "exclude")
    record_vote(owner, picked, "exclude", origin="picked")
    for pk in (first, picked):
        record_vote(owner, pk, "")
    assert get_status(owner).reading.unread_count == 59
    record_vote(owner, first, "include", origin="picked")
    record_vote(owner, picked, "exclude")
    record_vote(add_member(owner, "ben"), first, "include", origin="picked")
    assert get_status(owner).reading.draws.tolist() == [True, False]


def test_an_import_restarts_the_test_unless_it_is_removed(owner):
    screen_records(owner, SUFFICIENT_DRAW_COUNT)
    post_stop(owner)
    source = add_records(owner, RECORDS[60:])
    figures = get_status(owner).figures
    assert figures.draws == 0
    assert figures.found == 12
    assert figures.is_met is False
    assert "started afresh" in get_page_text(owner)
    remove_source(member=owner, source=source)
    assert get_status(owner).is_met
    screen_records(owner, SUFFICIENT_DRAW_COUNT + 2, SUFFICIENT_DRAW_COUNT)
    restore_source(member=owner, source=source)
    assert get_status(owner).figures.draws == 0


def test_reading_in_an_order_that_lacks_the_new_records_is_no_evidence(owner, monkeypatch):
    monkeypatch.setattr("screening.ranking.tasks.training.get_review_features", lambda *_: 1 / 0)
    add_records(owner, RECORDS[60:])
    screen_records(owner, 55)
    assert get_status(owner).figures.draws == 0
    assert get_status(owner).is_reached is False
    assert "is no evidence about them" in get_page_text(owner)


def test_taking_in_or_withdrawing_an_imports_decisions_restarts_the_test(owner):
    source = add_records(owner, RECORDS[60:])
    for decisions, total, unread in (("exclude", 5, 55), ("ignore", 10, 56)):
        screen_records(owner, total, total - 5)
        assert get_status(owner).figures.draws == 5
        choose_decisions(member=owner, source=source, decisions=decisions)
        run_jobs()
        assert get_status(owner).figures.draws == 0
        assert get_status(owner).figures.unread == unread


def test_a_copy_parted_from_an_include_must_be_read_before_the_stop(owner):
    first, *_, copy = get_pool_ids(owner)
    screen_records(owner, SUFFICIENT_DRAW_COUNT + 1)
    merge_citations(member=owner, first_id=first, second_id=copy)
    assert get_status(owner).is_met
    unmerge_citation(member=owner, citation_id=copy)
    assert get_status(owner).is_reached is True
    assert get_status(owner).is_met is False
    assert build_url("citation", owner, copy) in get_page_text(owner)
    record_vote(owner, copy, "exclude", origin="picked")
    assert get_status(owner).is_met


def test_in_dual_screening_the_open_records_are_settled_before_the_rule_is_met(owner):
    set_protocol(owner, abstract_reviewers=2)
    ben, last = add_member(owner, "ben"), get_pool_ids(owner)[SUFFICIENT_DRAW_COUNT]
    screen_records(owner, SUFFICIENT_DRAW_COUNT + 1)
    assert get_status(owner).figures.draws == 0
    screen_records(ben, SUFFICIENT_DRAW_COUNT)
    assert "nearly met" in get_page_text(ben, "stop_notice")
    post_stop(owner)
    assert "not yet confirmed" in get_page_text(owner, "prisma_csv")
    waiting = get_status(owner).figures
    record_vote(ben, last, "include")
    assert get_status(owner).figures == waiting  # a conflict looks like a missing vote
    record_vote(ben, last, "exclude")
    assert (
        "had yet to be settled. With the decisions and changes made since, it was met"
        in get_page_text(owner, "report")
    )


def test_second_votes_on_records_drawn_before_an_import_are_no_evidence_about_it(owner):
    set_protocol(owner, abstract_reviewers=2)
    screen_records(owner, 50)
    add_records(owner, RECORDS[60:])
    screen_records(add_member(owner, "ben"), 50)
    assert get_status(owner).figures.draws == 0
    assert get_status(owner).is_reached is False


def test_the_calibrated_rule_keeps_its_target_and_never_appears_without_its_miss_rate(owner):
    with pytest.raises(ActionError, match="measured only for a target recall of 95%"):
        set_protocol(owner, stopping_rule="calibrated")
    set_protocol(owner, stopping_rule="calibrated", target_recall=95)
    screen_records(owner, 59)
    assert CAVEAT in get_page_text(owner, "stop_notice")
    post_stop(owner)
    for name in ("overview", "settings", "report", "prisma_csv", "audit"):
        assert CAVEAT in get_page_text(owner, name)
    assert "empirical" in get_page_text(owner, "prisma_svg")


def test_a_stop_survives_the_archive_and_a_damaged_one_is_refused(client, owner):
    screen_records(owner, 3)
    add_records(owner, RECORDS[60:])
    screen_records(owner, 50, 3)
    post_stop(owner)
    archive = get_response_body(client.post(build_url("archive", owner)))
    copy = get_status(restore_archive(client, archive).context["member"])
    assert copy.figures == get_status(owner).figures
    assert copy.figures.draws == 47
    assert copy.review.stop_figures["is_met"] is True

    wrong_type = copy.review.stop_figures | {"corrected_p_value": "low"}
    for invalid_fields in (
        {"stop_figures": {"found": "many"}},
        {"stop_figures": wrong_type},
        {"target_recall": 100},
    ):

        def edit_manifest(content, invalid_fields=invalid_fields):
            manifest = json.loads(content)
            return json.dumps(manifest | {"review": manifest["review"] | invalid_fields})

        assert (
            "not a whole"
            in restore_archive(
                client, rewrite_archive(archive, "manifest.json", edit_manifest)
            ).text
        )


def record_uncorrected_stop(member, **changes):
    """Store what release 0.1.0 stored after 37 draws, where the published p is 0.046."""
    figures = {
        **{"rule": "hypergeometric", "target_recall": 80, "confidence": 95, "is_met": True},
        **{"found": 12, "draws": 37, "unread": 23, "in_progress": 0},
        **{"p_value": comb(23, 4) / comb(48, 4), "most_missed": 3, **changes},
    }
    reviews = Review.objects.filter(pk=member.review_id)
    reviews.update(stopped_at=timezone.now(), stop_figures=figures)
    return figures


def test_a_stop_from_before_the_correction_keeps_its_figures_and_is_reported_truly(client, owner):
    screen_records(owner, 37)
    figures = record_uncorrected_stop(owner)
    copy = restore_archive(
        client, get_response_body(client.post(build_url("archive", owner)))
    ).context["member"]
    for member in (owner, copy):
        report = get_page_text(member, "report")
        assert "2020;9:273), as published. At the stop it was met (12 kept, 37 read" in report
        assert "since the last import; hypergeometric p = 0.046). " in report
        assert "which adds a weighted Bonferroni correction for repeated looks, it is not" in report
        assert "changes made since" not in report
        assert "at least 80%" not in report
        assert "met at the stop, but not met by the current version" in get_page_text(
            member, "prisma_csv"
        )
        assert "The rule was met then." in get_page_text(member)
        assert "later changes" not in get_page_text(member)
        assert get_status(member).review.stop_figures == figures
    at_stop = call_api(owner, "stopping")["at_stop"]
    assert at_stop == figures | {"corrected_p_value": None, "outside_includes": 0}


def test_an_early_stop_from_before_the_correction_is_still_called_early(owner):
    screen_records(owner, 37)
    record_uncorrected_stop(owner, is_met=False)
    assert "stopped early, before it was met" in get_page_text(owner, "report")
    assert "Stopping rule not met" in get_page_text(owner, "prisma_csv")


def test_an_old_stop_by_the_calibrated_rule_is_not_said_to_have_gained_a_correction(owner):
    set_protocol(owner, stopping_rule="calibrated", target_recall=95)
    screen_records(owner, 59)
    record_uncorrected_stop(owner, rule="calibrated", target_recall=95, draws=59, unread=1)
    assert "On the decisions as they stand, it is met" in get_page_text(owner, "report")
    assert "current version" not in get_page_text(owner, "report")


@pytest.mark.parametrize(
    ("p_value", "expected"),
    [(0.04996, "p = 0.04996"), (0.0497, "p = 0.0497"), (0.0503, "p = 0.050"), (0.031, "p = 0.031")],
)
def test_a_p_value_below_the_threshold_is_never_printed_as_the_threshold(p_value, expected):
    assert format_p_value(p_value, 0.05) == expected
