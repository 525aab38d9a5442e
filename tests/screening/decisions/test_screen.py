import re
import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from citesift.jobs.models import Job
from screening.models import Citation, Membership
from screening.reviews.synthetic_records import generate_records
from screening.stopping.queries import get_stopping_status
from tests.reviews import (
    add_member,
    add_records,
    build_url,
    get_outcome,
    get_pool_ids,
    make_client,
    parse_csv_rows,
    record_vote,
    run_jobs,
    set_protocol,
)


def parse_citation_id(response):
    match = re.search(r'data-citation="(\d+)"', response.text)
    return match and int(match[1])


def get_served_citation_id(member, stage="abstract", query=""):
    return parse_citation_id(make_client(member).get(build_url("screen", member, stage) + query))


def post_label(member, citation, stage="abstract", **fields):
    fields |= {"citation": citation, "stage": stage}
    return make_client(member).post(
        build_url("screen", member, stage), fields, headers={"X-Deck": "1"}
    )


def test_every_record_is_served_once_without_waiting_for_a_ranking(owner):
    served_ids, citation = [], get_served_citation_id(owner)
    while citation:
        served_ids.append(citation)
        citation = parse_citation_id(post_label(owner, citation, verdict="exclude"))
    assert sorted(served_ids) == get_pool_ids(owner)
    assert Job.objects.filter(state="queued").count() == 1


def test_the_ranking_learns_from_decisions(owner):
    records = dict(
        zip(get_pool_ids(owner), generate_records(30, include_fraction=0.3), strict=True)
    )
    for pk in list(records)[:15]:
        record_vote(owner, pk, records[pk].label)
    run_jobs()
    assert records[get_served_citation_id(owner)].label == "include"


def test_a_reload_shows_the_same_record_though_the_ranking_has_changed(owner):
    first = get_served_citation_id(owner)
    record_vote(owner, get_pool_ids(owner)[-1], "include")
    record_vote(owner, get_pool_ids(owner)[-2], "exclude")
    run_jobs()
    assert get_served_citation_id(owner) == first


def test_undo_brings_the_record_back_and_keeps_the_history(owner):
    first = get_served_citation_id(owner)
    post_label(owner, first, verdict="include")
    assert parse_citation_id(post_label(owner, first, verdict="")) == first
    assert get_outcome(owner, first) is None
    assert list(owner.review.labels.order_by("pk").values_list("verdict", flat=True)) == [
        "include",
        "",
    ]


def test_a_repeated_request_does_not_overrule_a_later_one(owner):
    first, token = get_served_citation_id(owner), uuid.uuid4().hex
    post_label(owner, first, verdict="exclude", token=token)
    record_vote(owner, first, "include", origin="picked")
    assert post_label(owner, first, verdict="exclude", token=token).status_code == 200
    assert get_outcome(owner, first) == "include"
    assert owner.review.labels.count() == 2


def test_saving_a_reason_a_note_or_a_verdict_leaves_the_others_alone(owner):
    first = get_served_citation_id(owner)
    assert post_label(owner, first, note="Ask Ben").status_code == 204
    post_label(owner, first, reason="Wrong outcome")
    assert get_served_citation_id(owner) == first
    assert get_outcome(owner, first) is None
    post_label(owner, first, verdict="exclude")
    record_vote(owner, first, None, note="Ben agrees", origin="picked")
    saved = owner.review.votes.values_list("verdict", "reason", "note").get()
    assert saved == ("exclude", "Wrong outcome", "Ben agrees")


@pytest.mark.parametrize(
    "fields", [{"verdict": "yes"}, {"verdict": "not-retrieved"}, {"note": "x" * 10_001}]
)
def test_a_bad_label_is_refused_and_saves_nothing(owner, fields):
    assert post_label(owner, get_served_citation_id(owner), **fields).status_code == 422
    assert not owner.review.labels.exists()


def test_the_curve_reads_served_records_in_order_and_a_change_keeps_its_position(owner):
    first, second, third, picked = get_pool_ids(owner)[:4]
    for pk, verdict in [(second, "exclude"), (first, "maybe"), (third, "exclude")]:
        record_vote(owner, pk, verdict)
    record_vote(owner, picked, "include", origin="picked")
    assert get_stopping_status(owner.review).sequence.tolist() == [0, 1, 0]
    record_vote(owner, second, "include", origin="picked")
    assert get_stopping_status(owner.review).sequence.tolist() == [1, 1, 0]


