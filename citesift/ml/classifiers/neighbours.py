"""k nearest neighbours by Euclidean distance. One sort of the neighbours serves every k."""

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances_chunked

from citesift.ml.classifiers import Parameters
from citesift.ml.resampling import TrainingSet


def sample_parameters(uniforms: np.ndarray, row_count: float) -> Parameters:
    return {"k": int(uniforms[0] * row_count / 3) | 1}


def score_candidates(
    training: TrainingSet, test_features: sparse.csr_matrix, candidates: list[Parameters], **_: int
) -> np.ndarray:
    """Score each test row with the fraction of includes among its k nearest training rows.

    A training row of weight 3 counts as 3 neighbours.
    """
    copy_counts = training.weights.astype(int)
    k_values = np.minimum([candidate["k"] for candidate in candidates], copy_counts.sum())

    def compute_include_fractions(distances: np.ndarray, _start: int) -> np.ndarray:
        votes = (
            np.repeat(training.labels[nearest_rows], copy_counts[nearest_rows]).cumsum()
            for nearest_rows in np.argsort(distances, kind="stable")
        )
        return np.array([include_counts[k_values - 1] / k_values for include_counts in votes])

    chunks = pairwise_distances_chunked(
        test_features, training.features, reduce_func=compute_include_fractions, working_memory=32
    )
    return np.vstack(list(chunks)).T
