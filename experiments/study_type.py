"""The interface through which the site runs a study and shows its results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from citesift.accounts.models import User
from citesift.ml.reports.results import CsvTable, Json
from experiments.dataset_storage import DatasetTable
from experiments.models import Benchmark, Dataset


@dataclass(frozen=True)
class Cell:
    """The work of one job. Each unit's result is stored as soon as the unit finishes."""

    dataset_index: int  # into the run's data sets, ordered by primary key
    label: str
    units: list[Json]  # stored in the job's arguments


@dataclass(frozen=True)
class StudyType:
    """Workers call `run_unit` and `summarise_run`. The web process calls the other functions."""

    label: str
    description: str
    launch_url_name: str
    # (number of data sets, stored settings) -> cells
    plan_cells: Callable[[int, Json], list[Cell]]
    # (data set, stored settings, stored unit) -> unit result
    run_unit: Callable[[DatasetTable, Json, Json], Json]
    # (data sets, stored settings, unit results) -> summary
    summarise_run: Callable[[Sequence[Dataset], Json, list[Json]], Json]
    results_template: str
    # (run, summary, user, query parameters) -> the context of `results_template`
    build_results_context: Callable[[Benchmark, Json, User, Mapping[str, Any]], Json]
    # file name -> function of the summary
    csv_tables: Mapping[str, Callable[[Json], CsvTable]]
    # (summary, assets directory) -> standalone HTML
    render_report: Callable[[Json, Path], str]
    # If the results contain text from a review, the run is deleted with that review.
    results_contain_text: bool = False
