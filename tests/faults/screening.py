"""Reviewers who screen through a fault as the browser does, and what must hold afterwards."""

import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import requests

from tests.faults.harness import parse_review_id
from tests.site import TIMEOUT_SECONDS, Client, parse_citation_id, wait_until

DECK_HEADERS = {"X-Deck": "1"}


def build_decision_fields(citation_id, verdict):
    return {"citation": citation_id, "stage": "abstract", "verdict": verdict, "token": uuid.uuid4()}


def copy_session(client):
    session = Client(client.site)
    session.cookies.update(client.cookies)
    return session


def run_concurrently(*calls):
    """Start `calls` simultaneously, each in its own thread, and return their results."""
    barrier = threading.Barrier(len(calls))

    def run_after_barrier(call):
        barrier.wait(TIMEOUT_SECONDS)
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run_after_barrier, calls, timeout=TIMEOUT_SECONDS))


class ScreeningTeam:
    def __init__(self, review_url):
        self.screen_url = f"{review_url}screen/abstract/"
        self.acknowledged = []  # (citation id, verdict) for each decision
        self.failures = []  # the response, or None, for each request that was retried
        self.permits = threading.Semaphore(0)
        self.deadline = None  # the monotonic time at which retries end; set to stop screening

    def wait_for_decisions(self, decision_count=9):
        """Block until `decision_count` more decisions are acknowledged. 12 extra permits keep
        requests in flight when the caller injects a fault."""
        expected_count = len(self.acknowledged) + decision_count
        self.permits.release(decision_count + 12)
        wait_until(lambda: len(self.acknowledged) >= expected_count, poll_interval=0.002)

    def screen_citations(self, client, citation_id):
        while not self.deadline:
            if self.permits.acquire(timeout=0.05):
                verdict = "exclude" if citation_id % 3 else "include"
                response = self.send_until_accepted(
                    client, build_decision_fields(citation_id, verdict)
                )
                self.acknowledged.append((citation_id, verdict))
                citation_id = parse_citation_id(response)

    def send_until_accepted(self, client, fields):
        """Post `fields` with the same token until the status is below 500, as outbox.js does."""
        while not self.deadline or time.monotonic() < self.deadline:
            try:
                response = client.post(self.screen_url, fields, headers=DECK_HEADERS)
            except requests.RequestException:
                response = None
            if response is not None and response.status_code < 500:
                return response
            self.failures.append(response)
            time.sleep(0.3)
        raise TimeoutError(f"the site did not accept {fields} before the deadline")


@contextmanager
def screen_in_background(harness, review_url):
    """On exit, assert that every acknowledged decision is stored once and has been ranked."""
    team = ScreeningTeam(review_url)
    with ThreadPoolExecutor(len(harness.team)) as pool:
        sessions = map(copy_session, harness.team)
        futures = [
            pool.submit(team.screen_citations, session, session.get_next_citation(review_url))
            for session in sessions
        ]
        try:
            team.wait_for_decisions()
            yield team
            team.wait_for_decisions()
        finally:
            team.deadline = time.monotonic() + 30
    for future in futures:
        future.result(TIMEOUT_SECONDS)
    assert max(Counter(citation_id for citation_id, _ in team.acknowledged).values()) == 1
    review_id = parse_review_id(review_url)
    for table, column in (("label", "verdict"), ("vote", "verdict"), ("decision", "outcome")):
        sql = f"SELECT citation_id, {column} FROM screening_{table} WHERE review_id = {review_id}"
        assert sorted(harness.site.fetch_rows(sql)) == sorted(team.acknowledged)
    harness.wait_for_ranking(review_url)
    sql = f"SELECT includes + excludes FROM screening_ranking WHERE review_id = {review_id}"
    assert harness.fetch_column(sql) == [len(team.acknowledged)]
