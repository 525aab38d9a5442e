"""Converts a summary to CSV tables of column names and rows. Scores are fractions."""

from collections.abc import Callable, Iterable

from citesift.ml.oversampling.confusion import (
    CLASS_METRICS,
    compute_scores_by_class,
    format_parameters,
)
from citesift.ml.oversampling.dataset import SUBSET_NAMES
from citesift.ml.oversampling.settings import METRICS
from citesift.ml.reports.results import ESTIMATE_KEYS, CsvTable, Json

CELL_COLUMNS = ("representation", "learner", "sampler", "k")


def select_columns(columns: list[str], rows: Iterable[Json]) -> CsvTable:
    return columns, [[row.get(column) for column in columns] for row in rows]


def list_finished_cells(summary: Json) -> list[Json]:
    return [cell for cell in summary["cells"] if cell["status"] == "done"]


def build_cells_csv(summary: Json) -> CsvTable:
    rows = (
        cell | {"generated": sum(cell["generated"]), "parameters": format_parameters(cell)}
        if cell["status"] == "done"
        else cell
        for cell in summary["cells"]
    )
    detail_columns = ("wanted", "generated", "parameters", "seconds", "status", "note")
    return select_columns([*CELL_COLUMNS, *METRICS, *detail_columns], rows)


def build_gains_csv(summary: Json) -> CsvTable:
    rows = (
        cell | cell["gain"][metric] | {"metric": metric}
        for cell in summary["cells"]
        if "gain" in cell
        for metric in METRICS
    )
    return select_columns([*CELL_COLUMNS, "metric", *ESTIMATE_KEYS], rows)


def build_class_scores_csv(summary: Json) -> CsvTable:
    rows = (
        cell | class_scores
        for cell in list_finished_cells(summary)
        for class_scores in compute_scores_by_class(summary, cell)
    )
    return select_columns([*CELL_COLUMNS, "class", "generated", "test", *CLASS_METRICS], rows)


def build_confusion_csv(summary: Json) -> CsvTable:
    names = [sizes["name"] for sizes in summary["classes"]]
    rows = (
        cell | {"class": names[true_label], "predicted": names[predicted_label], "texts": count}
        for cell in list_finished_cells(summary)
        for true_label, predicted_label, count in cell["confusion"]
    )
    return select_columns([*CELL_COLUMNS, "class", "predicted", "texts"], rows)


def build_classes_csv(summary: Json) -> CsvTable:
    return select_columns(
        ["class", *SUBSET_NAMES], (row | {"class": row["name"]} for row in summary["classes"])
    )


CSV_TABLES: dict[str, Callable[[Json], CsvTable]] = {
    "cells.csv": build_cells_csv,
    "gains.csv": build_gains_csv,
    "class-scores.csv": build_class_scores_csv,
    "confusion.csv": build_confusion_csv,
    "classes.csv": build_classes_csv,
}
