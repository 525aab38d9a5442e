from collections import Counter
from math import log, sqrt
from statistics import median
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citesift.ml.ranking.inputs import RankerInput
from citesift.ml.ranking.terms import Vocabulary, hash_tags, tokenize_record
from citesift.ml.ranking.tfidf import compute_tfidf


def compute_reference_tfidf(rows, ngram_length):
    counts = [Counter(zip(*(row[n:] for n in range(ngram_length)), strict=False)) for row in rows]
    document_counts = Counter(term for row in counts for term in row)
    idf = {
        term: (1 + log((1 + len(rows)) / (1 + n))) ** 0.75 * (n <= 0.95 * len(rows))
        for term, n in document_counts.items()
    }
    weights = [{term: (1 + log(n)) * idf[term] for term, n in row.items()} for row in counts]
    norms = [sqrt(sum(weight**2 for weight in row.values())) for row in weights]
    median_norm = median([norm for norm in norms if norm] or [1])
    retained_terms = [term for term in idf if document_counts[term] > 1 and idf[term]]
    return np.array(
        [
            [
                row.get(term, 0) / ((norm or 1) ** 0.75 * median_norm**0.25)
                for term in retained_terms
            ]
            for row, norm in zip(weights, norms, strict=True)
        ]
    )


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.lists(st.sampled_from([0, 7, 2**32 - 1]), max_size=9), min_size=1, max_size=8),
    st.sampled_from([1, 2, 4]),
)
def test_weights_equal_those_counted_plainly(rows, ngram_length):
    items = np.array([item for row in rows for item in row], dtype=np.uint32)
    with patch("citesift.ml.ranking.tfidf.CHUNK_SIZE", 3):
        actual, _ = compute_tfidf(items, np.cumsum([0, *map(len, rows)]), ngram_length)
    expected = compute_reference_tfidf(rows, ngram_length)
    assert actual.shape == expected.shape
    np.testing.assert_allclose((actual @ actual.T).toarray(), expected @ expected.T, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "stems"),
    [
        ("Falls, falling–FELL.", "fall fall fell"),
        ("n=120 (p<0.05) in 2019", "n = ### p < # ## in #year"),
        ("Падения\u00a0и β2 5±1%", "падения и β2 # ± # %"),
        ("预防跌倒，COPDの", "预 防 跌 倒 copd の"),
    ],
)
def test_words_become_stems_signs_and_sizes_of_numbers(text, stems):
    assert [
        Vocabulary().stem_token(word) for word in tokenize_record(RankerInput(text))
    ] == stems.split()


def test_tags_ignore_case_spacing_and_the_star_of_a_major_heading():
    record = RankerInput("", authors="Okafor, A.;  Li B", keywords="*Accidental Falls")
    assert hash_tags(record) == hash_tags(
        RankerInput("", "", "okafor, a; li b", keywords="accidental falls")
    )
    assert len(set(hash_tags(record))) == 3
