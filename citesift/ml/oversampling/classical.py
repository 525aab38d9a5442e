"""k nearest neighbours and the support vector machine, with the paper's k and gamma."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from citesift.ml.oversampling.representations import FeatureMatrix
from citesift.ml.oversampling.scores import compute_macro_f1
from citesift.ml.oversampling.training import LearnerResult, TrainingTask

NEIGHBOUR_COUNT = 5
GAMMA = 0.001
COSTS = (1, 10, 100, 1_000, 10_000)  # with this gamma, unit-norm rows need a large C
MAX_KERNEL_VALUES = 125_000_000  # 1 GB
KERNEL_BATCH_SIZE = 128


def run_knn(task: TrainingTask) -> LearnerResult:
    rows = task.row_indices
    model = KNeighborsClassifier(min(NEIGHBOUR_COUNT, len(rows)), algorithm="brute")
    model.fit(task.training.features[rows], task.training.labels[rows])
    return LearnerResult(model.predict(task.test), {})


def run_svm(task: TrainingTask) -> LearnerResult:
    """Predict with the lowest cost among those with the best validation macro F1."""
    stack = sparse.vstack if sparse.issparse(task.test) else np.vstack
    held_out_features, labels = stack([task.validation, task.test]), task.training.labels
    # libsvm uses one-versus-one voting, so a large set can be fitted one class pair at a time.
    classes = np.unique(labels)
    class_groups = (
        [classes]
        if can_precompute_kernel(len(labels), held_out_features)
        else combinations(classes, 2)
    )
    votes = np.zeros((len(COSTS), held_out_features.shape[0], task.class_count), np.int16)
    for group in class_groups:
        for cost_votes, predictions in zip(
            votes,
            predict_for_each_cost(task, np.isin(labels, group), held_out_features),
            strict=True,
        ):
            cost_votes[np.arange(len(predictions)), predictions] += 1
    validation_predictions, test_predictions = np.hsplit(
        votes.argmax(axis=2), [len(task.validation_labels)]
    )
    f1_scores = [
        compute_macro_f1(task.validation_labels, row, task.class_count)
        for row in validation_predictions
    ]
    best_index = np.argmax(f1_scores)
    return LearnerResult(test_predictions[best_index], {"C": COSTS[best_index]})


def predict_for_each_cost(
    task: TrainingTask, row_mask: np.ndarray, held_out_features: FeatureMatrix
) -> Iterator[np.ndarray]:
    """Yield the predictions for each of COSTS, training on the rows that `row_mask` selects.

    A repeated row is trained on once, with its cost multiplied by its weight.
    """
    training, kernel_name = task.training, "rbf"
    training_features = training.features[row_mask]
    if can_precompute_kernel(training_features.shape[0], held_out_features):
        training_features, held_out_features, kernel_name = (
            compute_rbf_kernel(training_features, training_features),
            compute_rbf_kernel(held_out_features, training_features),
            "precomputed",
        )
    for cost in COSTS:
        model = SVC(C=cost, kernel=kernel_name, gamma=GAMMA)
        with config_context(assume_finite=True):
            model.fit(
                training_features,
                training.labels[row_mask],
                sample_weight=training.weights[row_mask],
            )
            predictions = model.predict(held_out_features)
        yield predictions


def can_precompute_kernel(row_count: int, held_out_features: FeatureMatrix) -> bool:
    return row_count * (row_count + held_out_features.shape[0]) <= MAX_KERNEL_VALUES


def compute_rbf_kernel(row_features: FeatureMatrix, column_features: FeatureMatrix) -> np.ndarray:
    """Return exp(−γ‖x − y‖²), in batches of rows that fit in the CPU cache."""
    values = np.empty((row_features.shape[0], column_features.shape[0]))
    scaled_transpose = (
        2
        * GAMMA
        * (column_features.T.tocsr() if sparse.issparse(column_features) else column_features.T)
    )
    row_terms, column_terms = (
        GAMMA * row_norms(matrix, squared=True) for matrix in (row_features, column_features)
    )
    for batch in gen_batches(len(values), KERNEL_BATCH_SIZE):
        exponents = safe_sparse_dot(row_features[batch], scaled_transpose, dense_output=True)
        exponents -= row_terms[batch, None]
        exponents -= column_terms
        np.exp(exponents, out=values[batch])
    return values
