"""Run `citesift benchmark oversampling` on a sample of the paper's size: 1,577 + 395 texts.

    python benchmarks/oversampling.py grid [DATA]         all 125 cells, as Markdown (7-12 min)
    python benchmarks/oversampling.py classical [DATA]    78 k-NN and SVM cells, beside the baseline
    python benchmarks/oversampling.py feedforward [DATA]  9 of its cells, beside the baseline
    python benchmarks/oversampling.py recurrent [DATA]    4 of their cells, beside the baseline

The baseline is oversampling_plain.py. Every run is a new process on one thread, so start-up counts.
The data come from the directory that tests/shared_data.py names.
"""

import argparse
import csv
import gzip
import os
import random
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from imbalance import ROOT, SHARED, Measurement, measure_command

SAMPLE_SIZES = {"train": 1_577, "test": 395}
CELL_KEY_COLUMNS = ("representation", "learner", "sampler", "k")
CITESIFT_COMMAND: list[str | Path] = [ROOT / "manage.py", "benchmark", "oversampling"]
BASELINE_COMMAND: list[str | Path] = [ROOT / "benchmarks" / "oversampling_plain.py"]
# Each comparison's command-line options, and its target speed-up.
COMPARISONS = {
    "classical": ("--learners knn,svm", 3),
    "feedforward": ("--learners fnn --samplers ros,smote --amounts 100", 2),
    "recurrent": ("--learners lstm,blstm --amounts 50", 2),
}


def write_sample(name: str, path: Path) -> None:
    with gzip.open(
        SHARED / "data" / "multiclass" / f"{name}.csv.gz", "rt", encoding="utf-8"
    ) as source_file:
        header, *rows = csv.reader(source_file)
    generator, split_index = random.Random(0), header.index("split")
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerow(header)
        for subset_name, size in SAMPLE_SIZES.items():
            csv.writer(file).writerows(
                generator.sample([row for row in rows if row[split_index] == subset_name], size)
            )


def run_study(
    command: list[str | Path], dataset_name: str, directory: Path, options: str = ""
) -> Measurement:
    directory.mkdir(parents=True, exist_ok=True)
    write_sample(dataset_name, directory / "sample.csv")
    arguments = [*command, directory / "sample.csv", "--output", directory, *options.split()]
    measurement = measure_command(arguments, directory, os.devnull)
    with (directory / "cells.csv").open(encoding="utf-8-sig") as file:
        cells = list(csv.DictReader(file))
    if failed_cells := [cell for cell in cells if not cell["f1"]]:
        sys.exit(f"A cell failed: {failed_cells[0]}")
    return replace(measurement, cells=cells)


def print_grid(dataset_name: str, directory: Path) -> None:
    """Print each cell's macro F1 and accuracy. Bold marks an F1 gain whose interval excludes 0."""
    citesift_run = run_study(CITESIFT_COMMAND, dataset_name, directory)
    with (directory / "gains.csv").open(encoding="utf-8-sig") as file:
        gains = [gain for gain in csv.DictReader(file) if gain["metric"] == "f1"]
    significant_keys = {
        get_cell_key(gain) for gain in gains if float(gain["low"]) > 0 or float(gain["high"]) < 0
    }
    cell_texts = {}
    for cell in citesift_run.cells:
        f1, accuracy = (f"{100 * float(cell[metric]):.0f}" for metric in ("f1", "accuracy"))
        cell_texts[get_cell_key(cell)] = (
            f"**{f1}**/{accuracy}" if get_cell_key(cell) in significant_keys else f"{f1}/{accuracy}"
        )
    columns, row_keys = (
        dict.fromkeys(key[half] for key in cell_texts) for half in (slice(2), slice(2, 4))
    )
    print(f"{dataset_name}: {citesift_run} (target: under 2,000 MB)")
    print((directory / "stdout").read_text())
    print("| sampler, k |", *(f"{' '.join(column)} |" for column in columns))
    print("|---" * (len(columns) + 1) + "|")
    for row_key in row_keys:
        print(
            f"| {' '.join(row_key)} |",
            *(f"{cell_texts.get(column + row_key, '–')} |" for column in columns),
        )


def get_cell_key(cell: dict[str, str]) -> tuple[str, ...]:
    return tuple(cell[name] for name in CELL_KEY_COLUMNS)


def compare_with_baseline(comparison_name: str, dataset_name: str, directory: Path) -> None:
    options, target = COMPARISONS[comparison_name]
    citesift_run = run_study(CITESIFT_COMMAND, dataset_name, directory / "citesift", options)
    baseline_run = run_study(BASELINE_COMMAND, dataset_name, directory / "plain", options)
    print(f"{dataset_name}, {len(citesift_run.cells)} cells")
    print(f"  citesift: {citesift_run}\n  baseline: {baseline_run}")
    cpu_ratio = baseline_run.cpu_seconds / citesift_run.cpu_seconds
    print(f"  {cpu_ratio:.1f} times faster by processor (target: {target})")
    for learner in dict.fromkeys(cell["learner"] for cell in citesift_run.cells):
        citesift_scores, baseline_scores = (
            [float(cell["f1"]) for cell in side.cells if cell["learner"] == learner]
            for side in (citesift_run, baseline_run)
        )
        max_difference = max(
            abs(a - b) for a, b in zip(citesift_scores, baseline_scores, strict=True)
        )
        means = f"{fmean(citesift_scores):.4f} against {fmean(baseline_scores):.4f}"
        print(f"  {learner:6} macro F1 {means} (largest gap {max_difference:.4f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["grid", *COMPARISONS])
    parser.add_argument("data", nargs="?", default="nicta_piboso", metavar="DATA")
    parser.add_argument("--output", type=Path, metavar="DIR", help="keep the results here")
    options = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        if options.part == "grid":
            print_grid(options.data, options.output or Path(temporary_directory))
        else:
            compare_with_baseline(
                options.part, options.data, options.output or Path(temporary_directory)
            )
