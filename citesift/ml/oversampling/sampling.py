"""Oversamples the minority classes of the fitting subset."""

import numpy as np
from scipy import sparse

from citesift.ml.oversampling.representations import FeatureMatrix
from citesift.ml.resampling import (
    TrainingSet,
    build_unweighted_set,
    generate_synthetic_rows,
    resample_classes,
)


def compute_target_sizes(labels: np.ndarray, k: int) -> dict[int, int]:
    """Map each class that grows to its new size, by Glazkova's formula 3.

    A class gains `k` per cent of (largest size − its size), here rounded half up.
    """
    sizes = np.bincount(labels)
    gains = ((sizes.max() - sizes) * k + 50) // 100
    return {
        int(label): int(sizes[label] + gains[label])
        for label in np.flatnonzero(sizes)
        if gains[label]
    }


def oversample_classes(
    sampler: str, k: int, features: FeatureMatrix, labels: np.ndarray, seed: int
) -> TrainingSet:
    """Return the original rows, then the new ones. A class that `sampler` cannot grow is kept."""
    if not (target_sizes := compute_target_sizes(labels, k)):
        return build_unweighted_set(features, labels)
    if sampler == "ros":
        return resample_classes(sampler, features, labels, target_sizes, seed)
    # The rows are copied, because a view would keep the sampler's whole output in memory.
    synthetic_rows = [
        generate_synthetic_rows(sampler, features, labels, *label_and_size, seed).copy()
        for label_and_size in target_sizes.items()
    ]
    stack = sparse.vstack if sparse.issparse(features) else np.vstack
    new_labels = np.repeat(list(target_sizes), [rows.shape[0] for rows in synthetic_rows])
    return build_unweighted_set(
        stack([features, *synthetic_rows]), np.concatenate([labels, new_labels])
    )
