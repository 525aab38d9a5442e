"""scikit-learn's trees are the kernel's oracle."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from citesift.ml.classifiers import forest
from citesift.ml.classifiers.trees import grow_trees
from citesift.ml.resampling import TrainingSet, build_unweighted_set


def compute_kernel_votes(features, labels, samples, mtry, test_features, seed=0):
    columns = forest.sort_columns(sparse.csr_matrix(features))
    labels = np.array(labels, np.uint8)
    votes = np.zeros((1, len(test_features)))
    is_candidate = forest.mark_candidate_splits(columns, labels)
    test_features = forest.sort_columns(sparse.csr_matrix(test_features))
    samples = np.array(samples, np.uint16)
    grow_trees(columns, is_candidate, labels, samples, np.array([mtry]), test_features, votes, seed)
    return votes[0] / len(samples)


def compute_oracle_votes(features, labels, counts, mtry, test_features, tree_count):
    features, test_features = np.float32(features), np.float32(test_features)
    return np.array(
        [
            DecisionTreeClassifier(max_features=mtry, random_state=seed)
            .fit(features, labels, sample_weight=np.array(counts, float), check_input=False)
            .predict_proba(test_features, check_input=False)[:, 1]
            for seed in range(tree_count)
        ]
    )


def generate_sparse_rows(generator, row_count, term_count, level_count):
    return (
        generator.integers(1, level_count, (row_count, term_count))
        * (generator.random((row_count, term_count)) < 0.4)
        / level_count
    )


@pytest.mark.parametrize("level_count", [4, 1000], ids=["tied values", "distinct values"])
def test_a_tree_on_all_terms_predicts_as_scikit_learns_wherever_that_has_no_choice(level_count):
    generator, compared_count = np.random.default_rng(0), 0
    for _ in range(20):
        features = generate_sparse_rows(generator, 60, 3, level_count)
        test_features = generate_sparse_rows(generator, 50, 3, level_count)
        labels, counts = generator.random(60) < 0.3, generator.integers(0, 40, 60)
        expected = compute_oracle_votes(features, labels, counts, 3, test_features, tree_count=30)
        is_deterministic = np.ptp(expected, axis=0) == 0
        votes = compute_kernel_votes(features, labels, [counts], 3, test_features)
        assert votes[is_deterministic] == pytest.approx(expected[0, is_deterministic])
        compared_count += is_deterministic.sum()
    assert compared_count > 800


@pytest.mark.parametrize("mtry", [1, 3, 8, 12])
def test_trees_follow_scikit_learns_distribution_with_constant_and_repeated_terms(mtry):
    generator = np.random.default_rng(1)
    features = generate_sparse_rows(generator, 30, 12, 6)
    test_features = generate_sparse_rows(generator, 60, 12, 6)
    features[:, :3], features[:, 3], features[:, 4] = 0, 0.5, features[:, 5]
    labels, counts = features[:, 5] + generator.random(30) > 0.9, generator.integers(1, 30, 30)
    features[0], labels[0] = features[1], not labels[1]  # no split can separate these two
    expected = compute_oracle_votes(features, labels, counts, mtry, test_features, tree_count=1500)
    votes = compute_kernel_votes(features, labels, [counts] * 30_000, mtry, test_features)
    standard_error = expected.std(axis=0) / np.sqrt(1500)
    assert np.all(np.abs(votes - expected.mean(axis=0)) < 4 * standard_error + 0.003)


def test_exactly_mtry_terms_are_sampled():
    # Each term marks four of the five includes, and the first marks them all.
    features = np.vstack([np.eye(1, 10), np.ones((4, 10)), np.zeros((5, 10))])
    labels, test_features = [1] * 5 + [0] * 5, np.eye(1, 10, 1)
    # If the first term is at the root, the test row is an exclude; otherwise it is an include
    # just when the root is the second term, one of nine that tie.
    votes = compute_kernel_votes(features, labels, [[1] * 10] * 40_000, 3, test_features)
    assert votes[0] == pytest.approx((1 - 3 / 10) / 9, abs=0.005)


def test_a_forest_on_weights_agrees_with_scikit_learns_on_the_copied_rows():
    generator = np.random.default_rng(2)
    features = generate_sparse_rows(generator, 80, 20, 1000)
    test_features = generate_sparse_rows(generator, 60, 20, 1000)
    labels = (features[:, 0] + generator.random(80) > 1.1).astype(int)
    copy_counts = np.where(labels, generator.integers(2, 8, 80), 1)
    oracle = RandomForestClassifier(1000, max_features=0.3, random_state=0)
    oracle.fit(features.repeat(copy_counts, axis=0), labels.repeat(copy_counts))
    training = TrainingSet(sparse.csr_matrix(features), labels, copy_counts.astype(float))
    (scores,) = forest.score_candidates(
        training, sparse.csr_matrix(test_features), [{"mtry share": 0.3}], tree_count=4750, seed=0
    )
    difference = scores - oracle.predict_proba(test_features)[:, 1]
    assert np.abs(difference).max() < 0.06
    assert np.abs(difference).mean() < 0.015


def test_rows_that_no_term_separates_score_their_fraction_of_includes():
    training = build_unweighted_set(sparse.csr_matrix((20, 3)), np.array([1] * 5 + [0] * 15))
    scores = forest.score_candidates(
        training, sparse.csr_matrix(np.eye(3)), [{"mtry share": 0.5}], tree_count=2000, seed=0
    )
    assert scores == pytest.approx(np.full((1, 3), 0.25), abs=0.01)
