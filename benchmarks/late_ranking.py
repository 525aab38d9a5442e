"""Times a re-ranking late in a large review, beside ASReview LAB in the same state.

    python -m benchmarks.late_ranking --peer-python PEER/bin/python

Use an otherwise idle Linux machine.
"""

import argparse
import csv
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np
from sklearn.svm import LinearSVC

from benchmarks import sites
from benchmarks.late_state import LateState, simulate_late_state, store_votes
from benchmarks.sites import IDLE_QUERY, MODES, wait_for_query
from citesift.ml.ranking.inputs import RankerInput
from citesift.ml.ranking.ranker import build_ranker, sort_by_descending_score
from citesift.ml.ranking.svm import SvmSolution
from citesift.ml.simulation.scoring import score_order
from tests.site import Client, Site

TIMED_DECISION_COUNT = 9
DECISION_INTERVAL_SECONDS = 1.3
COLLEAGUE_FRACTION = 13 / 17  # of the first reviewer's votes, which makes 30,000 with 17,000
ALL_RANKED_QUERY = """SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM screening_ranking k
    JOIN screening_review r ON r.id = k.review_id WHERE k.revision < r.revision)"""


def compute_loss(state: LateState, ranked_rows: Iterable[int], read_rows: set[int]) -> float:
    unread_rows = [row for row in ranked_rows if row not in read_rows]
    return score_order(state.is_include[unread_rows], rules={}).loss


def time_decisions(site: Site, client: Client, review_path: str, state: LateState) -> list[float]:
    """Return the median seconds until every ranking is current, and the worker's mean
    processor seconds."""
    worker_pid = sites.get_process_ids(site)["ranking"]
    citation_id, seconds = client.get_next_citation(review_path), []
    start_cpu_seconds = sites.get_cpu_seconds(worker_pid)
    for _ in range(TIMED_DECISION_COUNT):
        verdict, start_time = (
            sites.VERDICTS[int(state.is_include[citation_id - 1])],
            time.monotonic(),
        )
        citation_id = client.post_decision(review_path, citation_id, verdict)
        wait_for_query(site, ALL_RANKED_QUERY)
        seconds.append(time.monotonic() - start_time)
        time.sleep(DECISION_INTERVAL_SECONDS)
    cpu_seconds = sites.get_cpu_seconds(worker_pid) - start_cpu_seconds
    return [median(seconds), cpu_seconds / TIMED_DECISION_COUNT]


def fit_with_liblinear(matrix, rows, signs, costs, intercept_scaling, *start) -> SvmSolution:
    """Replace `fit_svm` with scikit-learn's solver at a tight tolerance."""
    model = LinearSVC(intercept_scaling=intercept_scaling, dual=False, tol=1e-8)
    model.fit(matrix[rows], signs, sample_weight=costs)
    return SvmSolution(model.coef_[0].astype("f"), np.zeros(len(rows)), 0.0)


def compare_with_exact_solution(site: Site, state: LateState) -> list[float]:
    """Return the loss of the site's ranking, and that of an exact solution for its decisions."""
    ((order,),) = site.fetch_rows('SELECT "order" FROM screening_ranking WHERE reviewer_id IS NULL')
    ranked_rows = np.frombuffer(order, "q") - 1  # a new database numbers citations from 1
    outcomes = site.fetch_rows("SELECT citation_id, outcome FROM screening_decision")
    decisions = {
        pk - 1: outcome == "include" for pk, outcome in outcomes if outcome in sites.VERDICTS
    }
    columns = ", ".join(RankerInput._fields)
    texts = site.fetch_rows(f"SELECT {columns} FROM screening_citation ORDER BY id")
    with patch("citesift.ml.ranking.ranker.fit_svm", fit_with_liblinear):
        scores = build_ranker(map(RankerInput._make, texts)).train_model(decisions).scores
    exact_rows = ranked_rows[sort_by_descending_score(scores[ranked_rows])]
    read_rows = {pk - 1 for pk, _ in outcomes}
    return [compute_loss(state, rows.tolist(), read_rows) for rows in (ranked_rows, exact_rows)]


def time_citesift(site: Site, pool_path: Path, state: LateState) -> dict[str, float]:
    owner, decision_count = site.create_administrator(), len(state.read_rows)
    review_path = owner.upload_file(pool_path)
    wait_for_query(site, IDLE_QUERY, 0.2)
    store_votes(site, 1, state, "ada", decision_count)
    seconds, cpu_seconds = time_decisions(site, owner, review_path, state)
    loss, exact_loss = compare_with_exact_solution(site, state)

    colleague = sites.invite_reviewer(owner, review_path, "ben")
    sites.change_settings(owner, review_path, abstract_reviewers=2)
    store_votes(site, 1, state, "ben", round(decision_count * COLLEAGUE_FRACTION))
    dual_seconds, dual_cpu_seconds = time_decisions(site, colleague, review_path, state)
    return {
        "decision to updated ranking, s": seconds,
        "ranking worker, processor s": cpu_seconds,
        "loss on the unread records": loss,
        "loss of an exact solution": exact_loss,
        "dual: decision to all rankings, s": dual_seconds,
        "dual: ranking worker, processor s": dual_cpu_seconds,
    }


def time_peer(python: str, pool_path: Path, state: LateState) -> float:
    labelled_path, read_rows = pool_path.with_name("labelled.csv"), set(state.read_rows)
    with labelled_path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*state.records[0], "included"])
        writer.writeheader()
        writer.writerows(
            record | {"included": record["answer"] if row in read_rows else ""}
            for row, record in enumerate(state.records)
        )
    script = Path(__file__).with_name("late_ranking_peer.py")
    command = [python, "-P", script, sites.YARDSTICKS, labelled_path, str(TIMED_DECISION_COUNT)]
    return float(subprocess.check_output(command))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="without it, only CiteSift is timed")
    parser.add_argument("--size", type=int, default=50_000)
    parser.add_argument("--decisions", type=int, default=17_000)
    sites.add_modes_argument(parser, list(MODES))
    options = parser.parse_args()
    columns = []
    with sites.generate_pool(options.size) as pool_path:
        state = simulate_late_state(pool_path, options.decisions)
        peer_seconds = options.peer_python and time_peer(options.peer_python, pool_path, state)
        for mode in options.modes:
            with sites.create_site(mode) as site:
                columns.append(column := time_citesift(sites.start_site(site), pool_path, state))
            if peer_seconds:
                column["ASReview: decision to updated ranking, s"] = peer_seconds
                column["times faster"] = peer_seconds / column["decision to updated ranking, s"]
    sites.print_table(
        ["", *(MODES[mode] for mode in options.modes)],
        ([name, *(f"{column[name]:.3g}" for column in columns)] for name in columns[0]),
    )


if __name__ == "__main__":
    main()
