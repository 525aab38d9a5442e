"""Brings a review on a running site to a late state of screening."""

import csv
import json
import subprocess
import sys
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import sites
from citesift.ml.ranking.inputs import RankerInput
from citesift.ml.ranking.ranker import build_ranker
from citesift.ml.ranking.simulation import iterate_screening_order
from tests.site import Site

# Without this, no include would be left among the unread records on which the loss is computed.
WITHHELD_INCLUDE_STRIDE = 4


@dataclass(frozen=True)
class LateState:
    records: list[dict[str, str]]  # the pool file's rows
    is_include: np.ndarray
    read_rows: list[int]  # in screening order


def simulate_late_state(pool_path: Path, decision_count: int) -> LateState:
    """Screen in the ranker's order, but leave one include in WITHHELD_INCLUDE_STRIDE unread."""
    with pool_path.open(encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file))
    is_include = np.array([record["answer"] == "1" for record in records])
    withheld_rows = set(np.flatnonzero(is_include)[1::WITHHELD_INCLUDE_STRIDE].tolist())
    ranker = build_ranker(RankerInput(r["title"], r["abstract"], r["authors"]) for r in records)
    start_rows = [int(is_include.argmax()), int(is_include.argmin())]
    order = iterate_screening_order(ranker, is_include.tolist(), start_rows)
    read_rows = list(islice((row for row in order if row not in withheld_rows), decision_count))
    return LateState(records, is_include, read_rows)


def store_votes(site: Site, review_id: int, state: LateState, username: str, count: int) -> None:
    """Store the true verdicts on the first `count` read rows as votes of `username`."""
    first_id = site.fetch_rows(
        f"SELECT min(id) FROM screening_citation WHERE review_id = {review_id}"
    )[0][0]
    votes = [
        (username, first_id + row, sites.VERDICTS[int(state.is_include[row])])
        for row in state.read_rows[:count]
    ]
    command = [sys.executable, "-m", "benchmarks.bulk_votes"]
    stdin = json.dumps([review_id, votes]).encode()
    subprocess.run(command, input=stdin, env=site.environment, check=True)
    sites.wait_for_query(site, sites.IDLE_QUERY, 0.2)
