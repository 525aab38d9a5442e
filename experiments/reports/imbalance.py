"""Template contexts for the class-imbalance study."""

from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from citesift.ml.imbalance.conclusion import format_estimate
from citesift.ml.imbalance.downloads import MATRIX_COLUMNS, format_parameters
from citesift.ml.imbalance.settings import BALANCINGS, METRICS
from citesift.ml.registry import LEARNERS
from citesift.ml.reports.results import Json, get_interval_sign
from citesift.ml.reports.versions import format_versions
from experiments.reports.imbalance_plots import build_forest_grid
from experiments.reports.standalone import render_standalone
from experiments.reports.tables import ReportTable, TableCell, TableRow, build_row

# Maps a finished cell of the summary to the URL that ranks with its strategy, or to "".
RankUrlBuilder = Callable[[Json], str]

STATUS_LABELS = {"waiting": "…", "failed": "Failed", "unsupported": "n/a"}


def render_report(summary: Json, assets_directory: Path) -> str:
    context = {
        "sections": [build_metric_section(summary, metric) for metric in METRICS],
        "details": build_details(summary),
    }
    return render_standalone("experiments/reports/imbalance/report.html", context, assets_directory)


def build_metric_section(
    summary: Json, metric: str, build_rank_url: RankUrlBuilder | None = None
) -> Json:
    """Return the conclusion, forest plots, pooled effects and scores for `metric`."""
    settings = summary["settings"]
    return {
        "metric": metric,
        "metric_label": METRICS[metric],
        "conclusion": summary["conclusion"][metric],
        "forest_grid": build_forest_grid(summary, metric) if summary["pooled"] else None,
        "pooled_table": build_pooled_table(summary, metric),
        "fold_count": settings["folds"],
        "candidate_count": settings["candidates"],
        "balancing_labels": [BALANCINGS[name].label for name in settings["balancings"]],
        "reviews": [
            {
                "name": summary["reviews"][review_index]["name"],
                "rows": build_score_rows(list(cells), metric, build_rank_url),
            }
            for review_index, cells in groupby(summary["cells"], itemgetter("review"))
        ],
    }


def build_score_rows(
    cells: list[Json], metric: str, build_rank_url: RankUrlBuilder | None
) -> list[Json]:
    """Arrange the `cells` of one review in a row per learner and a column per balancing."""
    best_mean = max((cell[metric]["mean"] for cell in cells if metric in cell), default=None)
    return [
        {
            "learner_label": LEARNERS[learner].label,
            "cells": [build_score_cell(cell, metric, best_mean, build_rank_url) for cell in row],
        }
        for learner, row in groupby(cells, itemgetter("learner"))
    ]


def build_score_cell(
    cell: Json, metric: str, best_mean: float | None, build_rank_url: RankUrlBuilder | None
) -> Json:
    if cell["status"] != "done":
        return {"is_done": False, "status": STATUS_LABELS[cell["status"]], "note": cell["note"]}
    score = cell[metric]
    return {
        "is_done": True,
        "is_best": score["mean"] == best_mean,
        "mean": f"{score['mean']:.3f}",
        "standard_deviation": f"{score['sd']:.3f}",
        "parameters": format_parameters(score),
        "seconds": f"{cell['seconds']:.1f}",
        "note": cell["note"],
        "rank_url": build_rank_url(cell) if build_rank_url else "",
        "shade": min(9, max(0, int(score["mean"] * 20) - 10)),  # one step per 0.05 above 0.5
    }


def build_pooled_table(summary: Json, metric: str) -> ReportTable:
    comparisons = [pooled for pooled in summary["pooled"] if pooled["metric"] == metric]
    row_groups = [
        list(map(build_pooled_row, group))
        for _, group in groupby(comparisons, itemgetter("learner"))
    ]
    headings = ["Learner", "Balancing", "Reviews", "Fixed effect", "I²", "Random effects"]
    return ReportTable(f"Pooled change in {METRICS[metric]}", headings, row_groups)


def build_pooled_row(comparison: Json) -> TableRow:
    return build_row(
        LEARNERS[comparison["learner"]].label,
        BALANCINGS[comparison["balancing"]].label,
        str(len(comparison["effects"])),
        build_estimate_cell(comparison["fixed"]),
        "–" if comparison["i2"] is None else f"{comparison['i2']:.0%}",
        build_estimate_cell(comparison["random"]),
    )


def build_estimate_cell(estimate: Json) -> TableCell:
    return TableCell(format_estimate(estimate), is_bold=bool(get_interval_sign(estimate)))


def build_details(summary: Json) -> Json:
    """Return the document-term table, the settings and the library versions."""
    settings = summary["settings"]
    matrix_rows = list(map(build_matrix_row, summary["reviews"]))
    matrix_headings = ["Review", *map(str.title, MATRIX_COLUMNS)]
    return {
        "matrix_table": ReportTable("Document-term matrices", matrix_headings, [matrix_rows]),
        "settings": settings,
        "learner_labels": [LEARNERS[name].label for name in settings["learners"]],
        "balancing_labels": [BALANCINGS[name].label for name in settings["balancings"]],
        "term_percent": f"{settings['term_share'] * 100:g}",
        "versions": format_versions(summary["versions"]),
    }


def build_matrix_row(review: Json) -> TableRow:
    matrix = review["matrix"]  # None until one of the review's units has finished
    values = (
        format(matrix[column], ".2%" if column == "sparsity" else ",") if matrix else "…"
        for column in MATRIX_COLUMNS
    )
    return build_row(review["name"], *values)
