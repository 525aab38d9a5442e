"""A strategy is a learner with a balancing. Cross-validation and transfer both train it here."""

from functools import cache
from importlib import import_module

import numpy as np
from scipy import sparse
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import ThreadpoolController

from citesift.ml.classifiers import Parameters
from citesift.ml.imbalance.settings import BALANCINGS, Balancing, ImbalanceSettings
from citesift.ml.registry import LEARNERS
from citesift.ml.resampling import TrainingSet, build_unweighted_set, resample_classes


def compute_class_sizes(
    balancing: Balancing, positive_count: float, negative_count: float
) -> tuple[float, float]:
    """Return the class sizes after resampling. They do not change if they exceed the ratio."""
    if balancing.sampler == "rus":
        return positive_count, min(negative_count, positive_count / balancing.ratio)
    if balancing.sampler:
        return max(positive_count, negative_count * balancing.ratio), negative_count
    return positive_count, negative_count


def balance_classes(
    balancing_name: str, features: sparse.csr_matrix, labels: np.ndarray, seed: int
) -> TrainingSet:
    negative_count, positive_count = np.bincount(labels).tolist()
    if balancing_name == "weights" and positive_count < negative_count:
        return TrainingSet(features, labels, compute_sample_weight("balanced", labels))
    balancing = BALANCINGS[balancing_name]
    target_positives, target_negatives = map(
        int, compute_class_sizes(balancing, positive_count, negative_count)
    )
    if target_positives > positive_count:
        return resample_classes(balancing.sampler, features, labels, {1: target_positives}, seed)
    if target_negatives < negative_count:
        return resample_classes(balancing.sampler, features, labels, {0: target_negatives}, seed)
    note = "The training records were already at or past this ratio, and were left alone."
    return build_unweighted_set(features, labels, "" if balancing_name == "none" else note)


def draw_candidates(
    learner: str, balancing: str, labels: np.ndarray, settings: ImbalanceSettings
) -> list[Parameters]:
    """Draw the hyperparameter candidates, which are the same for every fold.

    Their ranges depend on the mean number of rows in a training fold after resampling.
    """
    negative_count, positive_count = (np.bincount(labels) * (1 - 1 / settings.folds)).tolist()
    row_count = sum(compute_class_sizes(BALANCINGS[balancing], positive_count, negative_count))
    draws = np.random.default_rng(settings.seed).uniform(size=(settings.candidates, 2))
    return [
        import_module(LEARNERS[learner].module).sample_parameters(draw, row_count) for draw in draws
    ]


def train_and_score(
    learner: str,
    training: TrainingSet,
    test_features: sparse.csr_matrix,
    candidates: list[Parameters],
    settings: ImbalanceSettings,
) -> np.ndarray:
    """Return the scores of `test_features`, in one row for each of `candidates`."""
    score_candidates = import_module(LEARNERS[learner].module).score_candidates
    with get_thread_pool_controller().limit(limits=1):
        return score_candidates(
            training, test_features, candidates, tree_count=settings.trees, seed=settings.seed
        )


@cache
def get_thread_pool_controller() -> ThreadpoolController:
    """Return the controller that limits BLAS and OpenMP to one thread.

    More threads would change the order of summation, and so the last digits of the results.
    """
    return ThreadpoolController()
