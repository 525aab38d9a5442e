"""`citesift benchmark imbalance`: the class-imbalance study, on a labelled file per review."""

import argparse
import sys
from pathlib import Path

from citesift.ml.imbalance.downloads import CSV_TABLES
from citesift.ml.imbalance.settings import (
    BALANCINGS,
    ImbalanceSettings,
    ImbalanceUnit,
    find_review_problem,
    list_units,
)
from citesift.ml.registry import LEARNERS
from citesift.ml.reports.results import Json
from citesift_site.cli.input_protection import check_path_overlap
from citesift_site.cli.study_runs import (
    add_settings_options,
    list_result_paths,
    raise_on_problems,
    read_reviews,
    read_settings,
    run_units,
    write_report,
)

SUMMARY = "compare remedies for class imbalance, after Lanera et al. 2019"
NUMERIC_OPTIONS = {
    "folds": "folds of the cross-validation",
    "candidates": "random settings tried for each learner",
    "term_share": "share of the terms to keep",
    "trees": "trees in each forest",
    "seed": "the same seed gives the same results",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="IN", help="one file per review")
    add_settings_options(
        parser,
        ImbalanceSettings(),
        {"learners": LEARNERS, "balancings": BALANCINGS},
        NUMERIC_OPTIONS,
    )


def run_study(options: argparse.Namespace) -> None:
    check_path_overlap(inputs=options.inputs, outputs=list_result_paths(options.output, CSV_TABLES))
    settings = read_settings(ImbalanceSettings, options)
    units = list_units(len(options.inputs), settings)
    reviews = read_reviews(options.inputs)
    for path, review in zip(options.inputs, reviews, strict=True):
        if count := review.unlabelled_count:
            print(f"{path}: left out {count:,} neither included nor excluded.", file=sys.stderr)
    raise_on_problems(
        find_review_problem(
            review.name, review.labels.count(1), review.labels.count(0), settings.folds
        )
        for review in reviews
    )
    datasets = [
        (tuple(record.text for record in review.records), review.labels) for review in reviews
    ]
    calls = [(*datasets[unit.review], settings, unit) for unit in units]
    results = run_units(run_imbalance_unit, calls, options, "fold")
    write_results([review.name for review in reviews], settings, results, options.output)


def run_imbalance_unit(
    texts: tuple[str, ...],
    labels: tuple[int, ...],
    settings: ImbalanceSettings,
    unit: ImbalanceUnit,
) -> Json:
    from citesift.ml.imbalance.study import run_unit

    return run_unit(texts, labels, settings, unit)


def write_results(
    review_names: list[str],
    settings: ImbalanceSettings,
    results: list[Json],
    output_directory: Path,
) -> None:
    from citesift.ml.imbalance.summary import summarise_results
    from experiments.reports.imbalance import render_report

    summary = summarise_results(review_names, settings, results)
    failed_cells = [cell for cell in summary["cells"] if cell["status"] == "failed"]
    reasons = [f"{review_names[cell['review']]}: {cell['note']}" for cell in failed_cells]
    write_report(summary, reasons, CSV_TABLES, render_report, output_directory)
    print(
        *summary["conclusion"]["auc"],
        f"The full report is {output_directory / 'report.html'}",
        sep="\n",
    )
