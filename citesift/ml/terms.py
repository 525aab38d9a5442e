"""The imbalance study's features: stems and stem bigrams, weighted and selected by TF-IDF."""

import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

import numpy as np
from nltk.stem.snowball import EnglishStemmer
from scipy import sparse
from sklearn.preprocessing import normalize

from citesift.ml.registry import StudyError

WORD_PATTERN = re.compile(r"\w+")
stem_word = lru_cache(maxsize=200_000)(EnglishStemmer().stem)


def count_terms(texts: Sequence[str]) -> sparse.csr_matrix:
    """Count each lower-cased stem and each pair of adjacent stems, in alphabetical columns.

    The result equals `CountVectorizer`'s. Pairing integer ids is several times faster than pairing
    strings.
    """
    word_ids: dict[str, int] = defaultdict(count().__next__)
    token_ids, token_counts = array("q"), []
    for text in texts:
        tokens = WORD_PATTERN.findall(text.lower())
        token_ids.extend(map(word_ids.__getitem__, tokens))
        token_counts.append(len(tokens))
    if not token_ids:
        raise StudyError("The records hold no words. Check that they have titles or abstracts.")
    stems = list(map(stem_word, word_ids))
    stem_ranks = {name: rank for rank, name in enumerate(sorted(set(stems)), 1)}
    ranks = np.array([stem_ranks[name] for name in stems], dtype=np.int64)[token_ids]
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), token_counts)
    has_next = rows[:-1] == rows[1:]
    unigram_keys = ranks * (len(stem_ranks) + 1)
    bigram_keys = (unigram_keys[:-1] + ranks[1:])[has_next]
    term_keys, columns = np.unique(np.r_[unigram_keys, bigram_keys], return_inverse=True)
    coordinates = np.r_[rows, rows[:-1][has_next]], columns
    return sparse.csr_matrix(
        (np.ones(len(columns)), coordinates), shape=(len(texts), len(term_keys))
    )


@dataclass(frozen=True)
class SelectedTerms:
    columns: np.ndarray
    idf: np.ndarray

    def compute_weights(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        """Return (count / row total) × idf, where the total counts selected terms only."""
        features = normalize(counts[:, self.columns], "l1") @ sparse.diags(self.idf)
        features.sort_indices()
        return features


def select_terms(counts: sparse.csr_matrix, fraction: float) -> SelectedTerms:
    """Select the `fraction` of the terms present in `counts` with the largest summed TF-IDF."""
    document_counts = counts.getnnz(axis=0)
    idf = np.log2(counts.shape[0] / (document_counts + 1))
    summed_weights = np.asarray(normalize(counts, "l1").sum(axis=0)).ravel() * idf
    # A term in every row has a negative idf, which would make a feature negative.
    selected_count = min(
        max(1, int(fraction * np.count_nonzero(document_counts))),
        np.count_nonzero(summed_weights > 0),
    )
    if not selected_count:
        raise StudyError(
            "No word tells the training records apart. Check that they have titles or abstracts."
        )
    columns = np.argsort(-summed_weights, kind="stable")[:selected_count]
    return SelectedTerms(columns, idf[columns])
