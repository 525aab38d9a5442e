"""Converts a summary to CSV tables. Each function returns column names and rows."""

from collections.abc import Callable

from citesift.ml.imbalance.settings import METRICS
from citesift.ml.reports.results import ESTIMATE_KEYS, CsvTable, Json

COMPARISON_COLUMNS = ("learner", "balancing", "metric")
MATRIX_COLUMNS = ("documents", "positives", "negatives", "terms", "sparsity")


def format_parameters(score: Json) -> str:
    # Sorted, because a database may not keep the order of a JSON object's keys.
    return ", ".join(f"{name} = {value:.5g}" for name, value in sorted(score["parameters"].items()))


def build_cells_csv(summary: Json) -> CsvTable:
    columns = ["review", "learner", "balancing"]
    columns += [f"{metric}{suffix}" for metric in METRICS for suffix in ("", "_sd")]
    columns += [*(f"{metric}_parameters" for metric in METRICS), "seconds", "status", "note"]
    rows = []
    for cell in summary["cells"]:
        values = cell | {"review": summary["reviews"][cell["review"]]["name"]}
        for metric in METRICS.keys() & cell:
            values[metric], values[f"{metric}_sd"] = cell[metric]["mean"], cell[metric]["sd"]
            values[f"{metric}_parameters"] = format_parameters(cell[metric])
        rows.append([values.get(column) for column in columns])
    return columns, rows


def build_pooled_effects_csv(summary: Json) -> CsvTable:
    random_columns = [f"random_{name}" for name in ESTIMATE_KEYS]
    rows = [
        [
            *(comparison[name] for name in COMPARISON_COLUMNS),
            *(comparison[model][name] for model in ("fixed", "random") for name in ESTIMATE_KEYS),
            *(comparison["i2"], comparison["tau2"], len(comparison["effects"])),
        ]
        for comparison in summary["pooled"]
    ]
    return [*COMPARISON_COLUMNS, *ESTIMATE_KEYS, *random_columns, "i2", "tau2", "reviews"], rows


def build_review_effects_csv(summary: Json) -> CsvTable:
    rows = [
        [
            summary["reviews"][effect["review"]]["name"],
            *(comparison[name] for name in COMPARISON_COLUMNS),
            *(effect[name] for name in (*ESTIMATE_KEYS, "weight")),
            int(effect["zero_variance"]),
        ]
        for comparison in summary["pooled"]
        for effect in comparison["effects"]
    ]
    return ["review", *COMPARISON_COLUMNS, *ESTIMATE_KEYS, "weight", "zero_variance"], rows


def build_reviews_csv(summary: Json) -> CsvTable:
    rows = [
        [review["name"], *((review["matrix"] or {}).get(name) for name in MATRIX_COLUMNS)]
        for review in summary["reviews"]
    ]
    return ["review", *MATRIX_COLUMNS], rows


CSV_TABLES: dict[str, Callable[[Json], CsvTable]] = {
    "cells.csv": build_cells_csv,
    "pooled.csv": build_pooled_effects_csv,
    "effects.csv": build_review_effects_csv,
    "reviews.csv": build_reviews_csv,
}
