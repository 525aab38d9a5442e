"""The study type of the screening simulation."""

from collections.abc import Mapping, Sequence
from typing import Any

from citesift.accounts.models import User
from citesift.ml.reports.results import Json
from citesift.ml.simulation.downloads import CSV_TABLES
from citesift.ml.simulation.settings import find_review_problem, load_settings
from citesift.ml.simulation.summary import summarise_results
from experiments.dataset_storage import DatasetTable, get_ranker_inputs
from experiments.models import Benchmark, Dataset
from experiments.queries.data import DatasetOption
from experiments.queries.names import list_name_placeholders
from experiments.reports.simulation import build_results, render_report
from experiments.study_type import Cell, StudyType


def find_dataset_problem(option: DatasetOption) -> str:
    return option.blocking_reason or find_review_problem(
        option.name, option.classes["included"], option.classes["excluded"], option.unlabelled_count
    )


def plan_cells(dataset_count: int, settings: Json) -> list[Cell]:
    return [
        Cell(dataset_index, f"start {start + 1}", [{"review": dataset_index, "start": start}])
        for dataset_index in range(dataset_count)
        for start in range(load_settings(settings).starts)
    ]


def run_unit(table: DatasetTable, settings: Json, unit: Json) -> Json:
    from citesift.ml.simulation import study

    return study.run_unit(
        get_ranker_inputs(table),
        table["label"],
        load_settings(settings),
        unit["review"],
        unit["start"],
    )


def summarise_run(datasets: Sequence[Dataset], settings: Json, results: list[Json]) -> Json:
    return summarise_results(list_name_placeholders(datasets), load_settings(settings), results)


def build_results_context(
    benchmark: Benchmark, summary: Json, user: User, query: Mapping[str, Any]
) -> Json:
    return {"results": build_results(summary)}


STUDY_TYPE = StudyType(
    label="Simulation",
    description="How much reading would the ranker and each stopping rule have saved on a review "
    "that is fully screened?",
    launch_url_name="experiments:new_simulation",
    plan_cells=plan_cells,
    run_unit=run_unit,
    summarise_run=summarise_run,
    results_template="experiments/reports/simulation/results.html",
    build_results_context=build_results_context,
    csv_tables=CSV_TABLES,
    render_report=render_report,
)
