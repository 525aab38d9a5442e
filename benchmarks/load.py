"""A team screens one large review while a benchmark runs, beside ASReview with one reviewer.

    python -m benchmarks.load --peer-python PEER/bin/python

Each reviewer sends what the screening page sends. A decision is timed from when it was due, so a
slow response cannot reduce the load. Use an otherwise idle Linux machine.
"""

import argparse
import csv
import io
import random
import sys
import time
import uuid
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import median, quantiles

import requests

from benchmarks import sites
from benchmarks.sites import IDLE_QUERY, IMPORTED_QUERY, MODES, log_progress, wait_for_query
from tests.site import Client, Site, parse_citation_id

REVIEWER_COUNTS = {"embedded": 10, "server": 50}
DECISION_INTERVAL_SECONDS = 2.0  # between two decisions of one reviewer
NOTICE_INTERVAL_SECONDS = 5.0  # the page asks for the stopping notice at most this often
FRAGMENT_HEADERS = {"X-Deck": "1"}
# A study of the pool's first STUDY_RECORD_COUNT records, which outlasts the load test.
STUDY_SETTINGS = {
    "learners": ["svm", "rf"],
    "folds": 20,
    "candidates": 50,
    "term_percent": 4,
    "seed": 0,
    "balancings": ["rus-50:50", "ros-50:50"],
    "trees": 500,
}
STUDY_RECORD_COUNT = 2000


@dataclass
class LoadResults:
    seconds: list[float] = field(default_factory=list)
    acknowledged: list[tuple[str, int, str]] = field(
        default_factory=list
    )  # token, citation, verdict
    errors: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Team:
    site: Site
    review_path: str
    owner: Client
    reviewers: list[Client]
    verdicts: dict[int, str]


def create_team(site: Site, pool_path: Path, reviewer_count: int) -> Team:
    owner = site.create_administrator()
    review_path = owner.upload_file(pool_path)
    wait_for_query(site, IMPORTED_QUERY)
    reviewers = [
        sites.invite_reviewer(owner, review_path, f"reviewer{index}")
        for index in range(reviewer_count)
    ]
    team = Team(site, review_path, owner, reviewers, sites.read_verdicts(pool_path))
    for verdict in sites.VERDICTS:
        citation_id = next(
            pk for pk, true_verdict in team.verdicts.items() if true_verdict == verdict
        )
        fields = {"citation": citation_id, "stage": "abstract", "verdict": verdict}
        owner.post(f"{review_path}label/", fields, headers=FRAGMENT_HEADERS).raise_for_status()
    return team


def start_study(team: Team, pool_path: Path) -> None:
    labelled = io.StringIO()
    with pool_path.open(encoding="utf-8", newline="") as file:
        header, *rows = islice(csv.reader(file), STUDY_RECORD_COUNT + 1)
    csv.writer(labelled).writerows([[*header[:-1], "label"], *rows])
    launch_url = "/benchmarks/new/imbalance/"
    team.owner.post(launch_url, {"upload": ""}, files={"files": ("study.csv", labelled.getvalue())})
    wait_for_query(team.site, IDLE_QUERY, 0.2)
    team.owner.post(launch_url, {"data": "upload:1", **STUDY_SETTINGS}).raise_for_status()
    wait_for_query(
        team.site, "SELECT 1 FROM jobs_job WHERE lane = 'benchmarks' AND state = 'running'"
    )


def simulate_reviewer(
    team: Team, client: Client, start_time: float, duration_seconds: float, results: LoadResults
) -> None:
    url, last_notice_time = f"{team.review_path}screen/abstract/", start_time
    time.sleep(max(0, start_time - DECISION_INTERVAL_SECONDS - time.monotonic()))
    citation_id = client.get_next_citation(team.review_path)
    for index in range(int(duration_seconds / DECISION_INTERVAL_SECONDS)):
        due_time = start_time + index * DECISION_INTERVAL_SECONDS
        token, verdict = uuid.uuid4().hex, team.verdicts[citation_id]
        time.sleep(max(0, due_time - time.monotonic()))
        fields = {"citation": citation_id, "stage": "abstract", "verdict": verdict, "token": token}
        try:
            next_citation_id = parse_citation_id(client.post(url, fields, headers=FRAGMENT_HEADERS))
            results.seconds.append(time.monotonic() - due_time)
            results.acknowledged.append((token, citation_id, verdict))
            citation_id = next_citation_id
            if due_time - last_notice_time >= NOTICE_INTERVAL_SECONDS:
                last_notice_time = due_time
                client.get(f"{team.review_path}stop/notice/").raise_for_status()
        except requests.RequestException as error:
            results.errors.append(str(error))


