"""A change that affects many records is applied by a job, while screening continues."""

import pytest

from citesift.accounts.actions import issue_token
from citesift.jobs.models import Job
from screening.decisions import recompute
from screening.imports import actions as import_actions
from screening.reviews.synthetic_records import generate_records
from tests.reviews import (
    add_member,
    add_records,
    build_url,
    get_outcome,
    get_pool_ids,
    parse_csv_rows,
    record_vote,
    run_jobs,
    set_protocol,
)

CARD_HEADERS = {"X-Deck": "1"}


@pytest.fixture(autouse=True)
def low_synchronous_limit(monkeypatch):
    for module in (recompute, import_actions):
        monkeypatch.setattr(module, "MAX_SYNCHRONOUS_ROWS", 3)
    monkeypatch.setattr("screening.imports.tasks.recompute.BATCH_SIZE", 2)


def test_a_new_protocol_waits_for_its_job_and_only_screening_goes_on(client, owner):
    ids = get_pool_ids(owner)
    for pk in ids[:5]:
        record_vote(owner, pk, "exclude")
    set_protocol(owner, abstract_reviewers=2)
    assert get_outcome(owner, ids[0]) == "exclude"

    for url in (
        build_url("report", owner),
        build_url("export", owner, "csv"),
        build_url("stop_notice", owner),
    ):
        page = client.get(url)
        assert page.status_code == 423
        assert "Applying a change" in page.text
    assert client.post(build_url("conflicts", owner), headers=CARD_HEADERS).status_code == 423
    api_headers = {"Authorization": f"Bearer {issue_token(user=owner.user, name='script')}"}
    assert client.get(f"/api/reviews/{owner.review_id}", headers=api_headers).status_code == 423
    assert (
        client.post(f"/api/reviews/{owner.review_id}/next", headers=api_headers).status_code == 200
    )
    assert (
        "was not saved"
        in client.post(build_url("stop", owner), {"stopped": "yes"}, follow=True).text
    )
    fields = {"citation": ids[5], "stage": "abstract", "verdict": "include"}
    assert (
        client.post(
            build_url("screen", owner, "abstract"), fields, headers=CARD_HEADERS
        ).status_code
        == 200
    )
    record_vote(add_member(owner, "ben"), ids[0], "exclude")

    run_jobs()
    assert [get_outcome(owner, pk) for pk in ids[:7]] == ["exclude", *["waiting"] * 5, None]
    assert client.get(build_url("report", owner)).status_code == 200


def test_copies_take_over_from_a_large_import_that_is_removed_and_restored(client, owner):
    first = owner.review.sources.get()
    add_records(owner, generate_records(30, include_fraction=0.3)[:8], "copies.csv")
    for pk in get_pool_ids(owner)[5:11]:
        record_vote(owner, pk, "include")

    def summarize_export():
        assert client.get(build_url("overview", owner)).status_code == 423
        run_jobs()
        owner.review.refresh_from_db()
        rows = parse_csv_rows(client.get(build_url("export", owner, "csv")))
        assert len(rows) == owner.review.pool_size
        assert owner.review.decisions.count() == sum(bool(row["decision"]) for row in rows)
        return len(rows), sorted(int(row["id"]) for row in rows if row["decision"])

    import_actions.remove_source(member=owner, source=first)
    assert summarize_export() == (8, [6, 7, 8])
    import_actions.restore_source(member=owner, source=first)
    assert summarize_export() == (30, [6, 7, 8, 9, 10, 11])


def test_counts_stay_hidden_if_the_job_fails(client, owner):
    for pk in get_pool_ids(owner)[:5]:
        record_vote(owner, pk, "exclude")
    set_protocol(owner, abstract_reviewers=2)
    Job.objects.filter(key__startswith="settling:").update(state="failed", error="No memory.")
    assert "No memory." in client.get(build_url("report", owner)).text
