import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from citesift.ml.classifiers import elastic_net, neighbours, svm
from citesift.ml.resampling import TrainingSet


@pytest.fixture
def oversampled():
    """A weighted training set, the same with its rows physically repeated, and rows to score."""
    generator = np.random.default_rng(0)
    features = generator.random((120, 15)) * (generator.random((120, 15)) < 0.5)
    labels = (features[:90, 0] + generator.random(90) > 1.2).astype(int)
    copy_counts = np.where(labels, generator.integers(1, 6, 90), 1)
    training = TrainingSet(sparse.csr_matrix(features[:90]), labels, copy_counts.astype(float))
    return (
        training,
        (features[:90].repeat(copy_counts, axis=0), labels.repeat(copy_counts)),
        features[90:],
    )


def test_svm_agrees_with_scikit_learn_on_the_copied_rows(oversampled):
    training, repeated_rows, test_features = oversampled
    costs = [{"C": 0.3}, {"C": 40}]
    expected = [
        SVC(kernel="linear", **c).fit(*repeated_rows).decision_function(test_features)
        for c in costs
    ]
    scores = svm.score_candidates(training, sparse.csr_matrix(test_features), costs, seed=0)
    assert scores == pytest.approx(np.array(expected), abs=0.02)


def test_svm_scores_alike_when_the_rows_are_too_many_for_a_gram_matrix(oversampled, monkeypatch):
    training, _, test_features = oversampled
    # C × rows sets the weight of the loss: 3 on these rows is the smallest C on 7,500.
    arguments = training, sparse.csr_matrix(test_features), [{"C": 3}, {"C": 40}]
    expected = svm.score_candidates(*arguments, seed=0)
    monkeypatch.setattr(svm, "MAX_GRAM_ROWS", 10)
    monkeypatch.delattr(svm, "compute_gram_matrix")
    for scores, expected_scores in zip(
        svm.score_candidates(*arguments, seed=0), expected, strict=True
    ):
        assert np.corrcoef(scores, expected_scores)[0, 1] > 0.98


def test_neighbours_agree_with_scikit_learn_on_the_copied_rows(oversampled):
    training, repeated_rows, test_features = oversampled
    k_values = [1, 7, 31]
    expected = [
        KNeighborsClassifier(k).fit(*repeated_rows).predict_proba(test_features)[:, 1]
        for k in k_values
    ]
    scores = neighbours.score_candidates(
        training, sparse.csr_matrix(test_features), [{"k": k} for k in k_values]
    )
    assert scores == pytest.approx(np.array(expected))


# Recorded with glmnet 4.1-6 on R 4.2.2:
#   i <- 1:40
#   x <- outer(i, 1:6, function(i, j) pmax(0, (i*j*7 + i*i*(j+2)) %% 23 - 9) / (j + 3))
#   y <- as.integer(x[,1] + x[,3] - x[,4] + (i %% 5)/2 > 3)
#   m <- glmnet(x, y, "binomial", weights=ifelse(y == 1, WEIGHT, 1), alpha=ALPHA, lambda=LAMBDA,
#               thresh=1e-14)
#   predict(m, x[1:6,], type="response")
@pytest.mark.parametrize(
    ("penalty", "alpha", "weight", "expected"),
    [
        (0.002, 0.05, 1, [0.006831, 0.027085, 0.121812, 0.071028, 0.191709, 0.001716]),
        (0.03, 0.9, 1, [0.095280, 0.130873, 0.147682, 0.105648, 0.260015, 0.052319]),
        (0.1, 0.5, 4, [0.341339, 0.358604, 0.430452, 0.382136, 0.625677, 0.286435]),
        (2.0, 0.9, 1, [0.275] * 6),
    ],
)
def test_elastic_net_agrees_with_glmnet_in_r(penalty, alpha, weight, expected):
    i, j = np.arange(1, 41)[:, None], np.arange(1, 7)
    x = np.maximum(0, (i * j * 7 + i * i * (j + 2)) % 23 - 9) / (j + 3)
    y = (x[:, 0] + x[:, 2] - x[:, 3] + (i[:, 0] % 5) / 2 > 3).astype(int)
    training = TrainingSet(sparse.csr_matrix(x), y, np.where(y, weight, 1.0))
    candidate = {"lambda": penalty, "alpha": alpha}
    (scores,) = elastic_net.score_candidates(training, sparse.csr_matrix(x[:6]), [candidate])
    assert scores == pytest.approx(expected, abs=2e-5)


def test_elastic_net_ignores_a_term_that_every_training_row_shares_or_lacks(oversampled):
    training, _, test_features = oversampled
    padding = np.tile([0, 0.1], (90, 1))
    padded = sparse.hstack([training.features, padding], format="csr")
    candidates = [{"lambda": 0.001, "alpha": 0.001}]
    scores = elastic_net.score_candidates(
        TrainingSet(padded, training.labels, training.weights),
        sparse.csr_matrix(np.hstack([test_features, np.ones((30, 2))])),
        candidates,
    )
    expected = elastic_net.score_candidates(training, sparse.csr_matrix(test_features), candidates)
    assert scores == pytest.approx(expected, abs=1e-4)