def measure_ranking_lags(site: Site, reviewer_futures: list[Future]) -> list[float]:
    """Return, for each ranking at each poll, the age in seconds of the first decision it lacks."""
    revision_times: dict[
        int, float
    ] = {}  # when the review was first seen at a revision, or past it
    lags = []
    with closing(site.connect_to_database()) as database:
        while not all(future.done() for future in reviewer_futures):
            rows = database.execute(
                "SELECT k.revision, r.revision FROM screening_ranking k "
                "JOIN screening_review r ON r.id = k.review_id"
            ).fetchall()
            now, current_revision = time.monotonic(), rows[0][1]
            last_seen_revision = max(revision_times, default=min(revision for revision, _ in rows))
            revision_times |= dict.fromkeys(
                range(last_seen_revision + 1, current_revision + 1), now
            )
            lags += [now - revision_times.get(revision + 1, now) for revision, _ in rows]
            time.sleep(0.2)
    return lags


def run_load(
    team: Team, duration_seconds: float, peer_seconds: float | None
) -> tuple[dict[str, str], bool]:
    """Return the measurements, and whether every decision succeeded and was stored once."""
    results = LoadResults()
    generator = random.Random(0)
    process_ids = sites.get_process_ids(team.site)
    start_cpu_seconds = {role: sites.get_cpu_seconds(pid) for role, pid in process_ids.items()}
    start_time = time.monotonic() + DECISION_INTERVAL_SECONDS
    with ThreadPoolExecutor(len(team.reviewers)) as executor:
        reviewer_futures = [
            executor.submit(
                simulate_reviewer,
                team,
                client,
                start_time + generator.uniform(0, DECISION_INTERVAL_SECONDS),
                duration_seconds,
                results,
            )
            for client in team.reviewers
        ]
        lags = measure_ranking_lags(team.site, reviewer_futures)
    for future in reviewer_futures:
        future.result()
    cpu_seconds = {
        role: sites.get_cpu_seconds(pid) - start_cpu_seconds[role]
        for role, pid in process_ids.items()
    }
    labels = team.site.fetch_rows("SELECT token, citation_id, verdict FROM screening_label")
    stored_counts = Counter((str(token).replace("-", ""), *rest) for token, *rest in labels)
    mismatch_count = sum(stored_counts[decision] != 1 for decision in results.acknowledged)
    p95_seconds = quantiles(results.seconds, n=20)[-1]
    log_progress("\n".join(dict.fromkeys(results.errors)))
    web_milliseconds = cpu_seconds["web"] / len(results.acknowledged) * 1000
    return {
        "decisions": f"{len(results.acknowledged):,}",
        "errors": str(len(results.errors)),
        "decisions lost or doubled": str(mismatch_count),
        "decision to next record, median, ms": f"{median(results.seconds) * 1000:.0f}",
        "95th percentile, ms": f"{p95_seconds * 1000:.0f}",
        "slowest, ms": f"{max(results.seconds) * 1000:.0f}",
        "ASReview's median for one reviewer, ms": f"{peer_seconds * 1000:.0f}"
        if peer_seconds
        else "",
        "its median over our 95th percentile": f"{peer_seconds / p95_seconds:.1f}"
        if peer_seconds
        else "",
        "lag of a ranking, median, s": f"{median(lags):.1f}",
        "longest lag, s": f"{max(lags):.1f}",
        "web process, processor ms a decision": f"{web_milliseconds:.0f}",
        "ranking worker, processor s": f"{cpu_seconds['ranking']:.0f}",
        "benchmark worker, processor s": f"{cpu_seconds['benchmarks']:.0f}",
    }, not (mismatch_count or results.errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="without it, only CiteSift is timed")
    parser.add_argument("--size", type=int, default=50_000)
    parser.add_argument("--seconds", type=float, default=40, help="of each run (default: 40)")
    sites.add_modes_argument(parser, list(MODES))
    options = parser.parse_args()
    runs = {}
    with sites.generate_pool(options.size) as pool_path:
        peer_seconds = sites.time_peer(options.peer_python, pool_path).get("decision_to_next")
        for mode in options.modes:
            with sites.create_site(mode) as site:
                team = create_team(sites.start_site(site), pool_path, REVIEWER_COUNTS[mode])
                start_study(team, pool_path)
                for vote_count, protocol in enumerate(("single", "dual"), 1):
                    sites.change_settings(
                        team.owner, team.review_path, abstract_reviewers=vote_count
                    )
                    wait_for_query(site, IDLE_QUERY, 0.2)
                    log_progress(name := f"{REVIEWER_COUNTS[mode]} on {MODES[mode]}, {protocol}")
                    runs[name] = run_load(team, options.seconds, peer_seconds)
    columns = [measurements for measurements, _ in runs.values()]
    sites.print_table(
        ["", *runs], ([row, *(column[row] for column in columns)] for row in columns[0])
    )
    if not all(is_valid for _, is_valid in runs.values()):
        sys.exit("A decision failed, or was not stored exactly once.")


if __name__ == "__main__":
    main()
