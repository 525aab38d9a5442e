"""Times the five steps of screening over HTTP, beside ASReview LAB, in one run.

    python -m benchmarks.screening --peer-python PEER/bin/python [--sizes 2000,50000]

PEER is a virtual environment with asreview==3.0.8. The pools and the peer's timing come from the
yardsticks beside the data sets. Use an otherwise idle machine.
"""

import argparse
import csv
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks import sites
from benchmarks.sites import IMPORTED_QUERY, MODES, RANKED_QUERY, VERDICTS, wait_for_query
from tests.site import Site

DECISION_COUNT = 15  # this and the interval are those of the peer's script
DECISION_INTERVAL_SECONDS = 1.3
STEPS = {
    "import": "import",
    "first_ranking": "first ranking, features included",
    "decision_to_next": "decision to next record",
    "decision_to_ranking": "decision to updated ranking",
    "export": "export of everything as CSV",
}


def time_citesift(site: Site, pool_path: Path) -> dict[str, float]:
    verdicts, client = sites.read_verdicts(pool_path), site.create_administrator()
    times: dict[str, list[float]] = {}

    @contextmanager
    def time_step(step: str) -> Iterator[None]:
        start_time = time.monotonic()
        yield
        times.setdefault(step, []).append(time.monotonic() - start_time)

    with time_step("import"):
        review_path = client.upload_file(pool_path)
        wait_for_query(site, IMPORTED_QUERY)
    # Features are built as soon as the import ends, so this clock starts before the first label.
    with time_step("first_ranking"):
        first_id = client.get_next_citation(review_path)
        client.post_decision(review_path, first_id, verdicts[first_id])
        for verdict in VERDICTS:
            citation_id = next(
                pk
                for pk, true_verdict in verdicts.items()
                if true_verdict == verdict and pk != first_id
            )
            fields = {"citation": citation_id, "stage": "abstract", "verdict": verdict}
            client.post(f"{review_path}label/", fields, headers={"X-Deck": "1"}).raise_for_status()
        wait_for_query(site, RANKED_QUERY)

    citation_id = client.get_next_citation(review_path)
    for _ in range(DECISION_COUNT):
        with time_step("decision_to_ranking"):
            with time_step("decision_to_next"):
                citation_id = client.post_decision(review_path, citation_id, verdicts[citation_id])
            wait_for_query(site, RANKED_QUERY)
        time.sleep(DECISION_INTERVAL_SECONDS)

    with time_step("export"):
        export = client.get(f"{review_path}citations.csv")
    export.raise_for_status()
    row_count = sum(1 for _ in csv.DictReader(export.content.decode().splitlines(keepends=True)))
    sites.log_progress(
        f"{len(verdicts):,} records, of which {row_count:,} are exported once merged"
    )
    return {step: median(seconds) for step, seconds in times.items()}


def compare_with_peer(
    record_count: int, modes: list[str], peer_python: str | None
) -> Iterator[list[str]]:
    with sites.generate_pool(record_count) as pool_path:
        citesift_times = []
        for mode in modes:
            with sites.create_site(mode) as site:
                citesift_times.append(time_citesift(sites.start_site(site), pool_path))
        peer_times = sites.time_peer(peer_python, pool_path)
    for step, name in STEPS.items():
        row = [f"{record_count:,}", name, f"{peer_times[step]:.3f}" if peer_times else ""]
        for times in citesift_times:
            row += [
                f"{times[step]:.3f}",
                f"{peer_times[step] / times[step]:.1f}" if peer_times else "",
            ]
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="without it, only CiteSift is timed")
    parser.add_argument("--sizes", default="2000,50000")
    sites.add_modes_argument(parser, list(MODES))
    options = parser.parse_args()
    header = ["Records", "Step", "ASReview, s"]
    for mode in options.modes:
        header += [f"On {MODES[mode]}, s", "Times faster"]
    sizes = map(int, options.sizes.split(","))
    rows = [
        row
        for record_count in sizes
        for row in compare_with_peer(record_count, options.modes, options.peer_python)
    ]
    sites.print_table(header, rows)


if __name__ == "__main__":
    main()
