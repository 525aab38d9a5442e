"""The site, a worker, Redis or PostgreSQL dies or freezes while a team screens."""

import os
import signal
from contextlib import contextmanager

import pytest

from tests.faults.harness import LEASE_SECONDS, UNFINISHED_SEARCH, parse_review_id
from tests.faults.screening import screen_in_background
from tests.site import TIMEOUT_SECONDS, Client, find_free_port, kill_process_group, wait_until

pytestmark = pytest.mark.xdist_group("faults")
NO_WORKER = "No worker is running for ranking or imports"


@contextmanager
def freeze_process(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@contextmanager
def run_extra_process(harness, *arguments):
    process = harness.site.spawn_command(*arguments, log=harness.site.directory / "other.log")
    try:
        yield process
    finally:
        kill_process_group(process)


def stop_worker(harness):
    worker = harness.site.services.pop("worker")
    worker.terminate()
    assert worker.wait(60) == 0


def test_kill_9_of_the_site_loses_no_decision_and_no_import(harness):
    review_url, importing_review_url = harness.create_team_review(), harness.start_blocked_import()
    with screen_in_background(harness, review_url) as team:
        harness.site.process.kill()  # only the parent: embedded workers must detect its exit
        harness.site.process.wait(TIMEOUT_SECONDS)
        harness.site.process = None
        harness.site.start()
    assert team.failures
    harness.pubmed.unblock_request()
    harness.check_imported_once(importing_review_url)


def test_a_blocked_import_delays_no_ranking_and_survives_kill_9_of_its_worker(harness):
    review_url, importing_review_url = harness.create_team_review(), harness.start_blocked_import()
    with screen_in_background(harness, review_url) as team:
        pass
    assert not team.failures
    os.kill(harness.get_import_worker_pid(), signal.SIGKILL)
    harness.check_imported_once(importing_review_url)
    harness.pubmed.unblock_request()


def test_when_the_workers_machine_dies_users_are_told_and_screening_goes_on(servers):
    harness, ben = servers, servers.team[1]
    review_url, importing_review_url = harness.create_team_review(), harness.start_blocked_import()
    with screen_in_background(harness, review_url) as team:
        harness.site.kill_service("worker")
        wait_until(lambda: NO_WORKER in ben.get(review_url).text, poll_interval=0.3)
        team.wait_for_decisions()
        assert "No worker is running. This goes on" in harness.fetch_text(
            f"{importing_review_url}imports/"
        )
        assert "citesift worker ranking" in harness.fetch_text("/jobs/")
        harness.site.start()
    assert not team.failures
    harness.check_imported_once(importing_review_url)
    wait_until(lambda: NO_WORKER not in ben.get(review_url).text, poll_interval=0.3)
    harness.pubmed.unblock_request()


def test_a_worker_that_resumes_after_losing_its_job_publishes_nothing(servers):
    harness = servers
    importing_review_url = harness.start_blocked_import()
    stale_worker_pid = harness.get_import_worker_pid()
    with run_extra_process(harness, "worker", "imports"), freeze_process(stale_worker_pid):
        harness.check_imported_once(importing_review_url)
    harness.pubmed.unblock_request()
    # Only the resumed worker can run this import, and it does so after its stale job.
    harness.ada.create_review(harness.search_path)
    harness.check_imported_once(importing_review_url)


def test_a_process_that_freezes_with_a_review_locked_does_not_keep_it(servers):
    review_url = servers.create_team_review()
    program = f"""
import time
from django.db import transaction
from screening.core.locks import lock_review
with transaction.atomic():
    lock_review(Review(pk={parse_review_id(review_url)}))
    print("Locked", flush=True)
    time.sleep(600)
"""
    with run_extra_process(servers, "shell", "-c", program):
        wait_until(lambda: "Locked" in (servers.site.directory / "other.log").read_text())
        assert servers.ada.get_next_citation(review_url)


def test_a_stopped_worker_requeues_its_job_without_counting_an_interruption(servers):
    harness = servers
    importing_review_url = harness.start_blocked_import()
    stop_worker(harness)
    unfinished_sql = f"SELECT state, interruptions FROM jobs_job WHERE {UNFINISHED_SEARCH}"
    assert harness.site.fetch_rows(unfinished_sql) == [("queued", 0)]
    harness.site.start()
    harness.check_imported_once(importing_review_url)
    harness.pubmed.unblock_request()


def test_screening_and_ranking_go_on_while_redis_is_frozen_dead_or_emptied(servers):
    harness = servers
    with (
        freeze_process(harness.redis.process.pid),
        screen_in_background(harness, harness.create_team_review()) as team,
    ):
        assert "Redis is not answering" in harness.fetch_text("/jobs/")
    assert not team.failures
    with screen_in_background(harness, harness.create_team_review()) as team:
        with harness.redis.create_client() as redis:
            redis.flushall()
        team.wait_for_decisions()
        harness.redis.stop()
    assert not team.failures
    assert "Redis is not answering" in harness.fetch_text("/jobs/")
    harness.redis.start()
    assert "Redis is not answering" not in harness.fetch_text("/jobs/")


def test_a_message_alone_wakes_a_worker_also_after_redis_has_died(servers):
    harness = servers
    harness.site.kill_service("worker")
    harness.site.environment["CITESIFT_LEASE_SECONDS"] = "60000"  # so it polls only as it starts
    harness.site.start()
    harness.site.environment["CITESIFT_LEASE_SECONDS"] = LEASE_SECONDS
    try:
        harness.wait_for_ranking(harness.ada.create_review(harness.search_path))
        harness.redis.stop()
        harness.redis.start()
        harness.wait_for_ranking(harness.ada.create_review(harness.search_path))
    finally:
        stop_worker(harness)
        harness.site.start()


def test_a_message_delivered_many_times_to_two_workers_runs_its_job_once(servers):
    harness = servers
    importing_review_url = harness.start_blocked_import()
    # This import's message stays in Redis, since the only worker is busy.
    harness.ada.upload_file(harness.search_path)
    with harness.redis.create_client() as redis:
        message = wait_until(lambda: redis.lindex("imports", 0))
        redis.lpush("imports", *[message] * 10)
        with run_extra_process(harness, "worker", "imports"):
            wait_until(lambda: redis.llen("imports") == 0)
            harness.pubmed.unblock_request()
            harness.check_imported_once(importing_review_url)
    review_id = parse_review_id(importing_review_url)
    job_ids_sql = f"SELECT job_id FROM screening_source WHERE review_id >= {review_id}"
    attempts = harness.fetch_column(f"SELECT attempt FROM jobs_job WHERE id IN ({job_ids_sql})")
    assert attempts == [1, 1]


def test_a_crash_of_postgresql_loses_nothing_and_needs_no_other_restart(servers):
    harness = servers
    review_url, importing_review_url = harness.create_team_review(), harness.start_blocked_import()
    with screen_in_background(harness, review_url) as team:
        harness.postgres.stop()
        harness.pubmed.unblock_request()  # the import now gets records that it cannot store
        wait_until(lambda: team.failures)
        assert Client(harness.site).get("/healthz").status_code == 503
        assert "The database is not answering" in harness.fetch_text(review_url)
        harness.postgres.start()
    assert {response.status_code for response in team.failures} == {503}
    harness.check_imported_once(importing_review_url)


def test_a_second_instance_on_one_data_directory_is_refused_and_disturbs_nothing(embedded):
    harness = embedded
    importing_review_url = harness.start_blocked_import()
    worker_pid = harness.get_import_worker_pid()
    with run_extra_process(harness, "--port", str(find_free_port()), "--no-browser") as second:
        assert second.wait(120) == 1
    assert "already running" in (harness.site.directory / "other.log").read_text()
    assert harness.get_import_worker_pid() == worker_pid
    harness.pubmed.unblock_request()
    harness.check_imported_once(importing_review_url)


def test_on_the_servers_a_second_instance_is_a_replica(servers):
    harness, port = servers, find_free_port()
    review_url = harness.create_team_review()
    replica_url = review_url.replace(str(harness.site.port), str(port))
    with run_extra_process(harness, "--port", str(port), "--no-browser"):
        first = wait_until(lambda: harness.ada.get_next_citation(replica_url))
        assert harness.team[1].get_next_citation(review_url) != first
        second = harness.ada.post_decision(replica_url, first, "include")
    assert harness.ada.get_next_citation(review_url) == second
