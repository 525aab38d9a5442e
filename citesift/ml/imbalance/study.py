"""Runs one unit of the study: one fold of one review, learner and balancing."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.model_selection import StratifiedKFold

from citesift.ml.imbalance.settings import (
    UNIT_SCHEMA,
    ImbalanceSettings,
    ImbalanceUnit,
    find_review_problem,
)
from citesift.ml.imbalance.strategy import balance_classes, draw_candidates, train_and_score
from citesift.ml.registry import LEARNERS, StudyError
from citesift.ml.reports.results import Json
from citesift.ml.reports.versions import get_installed_versions
from citesift.ml.terms import count_terms, select_terms

LIBRARIES = ("citesift", "imbalanced-learn", "nltk", "numba", "numpy", "scikit-learn", "scipy")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fold:
    features: sparse.csr_matrix
    labels: np.ndarray
    held_out: sparse.csr_matrix
    held_out_labels: np.ndarray


def run_unit(
    texts: Sequence[str], labels: Sequence[int], settings: ImbalanceSettings, unit: ImbalanceUnit
) -> Json:
    """Score every candidate on the held-out fold. Labels are 1 for include and 0 for exclude.

    The result is plain JSON. If the unit fails, its "error" gives the reason.
    """
    result = UNIT_SCHEMA.dump_object(unit)
    result |= {"error": "", "versions": get_installed_versions(*LIBRARIES)}
    review = tuple(texts), tuple(labels)
    try:
        fold = split_review(*review, settings)[unit.fold]
        result["matrix"] = describe_matrix(*review)
        return result | score_fold(fold, np.array(labels, int), settings, unit)
    except StudyError as error:
        return result | {"error": str(error)}
    except Exception as error:  # whatever a library raises, the other cells go on
        logger.exception("%s failed", unit)
        return result | {"error": f"{type(error).__name__}: {error}"}


def score_fold(
    fold: Fold, labels: np.ndarray, settings: ImbalanceSettings, unit: ImbalanceUnit
) -> Json:
    candidates = draw_candidates(unit.learner, unit.balancing, labels, settings)
    start_time = time.process_time()
    training = balance_classes(unit.balancing, fold.features, fold.labels, settings.seed)
    scores = train_and_score(unit.learner, training, fold.held_out, candidates, settings)
    if not np.isfinite(scores).all():
        raise StudyError("The learner gave scores that are not numbers. Try another seed.")
    predictions = scores > LEARNERS[unit.learner].threshold
    return {
        "candidates": candidates,
        "auc": compute_roc_auc(scores, fold.held_out_labels),
        "balanced_accuracy": compute_roc_auc(predictions, fold.held_out_labels),
        "note": training.note,
        "seconds": time.process_time() - start_time,
    }


def compute_roc_auc(scores: np.ndarray, labels: np.ndarray) -> list[float]:
    """Return the ROC AUC of each row of `scores`: Mann–Whitney U / (positives × negatives).

    For Boolean scores, this equals the balanced accuracy.
    """
    negatives, positives = np.bincount(labels)
    u_statistic = (
        rankdata(scores, axis=1)[:, labels == 1].sum(axis=1) - positives * (positives + 1) / 2
    )
    return (u_statistic / (positives * negatives)).tolist()


# Counting over all texts leaks nothing: `select_terms` ignores terms absent from the training rows.
count_terms_cached = lru_cache(maxsize=1)(count_terms)


@lru_cache(maxsize=1)
def split_review(
    texts: tuple[str, ...], labels: tuple[int, ...], settings: ImbalanceSettings
) -> list[Fold]:
    """Return stratified folds, whose terms and weights depend only on their training rows."""
    if problem := find_review_problem(
        "The review", labels.count(1), labels.count(0), settings.folds
    ):
        raise StudyError(problem)
    counts, label_array = count_terms_cached(texts), np.array(labels, int)
    splitter = StratifiedKFold(settings.folds, shuffle=True, random_state=settings.seed)
    folds = []
    for train_indices, test_indices in splitter.split(counts, label_array):
        vocabulary = select_terms(counts[train_indices], settings.term_share)
        folds.append(
            Fold(
                vocabulary.compute_weights(counts[train_indices]),
                label_array[train_indices],
                vocabulary.compute_weights(counts[test_indices]),
                label_array[test_indices],
            )
        )
    return folds


def describe_matrix(texts: tuple[str, ...], labels: tuple[int, ...]) -> dict[str, float]:
    counts = count_terms_cached(texts)
    document_count, term_count = counts.shape
    return {
        "documents": document_count,
        "positives": labels.count(1),
        "negatives": labels.count(0),
        "terms": term_count,
        "sparsity": 1 - counts.nnz / (document_count * term_count),
    }
