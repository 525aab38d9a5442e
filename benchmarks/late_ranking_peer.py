"""Times ASReview LAB's re-ranking of a file whose `included` column holds earlier decisions.

`benchmarks.late_ranking` runs this with the peer's Python. It prints the median seconds.
"""

import csv
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import requests


def time_reranking(api_url: str, directory: str, pool_path: Path, decision_count: int) -> float:
    from time_asreview import wait_for

    with pool_path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    session = requests.Session()
    session.trust_env = False
    wait_for(lambda: session.get(api_url).ok)
    with pool_path.open("rb") as file:
        response = session.post(f"{api_url}/create", data={"mode": "oracle"}, files={"file": file})
    project_id = response.json()["id"]
    url = f"{api_url}/{project_id}"
    session.put(f"{url}/review", data={"status": "review", "trigger_model": "true"})
    database_path = next(Path(directory, project_id).rglob("*.db"))

    def get_training_set_size() -> int:
        with closing(sqlite3.connect(f"file:{database_path}?mode=ro", uri=True)) as database:
            row = database.execute("SELECT training_set FROM last_ranking LIMIT 1").fetchone()
        return (row and row[0]) or 0

    wait_for(get_training_set_size)
    seconds = []
    for _ in range(decision_count):
        row = session.get(f"{url}/get_record").json()["result"]["record_id"]
        fields = {"record_id": row, "label": rows[row]["answer"], "retrain_model": 1}
        previous_size, start_time = get_training_set_size(), time.monotonic()
        session.post(f"{url}/record/{row}", data=fields).raise_for_status()
        wait_for(lambda size=previous_size: get_training_set_size() > size)
        seconds.append(time.monotonic() - start_time)
        time.sleep(1.3)
    return median(seconds)


def main() -> None:
    yardsticks_directory, pool_path, decision_count = sys.argv[1:]
    sys.path.insert(0, yardsticks_directory)
    from time_asreview import server

    csv.field_size_limit(10**7)
    with tempfile.TemporaryDirectory() as directory, server(directory) as api_url:
        print(time_reranking(api_url, directory, Path(pool_path), int(decision_count)))


if __name__ == "__main__":
    main()
