import numpy as np
import pytest
from scipy.stats import hypergeom

from citesift.ml.stopping.hypergeometric import (
    compute_missed_upper_bound,
    compute_p_value,
    should_stop,
    should_stop_uncorrected,
)
from citesift.ml.stopping.sequence import ScreeningSequence

# Records read, the includes' positions, records unread, target, and buscarpy 0.0.2's calculate_h0.
BUSCARPY_CASES = [
    (100, [], 5, 0.95, 0.0476190476),
    (300, [0, 1, 4, 9, 30], 200, 0.95, 0.4264392324),
    (900, range(0, 190, 10), 600, 0.95, 0.2067368368),
    (1500, [n * n for n in range(30)], 700, 0.95, 0.2655189966),
    (1500, [n * n for n in range(30)], 700, 0.8, 0.0048879084),
    (1500, [n * n for n in range(30)], 70, 0.99, 0.0961538462),
    (400, [*range(60), 200, 399], 100, 0.9, 0.0006296118),
    (2000, [*range(0, 400, 3), 900, 1400, 1950], 1500, 0.95, 0.0934150043),
    (50, range(50), 100, 0.95, 1.0000000000),
    (50000, [n**3 // 25_000 + n for n in range(1000)], 250000, 0.95, 0.1496878807),
    (50000, [n**3 // 25_000 + n for n in range(1000)], 30000, 0.98, 0.0037884501),
]


def build_sequence(read_count, include_indices, unread_count, known_count=0):
    return ScreeningSequence(
        np.isin(np.arange(read_count), list(include_indices)), unread_count, known_count
    )


@pytest.mark.parametrize(
    ("read_count", "include_indices", "unread_count", "target", "expected"), BUSCARPY_CASES
)
def test_p_values_are_those_of_buscarpy(
    read_count, include_indices, unread_count, target, expected
):
    assert compute_p_value(
        build_sequence(read_count, include_indices, unread_count), target
    ) == pytest.approx(expected, abs=1e-8)


def test_p_value_is_the_least_hypergeometric_tail_of_any_window():
    generator = np.random.default_rng(0)
    for _ in range(200):
        draws = generator.random(generator.integers(1, 80)) < generator.random() ** 2
        known_count = int(generator.integers(0, 40))
        missed_count = (known_count + draws.sum()) // 9 + 1  # the fewest that put recall below 90%
        unread_count = int(missed_count + generator.integers(0, 60))
        include_counts, window_sizes = draws[::-1].cumsum(), np.arange(1, len(draws) + 1)
        expected = hypergeom.cdf(
            include_counts, unread_count + window_sizes, missed_count + include_counts, window_sizes
        ).min()
        assert compute_p_value(
            ScreeningSequence(draws, unread_count, known_count), 0.9
        ) == pytest.approx(expected, abs=1e-10)


def test_known_includes_count_towards_recall_but_are_no_evidence():
    assert not should_stop(build_sequence(300, [], 100), 0.95, 0.95)
    assert should_stop(build_sequence(300, [], 100, known_count=40), 0.95, 0.95)
    assert compute_p_value(build_sequence(0, [], 100, known_count=40), 0.95) == 1


def test_too_few_unread_records_to_miss_the_target_are_a_certain_stop():
    assert compute_p_value(build_sequence(19, range(19), 1), 0.95) == 0
    assert compute_p_value(build_sequence(18, range(18), 1), 0.95) == 1


def test_a_p_of_exactly_one_in_twenty_does_not_reject():
    assert not should_stop_uncorrected(build_sequence(95, [], 5), 0.95, 0.95)
    assert should_stop_uncorrected(build_sequence(96, [], 4), 0.95, 0.95)


def test_the_bound_on_missed_includes_agrees_with_the_test():
    sequence = build_sequence(1000, range(0, 200, 5), 800)
    recall = 40 / (40 + compute_missed_upper_bound(sequence, 0.95))
    assert should_stop(sequence, recall, 0.95)
    assert not should_stop(sequence, recall + 0.001, 0.95)
    assert compute_missed_upper_bound(build_sequence(0, [], 30), 0.95) == 30
