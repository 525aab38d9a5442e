"""Accuracy and the macro averages, for the test split and for bootstrap samples of it."""

import numpy as np
from scipy import sparse

from citesift.ml.oversampling.settings import METRICS

BOOTSTRAP_SAMPLE_COUNT = 1_000


def compute_class_scores(
    true_labels: np.ndarray, predictions: np.ndarray, weights: np.ndarray, class_count: int
) -> dict[str, np.ndarray]:
    """Return arrays with a row for each class and a column for each column of `weights`.

    `weights[i, j]` is the number of times that text i occurs in sample j.
    """

    def count_by_class(labels: np.ndarray, text_weights: np.ndarray) -> np.ndarray:
        coordinates = labels, np.arange(len(labels))
        return sparse.csr_array((text_weights, coordinates), (class_count, len(labels))) @ weights

    ones = np.ones(len(true_labels))
    correct_counts = count_by_class(true_labels, ones * (true_labels == predictions))
    support = count_by_class(true_labels, ones)
    predicted_counts = count_by_class(predictions, ones)
    return {
        "correct": correct_counts,
        "support": support,
        "precision": correct_counts / np.maximum(predicted_counts, 1),
        "recall": correct_counts / np.maximum(support, 1),
        "f1": 2 * correct_counts / np.maximum(support + predicted_counts, 1),
    }


def compute_averages(scores: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return accuracy, and macro averages over the classes that have test texts.

    Those classes do not depend on the predictions, so they are the same in every cell.
    """
    present_class_counts = (scores["support"] > 0).sum(axis=0)
    macro_averages = {
        name: scores[name].sum(axis=0) / present_class_counts
        for name in METRICS
        if name != "accuracy"
    }
    return {
        "accuracy": scores["correct"].sum(axis=0) / scores["support"].sum(axis=0)
    } | macro_averages


def compute_macro_f1(true_labels: np.ndarray, predictions: np.ndarray, class_count: int) -> float:
    scores = compute_class_scores(
        true_labels, predictions, np.ones((len(true_labels), 1)), class_count
    )
    return float(compute_averages(scores)["f1"][0])


def draw_bootstrap_weights(text_count: int, seed: int) -> np.ndarray:
    """Return each text's count in the test split (column 0) and in each bootstrap sample."""
    sample_counts = np.random.default_rng(seed).multinomial(
        text_count, np.full(text_count, 1 / text_count), BOOTSTRAP_SAMPLE_COUNT
    )
    return np.ascontiguousarray(np.vstack([np.ones(text_count), sample_counts]).T)


def estimate_difference(differences: np.ndarray) -> dict[str, float]:
    """Return the observed `differences[0]`, and the 95% percentile interval of the others."""
    low, high = np.quantile(differences[1:], (0.025, 0.975))
    return {"delta": float(differences[0]), "low": float(low), "high": float(high)}
