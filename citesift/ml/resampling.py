"""Resamples the classes of a training set with imbalanced-learn."""

from dataclasses import dataclass

import numpy as np
from imblearn import over_sampling, under_sampling
from scipy import sparse

from citesift.ml.registry import SAMPLERS

NEIGHBOUR_COUNT = 5  # SMOTE's k, as in Chawla et al. 2002
BORDERLINE_NEIGHBOUR_COUNT = 10  # neighbours that Borderline-SMOTE checks for other classes


@dataclass(frozen=True)
class TrainingSet:
    features: sparse.csr_matrix
    labels: np.ndarray
    weights: np.ndarray  # a row that was sampled three times is stored once, with weight 3
    note: str = ""  # tells the user why a class was not resampled


def build_unweighted_set(
    features: sparse.csr_matrix, labels: np.ndarray, note: str = ""
) -> TrainingSet:
    return TrainingSet(features, labels, np.ones(len(labels)), note)


def resample_classes(
    sampler: str,
    features: sparse.csr_matrix,
    labels: np.ndarray,
    target_sizes: dict[int, int],
    seed: int,
) -> TrainingSet:
    """Resample each class to its entry in `target_sizes`. ADASYN reaches it only approximately."""
    if sampler not in ("rus", "ros"):
        return add_synthetic_rows(sampler, features, labels, target_sizes, seed)
    package = under_sampling if sampler == "rus" else over_sampling
    sampler_class = getattr(package, SAMPLERS[sampler].class_name)
    sampled_indices, _ = sampler_class(
        sampling_strategy=target_sizes, random_state=seed
    ).fit_resample(np.arange(len(labels))[:, None], labels)
    rows, copy_counts = np.unique(sampled_indices, return_counts=True)
    return TrainingSet(features[rows], labels[rows], copy_counts.astype(float))


def add_synthetic_rows(
    sampler: str,
    features: sparse.csr_matrix,
    labels: np.ndarray,
    target_sizes: dict[int, int],
    seed: int,
) -> TrainingSet:
    """Oversample each class separately, so that a failure for one does not affect the others."""
    synthetic_rows = {
        label: generate_synthetic_rows(sampler, features, labels, label, target_size, seed)
        for label, target_size in target_sizes.items()
    }
    row_counts = [rows.shape[0] for rows in synthetic_rows.values()]
    note = f"{SAMPLERS[sampler].label} found no records to build on, and left a class as it was."
    return build_unweighted_set(
        sparse.vstack([features, *synthetic_rows.values()], format="csr"),
        np.concatenate([labels, np.repeat(list(synthetic_rows), row_counts)]),
        "" if all(row_counts) else note,
    )


def generate_synthetic_rows(
    sampler: str,
    features: sparse.csr_matrix,
    labels: np.ndarray,
    label: int,
    target_size: int,
    seed: int,
) -> sparse.csr_matrix:
    """Return the new rows that bring class `label` to `target_size`; none if `sampler` cannot."""
    neighbour_count = min(NEIGHBOUR_COUNT, int(np.sum(labels == label)) - 1)
    if not neighbour_count:
        return features[:0]
    neighbour_options = {"n_neighbors" if sampler == "adasyn" else "k_neighbors": neighbour_count}
    if sampler == "borderline":
        neighbour_options["m_neighbors"] = min(BORDERLINE_NEIGHBOUR_COUNT, len(labels) - 1)
    sampler_class = getattr(over_sampling, SAMPLERS[sampler].class_name)
    try:
        resampled, _ = sampler_class(
            sampling_strategy={label: target_size}, random_state=seed, **neighbour_options
        ).fit_resample(features, labels)
    except (RuntimeError, ValueError) as error:
        # ADASYN raises if no neighbour is of another class, or if it would generate 0 rows.
        if not str(error).startswith(("Not any neig", "No samples will be generated")):
            raise
        return features[:0]
    return resampled[len(labels) :]
