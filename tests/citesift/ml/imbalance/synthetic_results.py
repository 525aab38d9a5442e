"""Unit results and summaries of the imbalance study, with known scores."""

import json

from citesift.ml.imbalance.settings import UNIT_SCHEMA, ImbalanceSettings, list_units
from citesift.ml.imbalance.summary import summarise_results

SMALL_SETTINGS = ImbalanceSettings(
    learners=("svm",), balancings=("ros-50:50",), folds=3, candidates=2
)
MATRIX = {"documents": 1200, "positives": 200, "negatives": 1000, "terms": 9, "sparsity": 0.99}


def make_results(gain, settings=SMALL_SETTINGS, review_count=2, spread=0.01):
    """The first candidate wins on ROC AUC, and the second on balanced accuracy."""
    results = []
    for unit in list_units(review_count, settings):
        score = 0.8 + spread * (unit.fold - 1) + gain * (unit.balancing != "none")
        results.append(
            UNIT_SCHEMA.dump_object(unit)
            | {"error": "", "note": "", "seconds": 1.0, "matrix": MATRIX}
            | {"versions": {"numpy": "2"}, "candidates": [{"C": 1}, {"C": 8}]}
            | {"auc": [score, 0.5], "balanced_accuracy": [0.5, score - 0.2]}
        )
    return results


def make_summary(gain, names=("A", "B"), settings=SMALL_SETTINGS, spread=0.01):
    summary = summarise_results(names, settings, make_results(gain, settings, len(names), spread))
    return json.loads(json.dumps(summary, allow_nan=False, sort_keys=True))
