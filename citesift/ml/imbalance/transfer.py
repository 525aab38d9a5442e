"""Trains a strategy on one data set, and ranks other citations with it."""

from collections.abc import Sequence

import numpy as np

from citesift.ml.imbalance.settings import (
    DEFAULT_BALANCING,
    DEFAULT_LEARNER,
    ImbalanceSettings,
    ImbalanceUnit,
    supports_balancing,
)
from citesift.ml.imbalance.strategy import balance_classes, train_and_score
from citesift.ml.imbalance.study import run_unit
from citesift.ml.imbalance.summary import select_best_candidate
from citesift.ml.registry import LEARNERS, StudyError
from citesift.ml.terms import count_terms, select_terms


def rank_with_strategy(
    texts: Sequence[str],
    labels: Sequence[int],
    unlabelled_texts: Sequence[str],
    settings: ImbalanceSettings,
    *,
    learner: str = DEFAULT_LEARNER,
    balancing: str = DEFAULT_BALANCING,
    metric: str = "auc",
) -> list[tuple[int, float]]:
    """Return (index into `unlabelled_texts`, score) pairs, highest score first.

    The strategy is tuned as in the study, so a run's labels and settings give its cell's winning
    parameters. It is then trained on every labelled record.
    """
    if not supports_balancing(learner, balancing):
        raise StudyError(f"{LEARNERS[learner].label} takes no class weights. Choose another cell.")
    if not unlabelled_texts:
        return []
    results = []
    for fold in range(settings.folds):
        results.append(
            run_unit(texts, labels, settings, ImbalanceUnit(0, learner, balancing, fold))
        )
        if results[-1]["error"]:
            raise StudyError(results[-1]["error"])
    best_parameters = select_best_candidate(results, metric)["parameters"]

    # One matrix for both sets of texts gives them the same columns.
    all_counts = count_terms([*texts, *unlabelled_texts])
    counts = all_counts[: len(texts)]
    vocabulary = select_terms(counts, settings.term_share)
    training = balance_classes(
        balancing, vocabulary.compute_weights(counts), np.array(labels, int), settings.seed
    )
    test_features = vocabulary.compute_weights(all_counts[len(texts) :])
    (scores,) = train_and_score(learner, training, test_features, [best_parameters], settings)
    return [(int(index), float(scores[index])) for index in np.argsort(-scores, kind="stable")]
