"""`citesift benchmark simulation`: replay the screening of a fully labelled file per review."""

import argparse
from pathlib import Path

from citesift.ml.ranking.inputs import RankerInput
from citesift.ml.simulation.settings import SimulationSettings, find_review_problem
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

SUMMARY = "replay screening, and score the ranker and the stopping rules beside a random order"
NUMERIC_OPTIONS = {
    "starts": "replays of each review, each from a random include and exclude",
    "seed": "the same seed gives the same results",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="IN", help="one file per review")
    add_settings_options(parser, SimulationSettings(), {}, NUMERIC_OPTIONS)


def run_study(options: argparse.Namespace) -> None:
    from citesift.ml.simulation.downloads import CSV_TABLES

    check_path_overlap(inputs=options.inputs, outputs=list_result_paths(options.output, CSV_TABLES))
    settings, reviews = read_settings(SimulationSettings, options), read_reviews(options.inputs)
    raise_on_problems(
        find_review_problem(
            review.name, review.labels.count(1), review.labels.count(0), review.unlabelled_count
        )
        for review in reviews
    )

    from citesift.ml.simulation.study import run_unit
    from citesift.ml.simulation.summary import summarise_results
    from experiments.reports.simulation import render_report

    ranker_inputs = [list(map(RankerInput.from_record, review.records)) for review in reviews]
    calls = [
        (ranker_inputs[review_index], review.labels, settings, review_index, start_index)
        for review_index, review in enumerate(reviews)
        for start_index in range(settings.starts)
    ]
    results = run_units(run_unit, calls, options, "replay")
    summary = summarise_results([review.name for review in reviews], settings, results)
    write_report(summary, [], CSV_TABLES, render_report, options.output)
    print(*summary["conclusion"], f"The full report is {options.output / 'report.html'}", sep="\n")
