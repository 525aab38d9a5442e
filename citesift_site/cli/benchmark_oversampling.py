"""`citesift benchmark oversampling`: the multi-class study, on a table of texts and classes."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

from citesift.ml.oversampling import settings as grid
from citesift.ml.oversampling.dataset import SplitDataset, list_notices, split_texts
from citesift.ml.oversampling.downloads import CSV_TABLES
from citesift.ml.oversampling.settings import OversamplingSettings, OversamplingUnit
from citesift.ml.oversampling.vector_file import detect_vector_format
from citesift.ml.reports.results import Json
from citesift_site.cli.input_protection import check_path_overlap
from citesift_site.cli.study_runs import (
    add_settings_options,
    list_result_paths,
    read_settings,
    run_units,
    write_report,
)

SUMMARY = "compare kinds of oversampling on texts in several classes, after Glazkova 2020"
COLUMN_OPTIONS = {"text": "the texts", "class": "their classes", "split": "train or test"}
LIST_OPTIONS: dict[str, Iterable[object]] = {
    "representations": grid.REPRESENTATIONS,
    "learners": grid.LEARNERS,
    "samplers": grid.SAMPLERS,
    "amounts": grid.AMOUNTS,
}
NUMERIC_OPTIONS = {
    "layers": "hidden layers in each net",
    "units": "units in each hidden layer",
    "seed": "the same seed gives the same results",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="IN", help="a table of texts and classes")
    defaults = OversamplingSettings(
        grid.filter_available(grid.REPRESENTATIONS), grid.filter_available(grid.LEARNERS)
    )
    add_settings_options(parser, defaults, LIST_OPTIONS, NUMERIC_OPTIONS)
    parser.add_argument(
        "--vectors",
        type=Path,
        metavar="FILE",
        help="pretrained word2vec, text or binary (default: train on the training texts)",
    )
    for name, content in COLUMN_OPTIONS.items():
        parser.add_argument(f"--{name}-column", metavar="NAME", help=f"the column with {content}")


def run_study(options: argparse.Namespace) -> None:
    result_paths = list_result_paths(options.output, CSV_TABLES)
    check_path_overlap(inputs=[options.input, options.vectors], outputs=result_paths)
    grid.check_installed([*options.representations, *options.learners])
    settings = read_settings(OversamplingSettings, options)
    if options.vectors:
        with options.vectors.open("rb") as file:
            detect_vector_format(file, options.vectors.name)
    dataset, parse_notices = read_dataset(options)
    notices = [*parse_notices, *list_notices(dataset)]
    if not grid.has_neural_extra():
        notices.append(grid.NEURAL_MISSING_MESSAGE)
    for notice in notices:
        print(notice, file=sys.stderr)
    calls = [(dataset, settings, unit, options.vectors) for unit in grid.list_units(settings)]
    results = run_units(run_oversampling_unit, calls, options, "set")
    write_results(dataset, settings, results, parse_notices, options.output)


def read_dataset(options: argparse.Namespace) -> tuple[SplitDataset, list[str]]:
    from citesift.bibliography.labelled_texts import read_labelled_texts

    columns = {name: getattr(options, f"{name}_column") for name in COLUMN_OPTIONS}
    with options.input.open("rb") as file:
        table = read_labelled_texts(file, options.input.name, columns)
    return split_texts(table.texts, table.classes, table.in_test, options.seed), table.notices


def run_oversampling_unit(
    dataset: SplitDataset,
    settings: OversamplingSettings,
    unit: OversamplingUnit,
    vector_file: Path | None,
) -> Json:
    from citesift.ml.oversampling.study import run_unit

    return run_unit(dataset, settings, unit, vector_file)


def write_results(
    dataset: SplitDataset,
    settings: OversamplingSettings,
    results: list[Json],
    parse_notices: list[str],
    output_directory: Path,
) -> None:
    from citesift.ml.oversampling.conclusion import describe_vector_coverage
    from citesift.ml.oversampling.summary import summarise_results
    from experiments.reports.oversampling import render_report

    summary = summarise_results(dataset, settings, results, parse_notices)
    reasons = [cell["note"] for cell in summary["cells"] if cell["status"] == "failed"]
    write_report(summary, reasons, CSV_TABLES, render_report, output_directory)
    report_location = f"The full report is {output_directory / 'report.html'}"
    print(
        *filter(None, [*summary["conclusion"], describe_vector_coverage(summary), report_location]),
        sep="\n",
    )
