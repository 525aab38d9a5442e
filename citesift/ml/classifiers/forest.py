"""A random forest with the same distribution of trees as scikit-learn's, grown by `trees.py`."""

import numpy as np
from scipy import sparse

from citesift.ml.classifiers import Parameters
from citesift.ml.classifiers.trees import SortedColumns, grow_trees
from citesift.ml.resampling import TrainingSet

TREE_BATCH_SIZE = 500  # bounds the memory of the bootstrap samples


def sample_parameters(uniforms: np.ndarray, row_count: float) -> Parameters:
    """Draw mtry as a fraction of the terms, because their number differs between folds."""
    return {"mtry share": float(uniforms[0])}


def score_candidates(
    training: TrainingSet,
    test_features: sparse.csr_matrix,
    candidates: list[Parameters],
    *,
    tree_count: int,
    seed: int,
) -> np.ndarray:
    """Score each test row with the mean fraction of includes in the leaves that it reaches."""
    generator = np.random.default_rng(seed)
    labels = training.labels.astype(np.uint8)
    columns = sort_columns(training.features)
    is_candidate = mark_candidate_splits(columns, labels)
    test_columns = sort_columns(test_features)
    mtry = np.array([max(1, int(c["mtry share"] * test_features.shape[1])) for c in candidates])
    votes = np.zeros((len(candidates), test_features.shape[0]))
    for grown_count in range(0, tree_count, TREE_BATCH_SIZE):
        samples = draw_bootstrap_samples(
            training.weights, min(TREE_BATCH_SIZE, tree_count - grown_count), generator
        )
        kernel_seed = int(generator.integers(2**32))
        grow_trees(columns, is_candidate, labels, samples, mtry, test_columns, votes, kernel_seed)
    return votes / tree_count


def draw_bootstrap_samples(
    weights: np.ndarray, tree_count: int, generator: np.random.Generator
) -> np.ndarray:
    """Return each row's count in each tree's sample. A row of weight 3 counts as 3 copies."""
    total_weight = weights.sum()
    return generator.multinomial(round(total_weight), weights / total_weight, tree_count).astype(
        np.uint16
    )


def sort_columns(features: sparse.csr_matrix) -> SortedColumns:
    matrix = features.astype(np.float32).tocsc()  # scikit-learn's trees use single precision too
    matrix.eliminate_zeros()
    terms = np.repeat(np.arange(matrix.shape[1]), np.diff(matrix.indptr))
    order = np.lexsort((-matrix.data, terms))
    return SortedColumns(
        matrix.indptr.astype(np.uint32), matrix.indices[order].astype(np.uint32), matrix.data[order]
    )


def mark_candidate_splits(columns: SortedColumns, labels: np.ndarray) -> np.ndarray:
    """Mark the entries after which a best split can fall, whichever rows a node holds.

    A split falls between two runs of equal values. Gini impurity is concave, so the best split
    never separates two runs whose rows are all of the same class (Fayyad and Irani 1992).
    """
    starts, rows, values = columns
    is_candidate = np.zeros(len(rows), bool)
    is_candidate[starts[starts > 0] - 1] = True  # between a column's last entry and its zeros
    run_ends = np.flatnonzero(is_candidate | (values != np.roll(values, -1)))
    include_counts = np.diff(np.cumsum(labels[rows], dtype=int)[run_ends], prepend=0)
    include_fractions = include_counts / np.diff(run_ends, prepend=-1)
    is_candidate[run_ends] |= (include_fractions != np.roll(include_fractions, -1)) | (
        include_fractions % 1 > 0
    )
    return is_candidate
