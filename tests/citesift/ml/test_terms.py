import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from citesift.ml.registry import StudyError
from citesift.ml.terms import WORD_PATTERN, count_terms, select_terms, stem_word


def test_terms_are_lower_case_stems_and_their_pairs_with_no_stop_list():
    counts = count_terms(["NOT treating; trials!", "", "not treated", "trial trial"])
    # The columns: not, not treat, treat, treat trial, trial, trial trial.
    expected = [[1, 1, 1, 1, 1, 0], [0] * 6, [1, 1, 1, 0, 0, 0], [0, 0, 0, 0, 2, 1]]
    assert counts.toarray().tolist() == expected


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("abİé_1s -", max_size=20), max_size=6))
def test_the_counts_and_their_order_are_scikit_learns(texts):
    def tokenize_stems(text):
        return [stem_word(word) for word in WORD_PATTERN.findall(text)]

    texts = [*texts, "a"]
    reference_vectoriser = CountVectorizer(
        tokenizer=tokenize_stems, token_pattern=None, ngram_range=(1, 2)
    )
    assert np.array_equal(
        count_terms(texts).toarray(), reference_vectoriser.fit_transform(texts).toarray()
    )


def test_weights_count_only_the_kept_terms_in_a_rows_total():
    counts = sparse.csr_matrix([[3.0, 1, 1, 0], [0, 0, 1, 0], [0, 2, 1, 0], [0, 0, 1, 1]])
    selected_terms = select_terms(counts, 0.5)
    assert selected_terms.columns.tolist() == [0, 3]
    weights = selected_terms.compute_weights(
        sparse.csr_matrix([[1.0, 9, 9, 3], [0, 5, 0, 0]])
    ).toarray()
    assert weights == pytest.approx(np.array([[1 / 4, 3 / 4], [0, 0]]) * np.log2(4 / 2))


def test_terms_in_no_training_row_or_in_all_are_never_kept():
    counts = sparse.csr_matrix([[0.0, 1, 1], [0, 1, 0], [0, 1, 0], [0, 1, 0]])
    assert select_terms(counts, 1.0).columns.tolist() == [2]


def test_identical_records_are_rejected_with_a_reason():
    with pytest.raises(StudyError, match="No word tells"):
        select_terms(sparse.csr_matrix(np.ones((5, 3))), 0.5)
