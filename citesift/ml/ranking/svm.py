"""A linear SVM with the squared hinge loss, by dual coordinate descent (Hsieh et al. 2008).

It solves the problem of scikit-learn's `LinearSVC`, on selected rows of a matrix and without
copying them. Rows are not shrunk, because with the ranker's costs 99% are support vectors.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit, types
from scipy import sparse

TOLERANCE = 0.02  # on the largest projected gradient; a lower value does not improve rankings
MAX_EPOCHS = 200
# The intercept couples all rows, so that the epochs needed grow with their number. Each epoch
# therefore solves for a proximal step of the intercept, as in the method of multipliers. The step
# size is this factor over the dual curvature along the intercept, which keeps the epochs near 10.
PROXIMAL_STEP_FACTOR = 20.0


@dataclass(frozen=True)
class SvmSolution:
    weights: np.ndarray  # one for each column
    duals: np.ndarray  # one for each training row
    intercept: float


def fit_svm(
    matrix: sparse.csr_matrix,
    rows: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    intercept_scaling: float,
    start_duals: np.ndarray | None = None,
    start_intercept: float = 0.0,
) -> SvmSolution:
    """Fit `matrix[rows]`. `signs` (1 or -1), `costs` (C) and `start_duals` have an entry for each
    of `rows`. The start changes the solution only within TOLERANCE."""
    weights = np.zeros(matrix.shape[1], dtype=np.float32)
    duals = np.zeros(len(rows)) if start_duals is None else start_duals.astype(float)
    intercept = _run_coordinate_descent(
        matrix.indptr[rows].astype(np.int64),
        matrix.indptr[rows + 1].astype(np.int64),
        matrix.indices.view(np.uint32),
        matrix.data,
        signs.astype(float),
        0.5 / costs,
        intercept_scaling**2,
        start_intercept,
        duals,
        weights,
    )
    return SvmSolution(weights, duals, intercept)


def multiply_rows(matrix: sparse.csr_matrix, weights: np.ndarray) -> np.ndarray:
    """Return `matrix @ weights`, in two thirds of SciPy's time."""
    row_starts = matrix.indptr.astype(np.int64)
    return _multiply_rows(row_starts, matrix.indices.view(np.uint32), matrix.data, weights)


# The matrix may be a read-only memory map. Unsigned indices spare numba's check for negative ones.
COLUMNS = types.Array(types.uint32, 1, "C", readonly=True)
VALUES = types.Array(types.float32, 1, "C", readonly=True)
OFFSETS, DOUBLES, FLOATS = types.int64[::1], types.float64[::1], types.float32[::1]


@njit(inline="always", fastmath=True)
def _compute_dot_product(columns: np.ndarray, values: np.ndarray, weights: np.ndarray) -> float:
    total = np.float32(0)
    for entry in range(len(columns)):
        total += weights[columns[entry]] * values[entry]
    return total  # type: ignore[return-value]


@njit(inline="always", fastmath=True)
def _add_row(columns: np.ndarray, values: np.ndarray, factor: float, weights: np.ndarray) -> None:
    for entry in range(len(columns)):
        weights[columns[entry]] += np.float32(factor) * values[entry]


@njit(FLOATS(OFFSETS, COLUMNS, VALUES, FLOATS), cache=True, fastmath=True, nogil=True)
def _multiply_rows(
    row_starts: np.ndarray, columns: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    products = np.empty(len(row_starts) - 1, np.float32)
    for row in range(len(products)):
        span = slice(row_starts[row], row_starts[row + 1])
        products[row] = _compute_dot_product(columns[span], values[span], weights)
    return products


@njit(
    types.float64(
        *(OFFSETS, OFFSETS, COLUMNS, VALUES, DOUBLES, DOUBLES),
        *(types.float64, types.float64, DOUBLES, FLOATS),
    ),
    cache=True,
    fastmath=True,
    nogil=True,
)
def _run_coordinate_descent(
    row_starts: np.ndarray,
    row_ends: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    signs: np.ndarray,
    ridge: np.ndarray,
    intercept_scaling_squared: float,
    intercept: float,
    duals: np.ndarray,
    weights: np.ndarray,
) -> float:
    """Update `duals`, fill the zeroed `weights`, and return the intercept.

    At the optimum, intercept = intercept_scaling_squared × Σ sign × dual.
    """
    np.random.seed(0)  # seeds this thread's numba generator, and leaves NumPy's unchanged
    curvature = ridge.copy()
    for row in range(len(signs)):
        span = slice(row_starts[row], row_ends[row])
        squared_norm = np.float32(0)
        for value in values[span]:
            squared_norm += value * value
        curvature[row] += squared_norm
        if duals[row]:
            _add_row(columns[span], values[span], duals[row] * signs[row], weights)
    step_size = min(intercept_scaling_squared, PROXIMAL_STEP_FACTOR / np.sum(1 / curvature))
    for _ in range(MAX_EPOCHS):
        max_gradient, previous_intercept = 0.0, intercept
        intercept += step_size * (np.sum(duals * signs) - intercept / intercept_scaling_squared)
        for row in np.random.permutation(len(signs)):
            span = slice(row_starts[row], row_ends[row])
            score = _compute_dot_product(columns[span], values[span], weights)
            gradient = signs[row] * (score + intercept) - 1 + ridge[row] * duals[row]
            step = max(-duals[row], -gradient / (curvature[row] + step_size))
            if step:
                max_gradient = max(max_gradient, abs(gradient))
                duals[row] += step
                intercept += step * signs[row] * step_size
                _add_row(columns[span], values[span], step * signs[row], weights)
        if max(max_gradient, abs(intercept - previous_intercept)) < TOLERANCE:
            break
    return intercept
