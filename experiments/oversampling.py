"""The study type of the multi-class oversampling study of Glazkova."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from django.core.files.storage import default_storage

from citesift.accounts.models import User
from citesift.ml.oversampling import dataset as splitting
from citesift.ml.oversampling.conclusion import format_sampling_name
from citesift.ml.oversampling.downloads import CSV_TABLES
from citesift.ml.oversampling.settings import (
    REPRESENTATIONS,
    UNIT_SCHEMA,
    OversamplingUnit,
    list_units,
    load_settings,
)
from citesift.ml.reports.results import Json
from experiments.dataset_storage import DatasetTable, load_table
from experiments.models import Benchmark, Dataset
from experiments.reports.oversampling import build_details, build_results, render_report
from experiments.reports.oversampling_cell import build_cell_details, get_cell_id
from experiments.study_type import Cell, StudyType


def split_table(table: DatasetTable, seed: int) -> splitting.SplitDataset:
    in_test = [split == "test" for split in table["split"]] if "split" in table else None
    return splitting.split_texts(table["text"], table["label"], in_test, seed)


def plan_cells(dataset_count: int, settings: Json) -> list[Cell]:
    return [
        Cell(0, f"{REPRESENTATIONS[unit['representation']]}, {format_sampling_name(unit)}", [unit])
        for unit in map(UNIT_SCHEMA.dump_object, list_units(load_settings(settings)))
    ]


def run_unit(table: DatasetTable, settings: Json, unit: Json) -> Json:
    from citesift.ml.oversampling import study

    study_settings = load_settings(settings)
    study_unit = OversamplingUnit(**UNIT_SCHEMA.load_values(unit))
    # Beside the study's settings, a run stores the storage name of its word2vec file, or "".
    vector_name = settings.get("vectors", "")
    vector_path = Path(default_storage.path(vector_name)) if vector_name else None
    dataset = split_table(table, study_settings.seed)
    return study.run_unit(dataset, study_settings, study_unit, vector_path)


def summarise_run(datasets: Sequence[Dataset], settings: Json, results: list[Json]) -> Json:
    from citesift.ml.oversampling import summary

    study_settings = load_settings(settings)
    return summary.summarise_results(
        split_table(load_table(datasets[0].table), study_settings.seed), study_settings, results
    )


def build_results_context(
    benchmark: Benchmark, summary: Json, user: User, query: Mapping[str, Any]
) -> Json:
    """Return the context of the cell whose id is `query["cell"]`, or else of the whole grid."""
    for cell in summary["cells"]:
        if get_cell_id(cell) == query.get("cell"):
            return {"cell": build_cell_details(summary, cell)}
    failures = (cell["note"] for cell in summary["cells"] if cell["status"] == "failed")
    return {
        "failures": list(dict.fromkeys(failures)),
        "results": build_results(summary, cell_url_prefix="?cell="),
        "details": build_details(summary),
    }


STUDY_TYPE = StudyType(
    label="Oversampling",
    description="Can a review's exclusion reasons, or any other classes of text, be predicted? "
    "Does oversampling help the rare ones?",
    launch_url_name="experiments:new_oversampling",
    plan_cells=plan_cells,
    run_unit=run_unit,
    summarise_run=summarise_run,
    results_template="experiments/oversampling_results.html",
    build_results_context=build_results_context,
    csv_tables=CSV_TABLES,
    render_report=render_report,
    results_contain_text=True,  # a review's classes are its exclusion reasons
)
