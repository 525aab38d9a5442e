"""The options, inputs, progress bar and output files that the study commands share."""

import argparse
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from citesift.bibliography.record import Record
from citesift.files import write_text_atomically
from citesift.ml.registry import MAX_REVIEWS
from citesift.ml.reports.results import Json
from citesift_site.assets import ASSETS_DIR
from citesift_site.cli import CommandError

LABELS = {"include": 1, "exclude": 0}
REPORT_NAME = "report.html"


@dataclass(frozen=True)
class LabelledReview:
    name: str
    records: list[Record]
    labels: tuple[int, ...]
    unlabelled_count: int  # records that are neither included nor excluded


def add_settings_options(
    parser: argparse.ArgumentParser,
    defaults: object,
    list_options: Mapping[str, Iterable[object]],
    numeric_options: dict[str, str],
) -> None:
    """Add --output, --workers, and an option for each of a study's settings.

    `list_options` maps a list setting to its choices, and `numeric_options` a numeric setting to
    its help text. `defaults` is an instance of the settings class.
    """
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="results folder")
    for name, choices in list_options.items():
        parser.add_argument(
            f"--{name}",
            type=lambda text: tuple(text.lower().replace(",", " ").split()),
            default=",".join(map(str, getattr(defaults, name))),
            metavar="A,B",
            help=f"any of {', '.join(map(str, choices))} (default: %(default)s)",
        )
    for name, help_text in numeric_options.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=type(getattr(defaults, name)),
            default=getattr(defaults, name),
            metavar="N",
            help=f"{help_text} (default: %(default)s)",
        )
    parser.add_argument(
        "--workers", type=int, default=1, metavar="N", help="processes, one per core (default: 1)"
    )


def read_settings(settings_class: Any, options: argparse.Namespace) -> Any:
    return settings_class(
        **{field.name: getattr(options, field.name) for field in fields(settings_class)}
    )


def list_result_paths(output_directory: Path, table_names: Iterable[str]) -> list[Path]:
    """Return the paths that `write_report` writes."""
    return [output_directory / name for name in (*table_names, REPORT_NAME)]


def read_reviews(paths: list[Path]) -> list[LabelledReview]:
    from citesift.bibliography.isolated import read_paths

    if len(paths) > MAX_REVIEWS:
        raise CommandError(f"Choose from 1 to {MAX_REVIEWS} reviews, not {len(paths)}.")
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    reviews = []
    for path, stem in zip(paths, stems, strict=True):
        if sum(map(path.samefile, paths)) > 1:
            raise CommandError(f"{path} is given twice, and would count twice. Name it once.")
        records = read_paths([path])
        labelled = [record for record in records if record.label in LABELS]
        if not labelled:
            raise CommandError(
                f"{path} has no labelled records. Add a column named label, "
                "with 1 for include and 0 for exclude."
            )
        name = stem if stems.count(stem) == 1 else str(path)
        labels = tuple(LABELS[record.label] for record in labelled)
        reviews.append(LabelledReview(name, labelled, labels, len(records) - len(labelled)))
    return reviews


def raise_on_problems(problems: Iterable[str]) -> None:
    if message := " ".join(filter(None, problems)):
        raise CommandError(message)


def run_units(
    function: Callable[..., Json],
    calls: Sequence[tuple[Any, ...]],
    options: argparse.Namespace,
    unit_name: str,
) -> list[Json]:
    from tqdm import tqdm

    from citesift.ml.workers import run_in_processes

    options.output.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=options.output).close()  # a read-only directory fails before the run
    results = run_in_processes(function, calls, options.workers)
    # smoothing=0 estimates from the mean rate, because unit durations differ a hundredfold.
    return list(tqdm(results, total=len(calls), unit=unit_name, smoothing=0, mininterval=0.5))


def write_report(
    summary: Json,
    failures: list[str],
    tables: Mapping[str, Callable[[Json], Any]],
    render_report: Callable[[Json, Path], str],
    output_directory: Path,
) -> None:
    from citesift.bibliography.exports import write_file

    reasons = dict.fromkeys(failures)
    if reasons and not any(cell["status"] == "done" for cell in summary["cells"]):
        raise CommandError(f"Every cell failed. {' '.join(reasons)}")
    for name, build_table in tables.items():
        write_file(output_directory / name, *build_table(summary))
    write_text_atomically(output_directory / REPORT_NAME, render_report(summary, ASSETS_DIR))
    for reason in reasons:
        print(f"Some cells failed. {reason}", file=sys.stderr)
