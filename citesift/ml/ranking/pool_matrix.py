"""Joins a pool's feature blocks into the one matrix on which the ranker trains."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import inplace_column_scale

from citesift.ml.pretrained import PretrainedParameters
from citesift.ml.ranking.features import PoolFeatures
from citesift.ml.ranking.terms import TermColumns, hash_term

TERM_BLOCKS = ("pairs", "words", "fragments", "tags")
BLOCKS = (*TERM_BLOCKS, "topics", "prior")
# The squared norms of the other feature blocks are fitted, and are in `Hyperparameters`.
PAIR_SQUARED_NORM = 0.65
TAG_SQUARED_NORM = 0.03
MIN_CENTROID_FREQUENCY = 0.002  # the centroid omits terms in a smaller fraction of the records
DESCRIPTION_ROW_COUNT = 2


@dataclass(frozen=True)
class PoolMatrix:
    """Everything that the ranker derives from a pool's texts."""

    # The rows are the records, the inclusion text, the exclusion text and the pool's centroid.
    matrix: sparse.csr_matrix
    columns: dict[str, TermColumns]  # by the name of a term block
    block_sizes: np.ndarray  # the column count of each of BLOCKS
    block_scales: np.ndarray  # the factor by which each of BLOCKS is multiplied in `matrix`
    topic_projection: np.ndarray
    prior_word_weights: np.ndarray
    # These have one entry for each record.
    prior: np.ndarray
    fingerprints: np.ndarray
    lacks_abstract: np.ndarray

    @cached_property
    def block_slices(self) -> dict[str, slice]:
        boundaries = pairwise([0, *accumulate(self.block_sizes.tolist())])
        return {name: slice(*boundary) for name, boundary in zip(BLOCKS, boundaries, strict=True)}

    def dump_arrays(self) -> dict[str, np.ndarray]:
        """Return the named arrays from which `load_arrays` builds an equal instance."""
        arrays = {name: getattr(self, name) for name in PLAIN_ARRAYS}
        arrays |= {name: getattr(self.matrix, name) for name in CSR_ARRAYS}
        return arrays | {
            f"{block}.{name}": array
            for block, columns in self.columns.items()
            for name, array in vars(columns).items()
        }

    @classmethod
    def load_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "PoolMatrix":
        """Build an instance that shares the memory of `arrays`."""
        shape = (len(arrays["indptr"]) - 1, int(arrays["block_sizes"].sum()))
        matrix = sparse.csr_matrix(shape, dtype="f")
        vars(matrix).update({name: arrays[name] for name in CSR_ARRAYS})  # the constructor copies
        columns = {
            block: TermColumns(*(arrays[f"{block}.{field.name}"] for field in fields(TermColumns)))
            for block in TERM_BLOCKS
        }
        return cls(matrix, columns, **{name: arrays[name] for name in PLAIN_ARRAYS})


CSR_ARRAYS = ("data", "indices", "indptr")
PLAIN_ARRAYS = [field.name for field in fields(PoolMatrix) if field.type is np.ndarray]


def build_pool_matrix(features: PoolFeatures, parameters: PretrainedParameters) -> PoolMatrix:
    """`features` must end with the two description rows that `build_pool_features` adds."""
    prior_by_key = {hash_term(stem): weight for stem, weight in parameters.prior.items()}
    keys = features.columns["words"].keys.tolist()
    prior_word_weights = np.array([prior_by_key.get(key, 0) for key in keys], dtype="f")
    prior = features.matrices["words"] @ prior_word_weights
    prior_word_weights /= get_standard_deviation(prior)
    prior = (prior - prior.mean()) / get_standard_deviation(prior)

    hyperparameters = parameters.hyperparameters
    squared_norms = {
        "pairs": PAIR_SQUARED_NORM,
        "words": hyperparameters.word_squared_norm,
        "fragments": hyperparameters.fragment_squared_norm,
        "tags": TAG_SQUARED_NORM,
        "topics": hyperparameters.topic_squared_norm,
        "prior": hyperparameters.prior_squared_norm,
    }
    blocks = features.matrices | {"prior": sparse.csr_matrix(prior[:, None])}
    block_sizes = np.array([blocks[name].shape[1] for name in BLOCKS])
    block_scales = np.sqrt([squared_norms[name] for name in BLOCKS], dtype="f")
    matrix = sparse.hstack([blocks[name] for name in BLOCKS], format="csr")
    inplace_column_scale(matrix, np.repeat(block_scales, block_sizes))

    centroid = np.full(len(prior), 1 / len(prior), dtype="f") @ matrix
    frequencies = np.concatenate(
        [features.columns[name].document_frequency for name in TERM_BLOCKS]
    )
    centroid[: len(frequencies)] *= frequencies >= MIN_CENTROID_FREQUENCY
    records = slice(-DESCRIPTION_ROW_COUNT)
    return PoolMatrix(
        matrix=sparse.vstack([matrix, sparse.csr_matrix(centroid)], format="csr"),
        columns=features.columns,
        block_sizes=block_sizes,
        block_scales=block_scales,
        topic_projection=features.topic_projection,
        prior_word_weights=prior_word_weights,
        prior=prior[records],
        fingerprints=features.fingerprints[records],
        lacks_abstract=features.lacks_abstract[records],
    )


def get_standard_deviation(values: np.ndarray) -> float:
    """Return the standard deviation of `values`, but at least 1e-6, so that it can be a divisor."""
    return max(float(values.std()), 1e-6)
