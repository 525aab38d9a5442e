import numpy as np
import pytest
from scipy import sparse

from citesift.ml.imbalance.strategy import balance_classes
from citesift.ml.resampling import resample_classes


def generate_rows(positives, negatives, gap=0.0):
    labels = np.array([1] * positives + [0] * negatives)
    features = np.random.default_rng(0).random((len(labels), 4)) + gap * labels[:, None]
    return sparse.csr_matrix(features), labels


def get_approximate_sizes(training):
    return pytest.approx(np.bincount(training.labels, training.weights)[::-1].tolist())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("none", [35, 260]),
        ("rus-50:50", [35, 35]),
        ("rus-35:65", [35, 65]),
        ("ros-50:50", [260, 260]),
        ("ros-35:65", [140, 260]),
        ("smote-50:50", [260, 260]),
        ("smote-35:65", [140, 260]),
        ("borderline-35:65", [140, 260]),
        ("weights", [147.5, 147.5]),
    ],
)
def test_class_ratios_are_exact(name, expected):
    assert get_approximate_sizes(balance_classes(name, *generate_rows(35, 260), seed=0)) == expected


def test_adasyn_comes_close_to_the_ratio():
    training = balance_classes("adasyn-50:50", *generate_rows(35, 260), seed=0)
    assert training.labels.sum() == pytest.approx(260, abs=18)


@pytest.mark.parametrize(
    ("name", "positives"),
    [("rus-35:65", 40), ("ros-35:65", 40), ("smote-50:50", 90), ("weights", 90)],
)
def test_a_set_past_the_ratio_is_left_alone(name, positives):
    training = balance_classes(name, *generate_rows(positives, 60), seed=0)
    assert get_approximate_sizes(training) == [positives, 60]
    assert "left alone" in training.note


def test_two_positives_are_enough_for_smote_which_stays_between_them():
    features, labels = generate_rows(2, 20)
    synthetic_rows = (
        resample_classes("smote", features, labels, {1: 20}, seed=0).features[22:].toarray()
    )
    first_row, second_row = features[:2].toarray()
    steps = (synthetic_rows - first_row) / (second_row - first_row)
    assert steps == pytest.approx(np.tile(steps[:, :1], 4))
    assert synthetic_rows.shape[0] == 18
    assert np.all((steps >= 0) & (steps <= 1))


@pytest.mark.parametrize(
    ("sampler", "positives", "gap", "size"),
    [("smote", 1, 0, 40), ("borderline", 12, 9, 40), ("adasyn", 12, 9, 40), ("adasyn", 12, 0, 13)],
    ids=["one positive", "no border", "no foreign neighbour", "nothing to generate"],
)
def test_a_sampler_that_can_generate_no_rows_leaves_a_note(sampler, positives, gap, size):
    training = resample_classes(sampler, *generate_rows(positives, 40, gap), {1: size}, seed=0)
    assert get_approximate_sizes(training) == [positives, 40]
    assert "found no records to build on" in training.note
