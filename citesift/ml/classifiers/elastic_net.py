"""The logistic elastic net on standardised features, as R's glmnet defines it.

It minimises  mean log loss + λ (α ‖β‖₁ + (1 − α) ‖β‖² / 2)  (Friedman, Hastie and Tibshirani
2010). Writing β = u − v with u, v ≥ 0 makes that smooth within bounds, which SciPy's L-BFGS-B
solves many times faster than scikit-learn's only elastic-net solver, saga.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.preprocessing import StandardScaler

from citesift.ml.classifiers import Parameters
from citesift.ml.resampling import TrainingSet

TOLERANCE = 1e-6  # on the gradient


def sample_parameters(uniforms: np.ndarray, row_count: float) -> Parameters:
    return {"lambda": 2 ** (13 * float(uniforms[0]) - 10), "alpha": float(uniforms[1])}


def score_candidates(
    training: TrainingSet, test_features: sparse.csr_matrix, candidates: list[Parameters], **_: int
) -> np.ndarray:
    scaler = StandardScaler(with_mean=False)
    features = scaler.fit_transform(training.features, sample_weight=training.weights).tocsc()
    test_features = scaler.transform(test_features)
    row_weights = training.weights / training.weights.sum()
    scores = []
    for candidate in candidates:
        l1_penalty = candidate["lambda"] * candidate["alpha"]
        coefficients, intercept = fit_elastic_net(
            features, training.labels, row_weights, l1_penalty, candidate["lambda"] - l1_penalty
        )
        scores.append(expit(test_features @ coefficients + intercept))
    return np.array(scores)


def fit_elastic_net(
    features: sparse.csc_matrix,
    labels: np.ndarray,
    row_weights: np.ndarray,
    l1_penalty: float,
    l2_penalty: float,
) -> tuple[np.ndarray, float]:
    """Return the coefficients and the intercept. `row_weights` must sum to 1.

    Most coefficients stay zero, so the problem is solved on an active set of terms, which grows
    until no other term's gradient exceeds `l1_penalty`.
    """
    coefficients, intercept = np.zeros(features.shape[1]), logit(row_weights @ labels)
    is_active = np.zeros(features.shape[1], bool)
    while True:
        loss_gradient = np.abs(
            features.T @ (row_weights * (expit(features @ coefficients + intercept) - labels))
        )
        is_entering = ~is_active & (loss_gradient > l1_penalty + TOLERANCE)
        if not is_entering.any():
            return coefficients, intercept
        is_active |= is_entering
        coefficients[is_active], intercept = solve_active_set(
            features[:, is_active],
            labels,
            row_weights,
            l1_penalty,
            l2_penalty,
            coefficients[is_active],
            intercept,
        )


def solve_active_set(
    features: sparse.csc_matrix,
    labels: np.ndarray,
    row_weights: np.ndarray,
    l1_penalty: float,
    l2_penalty: float,
    coefficients: np.ndarray,
    intercept: float,
) -> tuple[np.ndarray, float]:
    """Minimise the loss, starting from `coefficients` and `intercept`.

    The optimiser's vector is (u, v, the intercept for centred features).
    """
    term_count, transposed = len(coefficients), features.T
    means = transposed @ row_weights

    def compute_loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        magnitudes = point[:-1]
        beta = magnitudes[:term_count] - magnitudes[term_count:]
        logits = features @ beta + (point[-1] - means @ beta)
        errors = row_weights * (expit(logits) - labels)
        loss_gradient = transposed @ errors - means * errors.sum()
        loss = row_weights @ (np.logaddexp(0, logits) - labels * logits)
        penalty = l1_penalty * magnitudes.sum() + l2_penalty * (magnitudes @ magnitudes) / 2
        gradient = (
            np.concatenate([loss_gradient, -loss_gradient]) + l1_penalty + l2_penalty * magnitudes
        )
        return loss + penalty, np.append(gradient, errors.sum())

    initial_point = np.concatenate(
        [coefficients.clip(0), (-coefficients).clip(0), [intercept + means @ coefficients]]
    )
    point = minimize(
        compute_loss_and_gradient,
        initial_point,
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, None)] * (2 * term_count) + [(None, None)],
        options={"gtol": TOLERANCE, "ftol": 1e-12},
    ).x
    coefficients = point[:term_count] - point[term_count:-1]
    return coefficients, point[-1] - means @ coefficients