def test_screening_and_export_go_on_when_the_model_breaks(client, owner, monkeypatch):
    monkeypatch.setattr("citesift.ml.ranking.ranker.Ranker.train_on_signs", lambda *_: 1 / 0)
    add_records(owner, generate_records(33, include_fraction=0.3)[30:])
    assert parse_citation_id(post_label(owner, get_served_citation_id(owner), verdict="include"))
    run_jobs()
    assert "could not be updated" in client.get(build_url("overview", owner)).text
    rows = parse_csv_rows(client.get(build_url("export", owner, "csv")))
    assert len(rows) == 33
    assert [row["decision"] for row in rows].count("include") == 1


def test_markup_in_a_record_or_a_term_stays_text(client, owner):
    Citation.objects.update(title="<script>x</script>", abstract="a <b> c", url="javascript:x()")
    client.post(build_url("terms", owner), {"include_terms": "<b>, script", "exclude_terms": "(["})
    page = client.get(build_url("screen", owner, "abstract")).text
    assert '&lt;<mark class="include">script</mark>&gt;' in page
    assert "<b>" not in page
    assert "javascript:" not in page


def test_people_working_at_once_get_different_records_until_one_walks_away(owner):
    ben, cy = add_member(owner, "ben"), add_member(owner, "cy")
    assigned_id = get_served_citation_id(owner)
    assert get_served_citation_id(ben) != assigned_id
    Membership.objects.filter(pk=owner.pk).update(held_until=timezone.now() - timedelta(seconds=1))
    assert get_served_citation_id(cy) == assigned_id
    assert get_served_citation_id(owner) != assigned_id


def test_with_two_reviewers_each_can_clear_what_awaits_their_vote(owner):
    set_protocol(owner, abstract_reviewers=2)
    ben, last = add_member(owner, "ben"), get_pool_ids(owner)[-1]
    record_vote(owner, last, "include")
    assert get_served_citation_id(ben) != last
    assert get_served_citation_id(ben, query="?second-votes") == last
    assert get_served_citation_id(owner, query="?second-votes") is None


def test_a_pilot_comes_first_and_waits_for_everyone(owner):
    team = [owner, add_member(owner, "ben"), add_member(owner, "cy")]
    set_protocol(owner, pilot_size=3)
    pilot = list(Citation.objects.filter(in_pilot=True).order_by("pk").values_list("pk", flat=True))
    assert len(pilot) == 3
    for member in team:
        assert get_outcome(owner, pilot[0]) in (None, "waiting")
        for expected in pilot:
            assert get_served_citation_id(member) == expected
            post_label(member, expected, verdict="include")
    assert [get_outcome(owner, pk) for pk in pilot] == ["include"] * 3
    assert get_served_citation_id(owner) not in pilot


def test_full_texts_are_the_kept_records_and_need_a_listed_reason(owner):
    included, maybe, excluded = get_pool_ids(owner)[:3]
    for pk, verdict in [(included, "include"), (maybe, "maybe"), (excluded, "exclude")]:
        record_vote(owner, pk, verdict)
    assert post_label(owner, excluded, "full-text", verdict="include").status_code == 409
    assert get_served_citation_id(owner, "full-text") == included
    assert (
        "choose a reason"
        in post_label(owner, included, "full-text", verdict="exclude", reason="Dull").text
    )
    after = post_label(owner, included, "full-text", verdict="exclude", reason="Wrong outcome")
    assert parse_citation_id(after) == maybe
    assert parse_citation_id(post_label(owner, maybe, "full-text", verdict="not-retrieved")) is None


def test_after_a_stop_only_half_screened_records_are_served_until_new_ones_arrive(client, owner):
    set_protocol(owner, abstract_reviewers=2)
    ben, last = add_member(owner, "ben"), get_pool_ids(owner)[-1]
    record_vote(owner, last, "exclude")
    client.post(build_url("stop", owner), {"stopped": "early"})
    assert get_served_citation_id(owner) is None
    assert get_served_citation_id(ben) == last
    assert parse_citation_id(post_label(owner, last, verdict="")) == last
    add_records(owner, generate_records(31, include_fraction=0.3)[30:])
    assert get_served_citation_id(owner)


def test_a_full_text_can_be_left_for_later(owner):
    first, second = get_pool_ids(owner)[:2]
    for pk in (first, second):
        record_vote(owner, pk, "include")
    assert [
        get_served_citation_id(owner, "full-text", f"?after={pk}") for pk in (0, first, second)
    ] == [
        first,
        second,
        first,
    ]


def test_a_pilot_waits_for_colleagues_who_have_yet_to_join_unless_it_is_ended(client, owner):
    set_protocol(owner, pilot_size=2)
    first = get_served_citation_id(owner)
    post_label(owner, first, verdict="include")
    assert get_outcome(owner, first) == "waiting"
    set_protocol(owner, pilot_size=0)
    assert get_outcome(owner, first) == "include"
    assert "random sample of 1 record" in client.get(build_url("report", owner)).context["methods"]
