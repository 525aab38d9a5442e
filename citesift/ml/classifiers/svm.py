"""A linear support vector machine: scikit-learn's SVC, on one Gram matrix for all costs."""

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.svm import SVC, LinearSVC
from sklearn.utils import gen_batches
from sklearn.utils.extmath import safe_sparse_dot

from citesift.ml.classifiers import Parameters
from citesift.ml.resampling import TrainingSet

MAX_GRAM_ROWS = 7_500  # 450 MB


def sample_parameters(uniforms: np.ndarray, row_count: float) -> Parameters:
    return {"C": 2 ** (15 * float(uniforms[0]) - 5)}


def score_candidates(
    training: TrainingSet,
    test_features: sparse.csr_matrix,
    candidates: list[Parameters],
    *,
    seed: int,
    **_: int,
) -> np.ndarray:
    if len(training.labels) > MAX_GRAM_ROWS:
        return np.array(
            [score_with_liblinear(training, test_features, c["C"], seed) for c in candidates]
        )
    gram_matrix, scores = compute_gram_matrix(training.features), []
    for candidate in candidates:
        model = SVC(C=candidate["C"], kernel="precomputed", cache_size=20)
        with config_context(assume_finite=True):
            model.fit(gram_matrix, training.labels, sample_weight=training.weights)
        coefficients = training.features[model.support_].T @ model.dual_coef_[0]
        scores.append(test_features @ coefficients + model.intercept_[0])
    return np.array(scores)


def compute_gram_matrix(features: sparse.csr_matrix) -> np.ndarray:
    """Return the dot product of every pair of rows. Batching avoids a second copy of the result."""
    gram_matrix = np.empty((features.shape[0], features.shape[0]))
    transposed = features.T.tocsr()
    for batch in gen_batches(features.shape[0], 256):
        gram_matrix[batch] = safe_sparse_dot(features[batch], transposed, dense_output=True)
    return gram_matrix


def score_with_liblinear(
    training: TrainingSet, test_features: sparse.csr_matrix, cost: float, seed: int
) -> np.ndarray:
    """Score with `LinearSVC`, whose memory is linear in the row count, not quadratic.

    Unlike `SVC`, it penalises the intercept.
    """
    model = LinearSVC(C=cost, loss="hinge", tol=0.01, max_iter=20_000, random_state=seed)
    model.fit(training.features, training.labels, sample_weight=training.weights)
    return model.decision_function(test_features)
