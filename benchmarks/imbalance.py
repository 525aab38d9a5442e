"""Time `citesift benchmark imbalance` on the paper's 20 cells.

    python benchmarks/imbalance.py baseline [REVIEW ...]   beside plain_grid.py (30 minutes)
    python benchmarks/imbalance.py workers [REVIEW ...]    one worker against two (10 minutes)
    python benchmarks/imbalance.py memory [REVIEW ...]     a worker's peak memory (10 minutes)

Every run is a new process, so start-up counts, and so does compiling the forest's kernel.
The reviews and plain_grid.py come from the directory that tests/shared_data.py names.
"""

import argparse
import csv
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("CITESIFT_SHARED", ROOT.parent / "shared"))
METRICS = ("auc", "balanced_accuracy")


@dataclass(frozen=True)
class Measurement:
    cpu_seconds: float
    wall_seconds: float
    megabytes: float
    cells: list[dict[str, str]]

    def __str__(self) -> str:
        return (
            f"{self.cpu_seconds:.1f} s processor, {self.wall_seconds:.1f} s wall, "
            f"{self.megabytes:.0f} MB"
        )


def measure_command(command: list[str | Path], directory: Path, table_name: str) -> Measurement:
    """Run a Python command, and read its cells from `table_name`, which may be "stdout"."""
    environment = os.environ | {
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "NUMBA_CACHE_DIR": str(directory / "numba"),
    }
    with (directory / "stdout").open("w") as output, (directory / "stderr").open("w") as errors:
        start_time = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *command], stdout=output, stderr=errors, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - start_time
    if status:
        sys.exit((directory / "stderr").read_text())
    with (directory / table_name).open(encoding="utf-8-sig") as file:
        cells = list(csv.DictReader(file))
    if failed_cells := [cell for cell in cells if not cell["auc"]]:
        sys.exit(f"A cell failed: {failed_cells[0]}")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Measurement(usage.ru_utime + usage.ru_stime, wall_seconds, megabytes, cells)


def get_review_path(name: str) -> Path:
    return SHARED / "data" / "reviews" / f"{name}.csv.gz"


def run_citesift(reviews: list[str], worker_count: int = 1) -> Measurement:
    with TemporaryDirectory() as directory:
        command: list[str | Path] = [ROOT / "manage.py", "benchmark", "imbalance"]
        command += [
            *map(get_review_path, reviews),
            "--output",
            directory,
            "--workers",
            str(worker_count),
        ]
        return measure_command(command, Path(directory), "cells.csv")


def run_plain_grid(review: str) -> Measurement:
    with TemporaryDirectory() as directory:
        script = SHARED / "yardsticks" / "plain_grid.py"
        return measure_command([script, get_review_path(review)], Path(directory), "stdout")


def compare_with_baseline(reviews: list[str]) -> None:
    for review in reviews:
        citesift_run, baseline_run = run_citesift([review]), run_plain_grid(review)
        print(f"{review}\n  citesift:   {citesift_run}\n  plain_grid: {baseline_run}")
        cpu_ratio = baseline_run.cpu_seconds / citesift_run.cpu_seconds
        wall_ratio = baseline_run.wall_seconds / citesift_run.wall_seconds
        print(f"  {cpu_ratio:.1f} times faster by processor, {wall_ratio:.1f} by wall (target: 10)")
        for learner in dict.fromkeys(cell["learner"] for cell in baseline_run.cells):
            print(
                f"  {learner:7}",
                *(
                    format_comparison(citesift_run, baseline_run, learner, metric)
                    for metric in METRICS
                ),
                sep="  ",
            )


def format_comparison(
    citesift_run: Measurement, baseline_run: Measurement, learner: str, metric: str
) -> str:
    citesift_scores, baseline_scores = (
        {cell["balancing"]: float(cell[metric]) for cell in run.cells if cell["learner"] == learner}
        for run in (citesift_run, baseline_run)
    )
    max_difference = max(
        abs(citesift_scores[balancing] - baseline_scores[balancing])
        for balancing in baseline_scores
    )
    means = f"{fmean(citesift_scores.values()):.4f} against {fmean(baseline_scores.values()):.4f}"
    return f"{metric} {means} (largest gap {max_difference:.4f})"


def compare_worker_counts(reviews: list[str]) -> None:
    serial_run, parallel_run = run_citesift(reviews, 1), run_citesift(reviews, 2)
    print(f"one worker:  {serial_run}\ntwo workers: {parallel_run}")
    wall_ratio = serial_run.wall_seconds / parallel_run.wall_seconds
    print(f"{wall_ratio:.2f} times faster by wall (target: 1.7)")
    if any(
        serial_cell[metric] != parallel_cell[metric]
        for serial_cell, parallel_cell in zip(serial_run.cells, parallel_run.cells, strict=True)
        for metric in METRICS
    ):
        sys.exit("The two runs' scores differ.")


def measure_memory(reviews: list[str]) -> None:
    for review in reviews:
        print(f"{review}: {run_citesift([review])} (target: under 1,000 MB)")


PARALLEL_RUN_REVIEWS = [
    "Cohen_2006_ADHD",
    "Cohen_2006_OralHypoglycemics",
    "Jeyaraman_2020",
    "Kitchenham_2010",
    "Meijboom_2021",
    "van_der_Valk_2021",
]
SUBCOMMANDS = {
    "baseline": (compare_with_baseline, ["Liu_2014", "Cohen_2006_NSAIDS"]),
    "workers": (compare_worker_counts, PARALLEL_RUN_REVIEWS),
    "memory": (measure_memory, ["Hall_2012"]),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=SUBCOMMANDS)
    parser.add_argument("reviews", nargs="*", metavar="REVIEW")
    options = parser.parse_args()
    subcommand, reviews = SUBCOMMANDS[options.part]
    subcommand(options.reviews or reviews)
