"""Builds TF-IDF matrices by sorting integer keys, without creating a string for each term."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from citesift.ml.ranking.terms import KEY_BITS, TermColumns, hash_ngrams

ROW_BITS = np.uint64(64 - KEY_BITS)
MAX_DOCUMENT_FREQUENCY = 0.95  # a term in a larger fraction of the records is dropped
IDF_POWER = 0.75
PIVOT_EXPONENT = 0.25  # a row's final norm is (norm / median) ^ this, so short records weigh less
CHUNK_SIZE = 1_000_000  # occurrences counted at a time, which bounds the temporary arrays


def compute_tfidf(
    items: np.ndarray, row_starts: np.ndarray, ngram_length: int = 1
) -> tuple[sparse.csr_matrix, TermColumns]:
    """Return the TF-IDF matrix of the n-grams of `items`, and a description of its columns.

    Row i holds `items[row_starts[i] : row_starts[i + 1]]`. A term's weight is

        (1 + ln count) × (1 + ln((1 + rows) / (1 + rows with the term))) ^ IDF_POWER.

    Rows have a norm near 1. A term that occurs in only one row counts towards that norm, but gets
    no column, because it cannot affect another row's score.
    """
    row_count = len(row_starts) - 1
    occurrences = _sort_occurrences(items, row_starts, ngram_length)
    chunk_boundaries = np.searchsorted(
        occurrences, occurrences[CHUNK_SIZE::CHUNK_SIZE] >> ROW_BITS << ROW_BITS
    )
    squared_norms, unweighted_square_sum, chunks = np.zeros(row_count), 0.0, []
    for start, end in pairwise([0, *chunk_boundaries, len(occurrences)]):
        cells, counts = _count_sorted_values(occurrences[start:end])
        keys, document_counts = _count_sorted_values(cells >> ROW_BITS)
        rows = (cells & ((1 << ROW_BITS) - 1)).astype(np.int32)
        is_common = document_counts > MAX_DOCUMENT_FREQUENCY * row_count
        idf = (
            np.where(is_common, 0, 1 + np.log((1 + row_count) / (1 + document_counts))) ** IDF_POWER
        )
        sublinear_counts = 1 + np.log(counts, dtype=np.float32)
        weights = sublinear_counts * np.repeat(idf.astype(np.float32), document_counts)
        squared_norms += np.bincount(rows, weights**2, row_count)
        unweighted_square_sum += float(np.square(sublinear_counts).sum(dtype=float))
        is_retained = (document_counts > 1) & ~is_common
        is_cell_retained = np.repeat(is_retained, document_counts)
        chunks.append(
            (
                weights[is_cell_retained],
                rows[is_cell_retained],
                document_counts[is_retained],
                keys[is_retained],
                idf[is_retained],
            )
        )
    del occurrences
    weights, rows, document_counts, keys, idf = map(np.concatenate, zip(*chunks, strict=True))
    del chunks
    norms = np.sqrt(np.where(squared_norms, squared_norms, 1))
    median_norm = np.median(norms[squared_norms > 0]) if squared_norms.any() else 1
    row_divisors = (norms ** (1 - PIVOT_EXPONENT) * median_norm**PIVOT_EXPONENT).astype(np.float32)
    weights /= row_divisors[rows]
    matrix = sparse.csc_matrix(
        (weights, rows, np.r_[0, document_counts.cumsum()]), (row_count, len(keys))
    )
    rms_idf = np.sqrt(squared_norms.sum() / unweighted_square_sum) if squared_norms.any() else 1
    document_frequency = document_counts / max(1, row_count)
    return matrix.tocsr(), TermColumns(
        keys, (idf / rms_idf).astype("f"), document_frequency.astype("f")
    )


def _sort_occurrences(items: np.ndarray, row_starts: np.ndarray, ngram_length: int) -> np.ndarray:
    """Return each n-gram occurrence as a uint64, sorted: the key in the high bits, then the row."""
    occurrences = hash_ngrams(items, ngram_length)
    occurrences <<= ROW_BITS
    rows = np.repeat(np.arange(len(row_starts) - 1, dtype=np.uint32), np.diff(row_starts))
    occurrences |= rows[: len(occurrences)]
    spans_two_rows = rows[: len(occurrences)] != rows[ngram_length - 1 :]
    occurrences[spans_two_rows] = np.iinfo(np.uint64).max
    occurrences.sort()
    return occurrences[: len(occurrences) - np.count_nonzero(spans_two_rows)]


def _count_sorted_values(sorted_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct values and their counts, like `np.unique` but without sorting again."""
    is_first = np.ones(len(sorted_values), dtype=bool)
    is_first[1:] = sorted_values[1:] != sorted_values[:-1]
    first_indices = np.flatnonzero(is_first)
    return sorted_values[first_indices], np.diff(first_indices, append=len(sorted_values))
