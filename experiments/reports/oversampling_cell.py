"""The template context for one oversampling cell: its class scores and confusion matrix."""

from django.utils.text import capfirst

from citesift.ml.oversampling.conclusion import format_cell_name, format_gain, format_percent
from citesift.ml.oversampling.confusion import (
    CLASS_METRICS,
    compute_scores_by_class,
    format_parameters,
)
from citesift.ml.oversampling.settings import METRICS
from citesift.ml.reports.results import Json, get_interval_sign
from experiments.reports.tables import ReportTable, TableCell, TableRow, build_row

MAX_MATRIX_CLASSES = 20  # with more classes nearly every entry is 0, and a list is more readable


def get_cell_id(cell: Json) -> str:
    return f"{cell['representation']}-{cell['learner']}-{cell['sampler']}-{cell['k']}"


def build_cell_details(summary: Json, cell: Json) -> Json:
    details = {
        "id": get_cell_id(cell),
        "name": format_cell_name(cell),
        "note": cell["note"],
        "is_done": cell["status"] == "done",
    }
    if cell["status"] != "done":
        return details
    classes = compute_scores_by_class(summary, cell)
    fits_matrix = len(classes) <= MAX_MATRIX_CLASSES
    return details | {
        "is_oversampled": bool(cell["k"]),
        "generated_count": f"{sum(cell['generated']):,}",
        "requested_count": f"{cell['wanted']:,}",
        "parameters": format_parameters(cell),
        "seconds": f"{cell['seconds']:.1f}",
        "tables": [
            build_overall_table(cell),
            build_class_table(classes),
            build_confusion_matrix(classes) if fits_matrix else build_confusion_list(classes),
        ],
    }


def build_gain_cell(gain: Json) -> TableCell:
    return TableCell(format_gain(gain), is_bold=bool(get_interval_sign(gain)))


def build_overall_table(cell: Json) -> ReportTable:
    rows = [build_row("Score, %", *(format_percent(cell[metric]) for metric in METRICS))]
    if "gain" in cell:
        gains = [build_gain_cell(cell["gain"][metric]) for metric in METRICS]
        rows.append(TableRow("Gain, points", gains))
    headings = ["All classes", *(str(capfirst(label)) for label in METRICS.values())]
    return ReportTable("Overall scores", headings, [rows])


def build_class_table(classes: list[Json]) -> ReportTable:
    rows = [
        build_row(
            scores["class"],
            f"{scores['generated']:,}",
            f"{scores['test']:,}",
            *("–" if scores[key] is None else format_percent(scores[key]) for key in CLASS_METRICS),
        )
        for scores in classes
    ]
    metric_headings = [f"{label}, %" for label in CLASS_METRICS.values()]
    headings = ["Class", "Rows added", "Test texts", *metric_headings]
    return ReportTable("Scores by class", headings, [rows])


def build_confusion_matrix(classes: list[Json]) -> ReportTable:
    def build_entry(scores: Json, predicted_label: int) -> TableCell:
        count = scores["prediction_counts"].get(predicted_label, 0)
        return TableCell(str(count), shade=max(1, 9 * count // scores["test"]) if count else None)

    rows = [
        TableRow(scores["class"], [build_entry(scores, label) for label in range(len(classes))])
        for scores in classes
    ]
    headings = ["True class ↓, taken for →", *(scores["class"] for scores in classes)]
    return ReportTable("Confusion matrix", headings, [rows])


def build_confusion_list(classes: list[Json]) -> ReportTable:
    """Return the nonzero entries of the confusion matrix, with each row's largest first."""

    def format_predictions(counts: dict[int, int]) -> str:
        labels = sorted(counts, key=lambda label: -counts[label])
        return ", ".join(f"{classes[label]['class']} ({counts[label]})" for label in labels)

    rows = [
        build_row(scores["class"], format_predictions(scores["prediction_counts"]))
        for scores in classes
        if scores["test"]
    ]
    return ReportTable("Confusion matrix", ["True class", "Taken for"], [rows])
