from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

from citesift.ml.oversampling.sampling import compute_target_sizes, oversample_classes
from citesift.ml.oversampling.settings import OversamplingSettings, OversamplingUnit
from citesift.ml.oversampling.study import prepare_task
from tests.citesift.ml.oversampling.synthetic_texts import generate_dataset

SYNTHETIC_SAMPLERS = ["smote", "borderline", "adasyn"]
LABELS = np.repeat([0, 1, 2], [41, 20, 10])
POINTS = np.random.default_rng(0).normal(size=(71, 4)) + 0.5 * LABELS[:, None]


def count_class_rows(training):
    return np.bincount(training.labels, training.weights).tolist()


def test_the_papers_classes_grow_by_its_formula():
    labels = np.repeat([0, 1, 2], [516, 319, 15])  # education, occupation and parenting
    assert compute_target_sizes(labels, 50) == {1: 319 + 99, 2: 15 + 251}
    assert compute_target_sizes(labels, 75) == {1: 319 + 148, 2: 15 + 376}
    assert compute_target_sizes(labels, 100) == {1: 516, 2: 516}


@pytest.mark.parametrize("sampler", ["ros", *SYNTHETIC_SAMPLERS])
def test_each_sampler_reaches_those_sizes_and_adasyn_comes_close(sampler):
    oversampled = count_class_rows(oversample_classes(sampler, 75, POINTS, LABELS, 0))
    assert oversampled == pytest.approx([41, 36, 33], abs=3 * (sampler == "adasyn"))


@pytest.mark.parametrize("matrix_type", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("sampler", SYNTHETIC_SAMPLERS)
def test_synthetic_rows_lie_between_two_members_of_their_class(sampler, matrix_type):
    training = oversample_classes(sampler, 100, matrix_type(POINTS), LABELS, 0)
    assert sparse.issparse(training.features) == (matrix_type is not np.array)
    rows = sparse.csr_matrix(training.features).toarray()
    assert len(rows) > 110
    assert (rows[:71] == POINTS).all()
    for row, label in zip(rows[71:], training.labels[71:], strict=True):
        a, b = np.array(list(combinations(POINTS[label == LABELS], 2))).transpose(1, 0, 2)
        distance_sum = sum(np.linalg.norm(offset, axis=1) for offset in (a - row, b - row))
        assert (distance_sum - np.linalg.norm(a - b, axis=1)).min() < 1e-9


@pytest.mark.parametrize("sampler", ["ros", *SYNTHETIC_SAMPLERS])
def test_nothing_added_reaches_or_comes_from_the_validation_or_test_texts(sampler):
    dataset = generate_dataset(signal=0.15)
    baseline_task, _ = prepare_task(
        dataset, OversamplingSettings(), OversamplingUnit("tfidf", "none", 0, ()), None
    )
    oversampled, statistics = prepare_task(
        dataset, OversamplingSettings(), OversamplingUnit("tfidf", sampler, 100, ()), None
    )
    assert (
        sum(statistics["generated"])
        == len(oversampled.row_indices) - len(dataset.fitting.texts)
        > 0
    )
    assert oversampled.validation.shape[0] == len(dataset.validation.texts)
    assert oversampled.test.shape[0] == len(dataset.test.texts)
    assert (oversampled.validation != baseline_task.validation).nnz == 0
    assert (oversampled.test != baseline_task.test).nnz == 0

    def replace_texts(subset):
        return type(subset)(("w1 unseen",) * len(subset.texts), subset.labels)

    altered_dataset = type(dataset)(
        dataset.classes, dataset.fitting, *map(replace_texts, dataset.subsets[1:]), False, ()
    )
    altered_task, _ = prepare_task(
        altered_dataset, OversamplingSettings(), OversamplingUnit("tfidf", sampler, 100, ()), None
    )
    assert (altered_task.training.features != oversampled.training.features).nnz == 0


def test_a_class_smaller_than_the_neighbourhood_still_grows():
    labels = np.repeat([0, 1, 2], [68, 2, 1])
    assert count_class_rows(oversample_classes("smote", 100, POINTS, labels, 0)) == [68, 68, 1]


@pytest.mark.parametrize("sampler", ["ros", *SYNTHETIC_SAMPLERS])
def test_balanced_classes_are_left_alone(sampler):
    training = oversample_classes(sampler, 100, POINTS[:40], np.repeat([0, 1], 20), 0)
    assert count_class_rows(training) == [20, 20]
