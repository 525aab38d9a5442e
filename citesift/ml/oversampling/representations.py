"""Converts texts to feature matrices. Vocabularies and vectors are fitted on `fitting` only."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from citesift.ml.oversampling.dataset import SplitDataset
from citesift.ml.oversampling.words import extract_terms, tokenize_text
from citesift.ml.registry import StudyError

MAX_SEQUENCE_LENGTH = 300  # words; enough for a title and a typical abstract

FeatureMatrix = Any  # a sparse matrix or an array, with a row for each text


@dataclass(frozen=True)
class VectorisedDataset:
    fitting: FeatureMatrix  # without the texts that have no known word
    labels: np.ndarray  # of those rows
    validation: FeatureMatrix
    test: FeatureMatrix
    statistics: dict[str, float]
    embedding: np.ndarray | None = None  # for sequences: one vector for each word index


def build_representation(
    name: str, dataset: SplitDataset, vector_file: Path | None, seed: int
) -> VectorisedDataset:
    embedding = None
    statistics: dict[str, float] = {}
    if name in ("bow", "tfidf"):
        subsets = count_terms(dataset)
        if name == "tfidf":
            subsets = list(map(TfidfTransformer().fit(subsets[0]).transform, subsets))
    else:
        encoded_subsets, matrix, statistics = encode_words(dataset, vector_file, seed)
        if name == "sequences":
            subsets, embedding = list(map(pad_sequences, encoded_subsets)), matrix
        else:
            subsets = [
                np.array([matrix[text].sum(0, float) for text in subset])
                for subset in encoded_subsets
            ]
    has_known_word = [np.asarray((subset != 0).sum(axis=1)).ravel() > 0 for subset in subsets]
    # A zero row is the nearest neighbour of nearly every row, and would dominate k-NN's votes.
    labels = np.array(dataset.fitting.labels)[has_known_word[0]]
    if len(set(labels)) < 2:
        raise StudyError(
            "Fewer than two classes have training texts with a known word. Check the text "
            "column, and that a word2vec file is in the texts' language."
        )
    statistics = statistics | {
        "features": (subsets[0] if embedding is None else embedding).shape[1],
        "empty_fitting": int((~has_known_word[0]).sum()),
        "empty_test": int((~has_known_word[2]).sum()),
    }
    return VectorisedDataset(
        subsets[0][has_known_word[0]], labels, subsets[1], subsets[2], statistics, embedding
    )


@lru_cache(maxsize=1)
def count_terms(dataset: SplitDataset) -> list[sparse.csr_matrix]:
    if not any(map(extract_terms, dataset.fitting.texts)):
        raise StudyError("The training texts hold no words but stop words. Check the text column.")
    vectoriser = CountVectorizer(analyzer=extract_terms, dtype=float)
    fitting = vectoriser.fit_transform(dataset.fitting.texts).sorted_indices()
    return [fitting, *(vectoriser.transform(subset.texts) for subset in dataset.subsets[1:])]


@lru_cache(maxsize=1)
def encode_words(
    dataset: SplitDataset, vector_file: Path | None, seed: int
) -> tuple[list[list[list[int]]], np.ndarray, dict[str, float]]:
    """Return each subset's texts as embedding row indices, the embedding, and its coverage."""
    from citesift.ml.oversampling.vectors import read_vectors, train_vectors

    subsets = [list(map(tokenize_text, subset.texts)) for subset in dataset.subsets]
    tokens = list(chain.from_iterable(chain.from_iterable(subsets)))
    distinct_words = list(dict.fromkeys(tokens))
    if vector_file:
        vectors = read_vectors(vector_file, distinct_words)
    else:
        vectors = train_vectors(subsets[0], distinct_words, seed)
    encoded_subsets = [
        [[vectors.row_indices.get(word, 0) for word in text] for text in subset]
        for subset in subsets
    ]
    statistics = {
        "pretrained": bool(vector_file),
        "running_covered": sum(word in vectors.row_indices for word in tokens)
        / max(1, len(tokens)),
        "distinct_covered": len(vectors.row_indices) / max(1, len(distinct_words)),
    }
    return encoded_subsets, vectors.matrix, statistics


def pad_sequences(texts: list[list[int]]) -> np.ndarray:
    """Return one row for each text: the indices of its known words in order, then zeros."""
    sequences = [list(filter(None, text))[:MAX_SEQUENCE_LENGTH] for text in texts]
    padded = np.zeros((len(sequences), max(1, *map(len, sequences))), int)
    for row, text in zip(padded, sequences, strict=True):
        row[: len(text)] = text
    return padded
