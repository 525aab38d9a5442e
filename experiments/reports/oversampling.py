"""Template contexts for the oversampling study, with its scores arranged as in the paper."""

from itertools import groupby
from operator import itemgetter
from pathlib import Path

from citesift.ml.oversampling.conclusion import (
    describe_vector_coverage,
    format_percent,
    format_sampling_name,
)
from citesift.ml.oversampling.dataset import SUBSET_NAMES
from citesift.ml.oversampling.settings import LEARNERS, METRICS, REPRESENTATIONS, SAMPLERS
from citesift.ml.reports.results import Json
from citesift.ml.reports.versions import format_versions
from experiments.reports.oversampling_cell import build_cell_details, build_gain_cell, get_cell_id
from experiments.reports.oversampling_plots import (
    build_distribution_figure,
    build_f1_figure,
    list_amounts,
)
from experiments.reports.standalone import render_standalone
from experiments.reports.tables import ReportTable, TableCell, TableRow, build_row

RowKey = tuple[str, int]  # sampler and k
ColumnKey = tuple[str, str]  # representation and learner

STATUS_LABELS = {"waiting": "…", "failed": "Failed"}


def render_report(summary: Json, assets_directory: Path) -> str:
    context = {
        "results": build_results(summary, cell_url_prefix="#"),
        "details": build_details(summary),
        "cells": [build_cell_details(summary, cell) for cell in summary["cells"]],
    }
    return render_standalone(
        "experiments/reports/oversampling/report.html", context, assets_directory
    )


def build_results(summary: Json, *, cell_url_prefix: str) -> Json:
    """Return the conclusion, a chart per representation and a score table per k.

    The URL of a cell's details is `cell_url_prefix` followed by the cell's id.
    """
    cells = summary["cells"]
    finished_representations = {
        cell["representation"] for cell in cells if cell["status"] == "done"
    }
    return {
        "conclusion": summary["conclusion"],
        "vector_coverage": describe_vector_coverage(summary),
        "charts": [
            build_chart(summary, representation)
            for representation in REPRESENTATIONS
            if representation in finished_representations
        ],
        "score_tables": [build_score_table(cells, k, cell_url_prefix) for k in list_amounts(cells)],
    }


def build_chart(summary: Json, representation: str) -> Json:
    cells = [cell for cell in summary["cells"] if cell["representation"] == representation]
    label = REPRESENTATIONS[representation]
    return {
        "representation": representation,
        "label": label,
        "figure": build_f1_figure(cells),
        "gain_table": build_gain_table(cells, label) if any(cell["k"] for cell in cells) else None,
    }


def index_cells(cells: list[Json]) -> tuple[list[ColumnKey], dict[RowKey, dict[ColumnKey, Json]]]:
    """Return the column keys, and `cells` indexed by row key and then by column key."""
    rows: dict[RowKey, dict[ColumnKey, Json]] = {}
    for cell in cells:
        column = cell["representation"], cell["learner"]
        rows.setdefault((cell["sampler"], cell["k"]), {})[column] = cell
    return list(rows["none", 0]), rows


def build_gain_table(cells: list[Json], representation_label: str) -> ReportTable:
    columns, rows = index_cells(cells)
    row_groups = [
        [build_gain_row(list(rows[row_key].values())) for row_key in row_keys]
        for sampler, row_keys in groupby(rows, itemgetter(0))
        if sampler != "none"
    ]
    headings = [representation_label, *(LEARNERS[learner].label for _, learner in columns)]
    return ReportTable(f"Gain in macro F1: {representation_label}", headings, row_groups)


def build_gain_row(cells: list[Json]) -> TableRow:
    gains = [
        build_gain_cell(cell["gain"]["f1"])
        if "gain" in cell
        else TableCell(STATUS_LABELS.get(cell["status"], "–"))
        for cell in cells
    ]
    return TableRow(format_sampling_name(cells[0]), gains)


def build_score_table(cells: list[Json], k: int, cell_url_prefix: str) -> Json:
    """Return a row per sampler and metric, and a column per representation and learner."""
    columns, rows = index_cells([cell for cell in cells if cell["k"] in (0, k)])
    return {
        "k": k,
        "representations": [
            {"label": REPRESENTATIONS[name], "column_count": len(list(group))}
            for name, group in groupby(columns, itemgetter(0))
        ],
        "learner_labels": [LEARNERS[learner].label for _, learner in columns],
        "samplers": [
            {
                "label": SAMPLERS[sampler],
                "rows": build_metric_rows(list(map(row.get, columns)), cell_url_prefix),
            }
            for (sampler, _), row in rows.items()
        ],
    }


def build_metric_rows(cells: list[Json | None], cell_url_prefix: str) -> list[Json]:
    return [
        {
            "label": label,
            "cells": [build_score_cell(cell, metric, cell_url_prefix) for cell in cells],
        }
        for metric, label in METRICS.items()
    ]


def build_score_cell(cell: Json | None, metric: str, cell_url_prefix: str) -> Json:
    """`cell` is None where a sampler does not apply. Only macro F1 is shaded and linked."""
    if cell is None:
        return {"text": "–", "url": ""}
    is_done = cell["status"] == "done"
    return {
        "text": format_percent(cell[metric]) if is_done else STATUS_LABELS[cell["status"]],
        "url": cell_url_prefix + get_cell_id(cell) if metric == "f1" else "",
        "has_note": is_done and bool(cell["note"]),
        "shade": int(cell.get("f1", 0) * 9.99),
    }


def build_details(summary: Json) -> Json:
    """Return the class distribution, the representations, the settings and the versions."""

    def list_distinct_values(key: str) -> list[str]:
        return list(dict.fromkeys(cell[key] for cell in summary["cells"]))

    return {
        "has_predefined_split": summary["own_split"],
        "notices": summary["notices"],
        "distribution_figure": build_distribution_figure(summary["classes"]),
        "distribution_table": build_distribution_table(summary["classes"]),
        "representation_table": build_representation_table(summary["representations"]),
        "representation_labels": [
            REPRESENTATIONS[name] for name in list_distinct_values("representation")
        ],
        "learner_labels": [LEARNERS[name].label for name in list_distinct_values("learner")],
        "sampler_labels": [SAMPLERS[name] for name in list_distinct_values("sampler")],
        "settings": summary["settings"],
        "versions": format_versions(summary["versions"]),
    }


def build_distribution_table(classes: list[Json]) -> ReportTable:
    class_rows = [
        build_row(sizes["name"], *(f"{sizes[subset]:,}" for subset in SUBSET_NAMES))
        for sizes in classes
    ]
    totals = (sum(sizes[subset] for sizes in classes) for subset in SUBSET_NAMES)
    total_row = build_row("Total", *(f"{total:,}" for total in totals))
    headings = ["Class", *map(str.title, SUBSET_NAMES)]
    return ReportTable("Texts in each class", headings, [class_rows, [total_row]])


def build_representation_table(statistics: Json) -> ReportTable:
    """`statistics` has the counts of each representation that a finished unit has built."""
    headings = {
        "features": "Features",
        "empty_fitting": "Fitting texts with no known word",
        "empty_test": "Test texts with no known word",
    }
    rows = [
        build_row(label, *(f"{statistics[name][key]:,}" for key in headings))
        for name, label in REPRESENTATIONS.items()
        if name in statistics
    ]
    return ReportTable("Representations", ["Representation", *headings.values()], [rows])
