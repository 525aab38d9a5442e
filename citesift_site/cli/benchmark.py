"""`citesift benchmark`: run a study on labelled files, and write its tables and report."""

import argparse
import os

from citesift.ml.registry import StudyError
from citesift_site.cli import (
    CommandError,
    benchmark_imbalance,
    benchmark_oversampling,
    benchmark_simulation,
)

STUDIES = {
    "imbalance": benchmark_imbalance,
    "oversampling": benchmark_oversampling,
    "simulation": benchmark_simulation,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    studies = parser.add_subparsers(metavar="STUDY", required=True)
    for name, module in STUDIES.items():
        study = studies.add_parser(name, help=module.SUMMARY, description=module.SUMMARY)
        study.set_defaults(study=module.run_study)
        module.add_arguments(study)


def run(options: argparse.Namespace) -> None:
    if options.workers < 1:
        raise CommandError(f"Set --workers to 1 or more, not {options.workers}.")
    options.workers = min(options.workers, os.cpu_count() or 1)
    try:
        options.study(options)
    except StudyError as error:
        raise CommandError(str(error)) from error
