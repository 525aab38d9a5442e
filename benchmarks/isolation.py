"""Times one small review's decisions while other reviews run heavy operations.

    python -m benchmarks.isolation

Only the decisions made while an operation runs count for it. Use an otherwise idle Linux machine.
"""

import argparse
import csv
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks import sites
from benchmarks.late_state import LateState, simulate_late_state, store_votes
from benchmarks.sites import IDLE_QUERY, MODES, wait_for_query
from tests.fakes.pubmed import FakePubMed
from tests.site import Client, Site, wait_until

DECISION_INTERVAL_SECONDS = 0.2
SMALL_REVIEW_SIZE = 1000
MIN_OPERATION_SECONDS = 8  # for operations that are repeated or that only wait
ACTIVE_REVIEW_COUNT, ACTIVE_REVIEW_SIZE = 30, 7000
DUPLICATE_GROUP_SIZE = 5000
MAX_LATENCY_RATIO, MAX_LAG_SECONDS = 3, 2


def parse_review_id(review_path: str) -> int:
    return int(review_path.rstrip("/").rpartition("/")[2])


@dataclass
class Workload:
    """The heavy operations, which one person runs. Later ones use the reviews of earlier ones."""

    site: Site
    client: Client
    pubmed: FakePubMed
    pool_path: Path
    state: LateState
    large_path: str = ""
    archive: bytes = b""

    def upload_records(self, records: list[dict[str, str]], client: Client | None = None) -> str:
        path = self.pool_path.with_name("records.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(records[0]))
            writer.writeheader()
            writer.writerows(records)
        return (client or self.client).upload_file(path)

    def wait_for_jobs(self, review_path: str) -> None:
        scope = f"review:{parse_review_id(review_path)}"
        active_jobs = (
            f"SELECT 1 FROM jobs_job WHERE scope = '{scope}' AND state IN ('queued', 'running')"
        )
        wait_for_query(self.site, f"SELECT 1 WHERE NOT EXISTS ({active_jobs})", 0.1)

    def import_pool(self) -> None:
        self.large_path = self.client.upload_file(self.pool_path)
        self.wait_for_jobs(self.large_path)

    def pause_downloads(self) -> None:
        url = f"{self.large_path}citations.csv"
        with ExitStack() as stack:
            for _ in range(8):
                stack.enter_context(self.client.get(url, stream=True)).raise_for_status()
            time.sleep(MIN_OPERATION_SECONDS)

    def download_workbook(self) -> None:
        self.client.get(f"{self.large_path}citations.xlsx").raise_for_status()

    def screen_reviews(self, review_paths: list[str], min_seconds: float) -> float:
        """Decide once in each review and wait for its ranking, in rounds. Return the seconds of
        the last round."""
        deadline = time.monotonic() + min_seconds
        while True:
            start_time = time.monotonic()
            for path in review_paths:
                self.client.post_decision(path, self.client.get_next_citation(path), "exclude")
            for path in review_paths:
                self.wait_for_jobs(path)
            if time.monotonic() > deadline:
                return time.monotonic() - start_time

    def change_protocol(self) -> None:
        sites.change_settings(self.client, self.large_path, abstract_reviewers=2)
        self.wait_for_jobs(self.large_path)

    def write_archive(self) -> None:
        response = self.client.post(f"{self.large_path}report/archive/", {"unblind": "on"})
        response.raise_for_status()
        self.archive = response.content

    def open_archive(self) -> None:
        files = {"archive": ("review.zip", self.archive)}
        self.wait_for_jobs(self.client.post("/reviews/from-archive/", files=files).url)

    def delete_large_review(self) -> None:
        self.client.post(f"{self.large_path}delete/", {"title": "A review"}).raise_for_status()
        review_row = f"SELECT 1 FROM screening_review WHERE id = {parse_review_id(self.large_path)}"
        wait_for_query(self.site, f"SELECT 1 WHERE NOT EXISTS ({review_row})", 0.1)

    def undo_merges(self, review_path: str) -> None:
        review_id, deadline = parse_review_id(review_path), time.monotonic() + MIN_OPERATION_SECONDS
        copies = f"screening_citation WHERE review_id = {review_id} AND duplicate_of_id > 0"
        copy_ids = [pk for (pk,) in self.site.fetch_rows(f"SELECT id FROM {copies}")]
        if len(copy_ids) != DUPLICATE_GROUP_SIZE - 1:
            raise RuntimeError(f"{len(copy_ids)} copies were merged, not the whole group.")
        while time.monotonic() < deadline:
            url = f"{review_path}citations/{copy_ids.pop()}/"
            self.client.get(url).raise_for_status()
            self.client.post(f"{url}unmerge/").raise_for_status()
            time.sleep(1)

    def import_beside_hanging_search(self) -> None:
        self.pubmed.inject_fault("hang")
        review_path = self.client.post("/reviews/new/", {"title": "Searches"}).url
        review_path = review_path.removesuffix("imports/")
        self.client.post(f"{review_path}searches/pubmed/", {"query": "gout", "import": "gout"})
        wait_until(self.pubmed.hanging.is_set)
        start_time = time.monotonic()
        self.wait_for_jobs(self.upload_records(self.state.records[:SMALL_REVIEW_SIZE]))
        sites.log_progress(f"An import beside it took {time.monotonic() - start_time:.1f} s.")
        time.sleep(MIN_OPERATION_SECONDS)

    def iterate_operations(self) -> Iterator[tuple[str, Callable[[], object]]]:
        """Yield each operation's name and function. The set-up between them is not timed."""
        records, decision_count = self.state.records, len(self.state.read_rows)
        yield "nothing", lambda: time.sleep(2 * MIN_OPERATION_SECONDS)
        yield "import, merge and rank the large review", self.import_pool
        store_votes(self.site, parse_review_id(self.large_path), self.state, "ada", decision_count)
        yield "eight downloads of its CSV, paused", self.pause_downloads
        yield "its Excel download", self.download_workbook
        yield (
            "re-rank it without a pause",
            lambda: self.screen_reviews([self.large_path], MIN_OPERATION_SECONDS),
        )
        yield "change its protocol", self.change_protocol
        yield "write its archive", self.write_archive
        yield "open that archive", self.open_archive
        yield "delete it", self.delete_large_review

        group_path = self.upload_records([records[0]] * DUPLICATE_GROUP_SIZE)
        self.wait_for_jobs(group_path)
        yield (
            f"undo merges in a group of {DUPLICATE_GROUP_SIZE:,}",
            lambda: self.undo_merges(group_path),
        )

        size = min(ACTIVE_REVIEW_SIZE, len(records))
        paths = [self.upload_records(records[:size]) for _ in range(ACTIVE_REVIEW_COUNT)]
        wait_for_query(self.site, IDLE_QUERY, 0.2)

        def screen_in_rounds() -> None:
            seconds = self.screen_reviews(paths, MIN_OPERATION_SECONDS)
            sites.log_progress(
                f"A round of {len(paths)} decisions and rankings took {seconds:.1f} s."
            )

        yield f"screen {len(paths)} reviews of {size:,} in turn", screen_in_rounds
        yield "a PubMed search that hangs, and an import", self.import_beside_hanging_search


def time_decisions(
    site: Site, client: Client, review_path: str, operation: Callable[[], object]
) -> np.ndarray:
    """Return a row for each decision made during `operation`: the seconds to the next record, and
    from then until the ranking is current."""
    ranked_query = f"{sites.RANKED_QUERY} AND r.id = {parse_review_id(review_path)}"
    citation_id, timings = client.get_next_citation(review_path), []
    verdicts = cycle(["include", *["exclude"] * 9])
    with closing(site.connect_to_database()) as database, ThreadPoolExecutor(1) as executor:
        future = executor.submit(operation)
        while not future.done():
            start_time = time.monotonic()
            citation_id = client.post_decision(review_path, citation_id, next(verdicts))
            reply_time = time.monotonic()
            wait_until(lambda: database.execute(ranked_query).fetchall(), poll_interval=0.02)
            timings.append((reply_time - start_time, time.monotonic() - reply_time))
            time.sleep(max(0, start_time + DECISION_INTERVAL_SECONDS - time.monotonic()))
        future.result()
    return np.array(timings)


def run_operations(workload: Workload) -> Iterator[tuple[list[str], bool]]:
    """Yield a table row for each operation, and whether it meets both targets."""
    site, idle_p95 = workload.site, None
    first_path = workload.upload_records(workload.state.records[:2])
    reviewer = sites.invite_reviewer(workload.client, first_path, "ben")
    for name, operation in workload.iterate_operations():
        review_path = workload.upload_records(workload.state.records[-SMALL_REVIEW_SIZE:], reviewer)
        wait_for_query(site, IDLE_QUERY, 0.2)
        start_time = time.monotonic()
        latencies, lags = time_decisions(site, reviewer, review_path, operation).T
        p95 = np.percentile(latencies, 95)
        idle_p95 = idle_p95 or p95
        row = [name, f"{time.monotonic() - start_time:.1f}", str(len(latencies))]
        row += [f"{p95 * 1000:.0f}", f"{p95 / idle_p95:.1f}", f"{latencies.max() * 1000:.0f}"]
        row.append(f"{lags.max():.2f}")
        sites.log_progress(" | ".join(row))
        yield row, p95 <= MAX_LATENCY_RATIO * idle_p95 and lags.max() < MAX_LAG_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=50_000, help="of the large review")
    parser.add_argument("--decisions", type=int, default=17_000, help="in the large review")
    sites.add_modes_argument(parser, list(MODES))
    options = parser.parse_args()
    header = ["seconds", "decisions", "95th percentile, ms", "times idle", "slowest, ms"]
    missed_names = []
    with sites.generate_pool(options.size) as pool_path:
        state = simulate_late_state(pool_path, options.decisions)
        for mode in options.modes:
            with FakePubMed({"gout": [1]}) as pubmed, sites.create_site(mode, pubmed) as site:
                client = sites.start_site(site).create_administrator()
                results = list(run_operations(Workload(site, client, pubmed, pool_path, state)))
            sites.print_table(
                [f"On {MODES[mode]}, during", *header, "longest lag, s"],
                (row for row, _ in results),
            )
            missed_names += [f"{row[0]} ({MODES[mode]})" for row, is_met in results if not is_met]
    if missed_names:
        sys.exit(f"A target was missed during: {'; '.join(missed_names)}.")


if __name__ == "__main__":
    main()
