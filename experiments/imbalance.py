"""The study type of the class-imbalance study of Lanera et al."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.urls import reverse

from citesift.accounts.models import User
from citesift.ml.imbalance.downloads import CSV_TABLES
from citesift.ml.imbalance.settings import (
    BALANCINGS,
    METRICS,
    UNIT_SCHEMA,
    ImbalanceUnit,
    find_review_problem,
    list_units,
    load_settings,
)
from citesift.ml.registry import LEARNERS
from citesift.ml.reports.results import Json
from experiments.dataset_storage import DatasetTable, get_texts
from experiments.models import Benchmark, Dataset
from experiments.queries.data import DatasetOption, get_readable_datasets
from experiments.queries.names import list_name_placeholders
from experiments.reports.imbalance import build_details, build_metric_section, render_report
from experiments.study_type import Cell, StudyType


def format_strategy(learner: str, balancing: str) -> str:
    return f"{LEARNERS[learner].label}, {BALANCINGS[balancing].label}"


def find_dataset_problem(option: DatasetOption, fold_count: int) -> str:
    classes = option.classes
    return option.blocking_reason or find_review_problem(
        option.name, classes["included"], classes["excluded"], fold_count
    )


def plan_cells(dataset_count: int, settings: Json) -> list[Cell]:
    units = list_units(dataset_count, load_settings(settings))
    cells = groupby(units, attrgetter("review", "learner", "balancing"))
    return [
        Cell(
            dataset_index,
            format_strategy(learner, balancing),
            list(map(UNIT_SCHEMA.dump_object, cell_units)),
        )
        for (dataset_index, learner, balancing), cell_units in cells
    ]


def run_unit(table: DatasetTable, settings: Json, unit: Json) -> Json:
    from citesift.ml.imbalance import study

    study_unit = ImbalanceUnit(**UNIT_SCHEMA.load_values(unit))
    return study.run_unit(get_texts(table), table["label"], load_settings(settings), study_unit)


def summarise_run(datasets: Sequence[Dataset], settings: Json, results: list[Json]) -> Json:
    from citesift.ml.imbalance import summary

    study_settings = load_settings(settings)
    # A result replaces an earlier one of the same unit, so these count only where there is none.
    fallback_results = [
        UNIT_SCHEMA.dump_object(unit)
        | {"error": "The review was deleted before this cell was finished."}
        for unit in list_units(len(datasets), study_settings)
        if datasets[unit.review].is_deleted
    ]
    return summary.summarise_results(
        list_name_placeholders(datasets), study_settings, fallback_results + results
    )


def build_results_context(
    benchmark: Benchmark, summary: Json, user: User, query: Mapping[str, Any]
) -> Json:
    metric = query["metric"] if query.get("metric") in METRICS else "auc"
    dataset_ids = list(benchmark.datasets.values_list("pk", flat=True))
    readable_datasets = get_readable_datasets(user).filter(benchmark=benchmark)
    readable_ids = set(readable_datasets.values_list("pk", flat=True))

    def build_rank_url(cell: Json) -> str:
        dataset_id = dataset_ids[cell["review"]]
        if dataset_id not in readable_ids:
            return ""
        strategy = {"learner": cell["learner"], "balancing": cell["balancing"], "metric": metric}
        return reverse(
            "experiments:new_transfer", query={"data": f"stored:{dataset_id}", **strategy}
        )

    failures = (
        f"{summary['reviews'][cell['review']]['name']}: {cell['note']}"
        for cell in summary["cells"]
        if cell["status"] == "failed"
    )
    return {
        "metrics": METRICS,
        "failures": list(dict.fromkeys(failures)),
        "section": build_metric_section(summary, metric, build_rank_url),
        "details": build_details(summary),
    }


STUDY_TYPE = StudyType(
    label="Class imbalance",
    description="Does balancing the classes help a classifier to find a review's few includes?",
    launch_url_name="experiments:new_imbalance",
    plan_cells=plan_cells,
    run_unit=run_unit,
    summarise_run=summarise_run,
    results_template="experiments/imbalance_results.html",
    build_results_context=build_results_context,
    csv_tables=CSV_TABLES,
    render_report=render_report,
)
