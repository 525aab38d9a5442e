"""Converts a summary to CSV tables of column names and rows. Scores are fractions."""

from collections.abc import Callable, Iterator

from citesift.ml.reports.results import CsvTable, Json
from citesift.ml.simulation.settings import ORDERS
from citesift.ml.simulation.summary import MEASURES
from citesift.ml.stopping.rules import RULES

RUN_COLUMNS = ["review", "records", "includes", "start", "order"]
STOP_COLUMNS = [(rule, key) for rule in RULES for key in ("read", "recall")]
CAVEATS = {f"{name}_caveat": rule.caveat for name, rule in RULES.items() if rule.caveat}


def iterate_order_scores(summary: Json) -> Iterator[tuple[list[object], Json]]:
    for review in summary["reviews"]:
        for run in review["runs"]:
            for order in ORDERS:
                sizes = review["records"], review["includes"]
                yield [review["name"], *sizes, run["start"], order], run[order]


def build_runs_csv(summary: Json) -> CsvTable:
    rows = [
        [
            *run_values,
            *map(score.get, MEASURES),
            *(score["stops"][rule][name] for rule, name in STOP_COLUMNS),
            *CAVEATS.values(),
        ]
        for run_values, score in iterate_order_scores(summary)
    ]
    return [*RUN_COLUMNS, *MEASURES, *map("_".join, STOP_COLUMNS), *CAVEATS], rows


def build_curves_csv(summary: Json) -> CsvTable:
    rows = [
        [*run_values, *point]
        for run_values, score in iterate_order_scores(summary)
        for point in score["curve"]
    ]
    return [*RUN_COLUMNS, "read", "found"], rows


CSV_TABLES: dict[str, Callable[[Json], CsvTable]] = {
    "runs.csv": build_runs_csv,
    "curves.csv": build_curves_csv,
}
