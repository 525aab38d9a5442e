"""The per-class scores of one cell, computed from its confusion matrix."""

from collections import defaultdict

from citesift.ml.reports.results import Json

CLASS_METRICS = {"f1": "F1", "precision": "Precision", "recall": "Recall"}


def compute_scores_by_class(summary: Json, cell: Json) -> list[Json]:
    """Return each class's counts and scores in the finished `cell`.

    The scores are None for a class with no test texts. The precision of a class that is never
    predicted is 0. "prediction_counts" maps each predicted label to its number of test texts.
    """
    confusion: dict[int, dict[int, int]] = defaultdict(dict)
    predicted_totals: dict[int, int] = defaultdict(int)
    for true_label, predicted_label, count in cell["confusion"]:
        confusion[true_label][predicted_label] = count
        predicted_totals[predicted_label] += count
    rows = []
    for label, sizes in enumerate(summary["classes"]):
        true_positives, test_count = confusion[label].get(label, 0), sizes["test"]
        scores = {
            "f1": 2 * true_positives / max(1, test_count + predicted_totals[label]),
            "precision": true_positives / max(1, predicted_totals[label]),
            "recall": true_positives / max(1, test_count),
        }
        rows.append(
            {
                "class": sizes["name"],
                "test": test_count,
                "prediction_counts": confusion[label],
                "generated": cell["generated"][label],
                **(scores if test_count else dict.fromkeys(scores)),
            }
        )
    return rows


def format_parameters(cell: Json) -> str:
    return ", ".join(f"{name} = {value}" for name, value in sorted(cell["parameters"].items()))
