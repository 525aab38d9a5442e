import numpy as np
import pytest

from citesift.ml.stopping.rules import RULES, count_required_draws, find_first_stop
from citesift.ml.stopping.sequence import ScreeningSequence

for_each_rule = pytest.mark.parametrize("rule", RULES.values(), ids=RULES)


def generate_ranked_orders():
    generator = np.random.default_rng(0)
    for record_count in (1, 3, 12, 60, 200, 400, 400):
        yield generator.random(record_count) < np.exp(
            -np.arange(record_count) / generator.uniform(5, 60)
        )


@for_each_rule
@pytest.mark.parametrize("picked_count", [0, 1])
def test_first_stop_is_where_asking_after_every_record_would_stop(rule, picked_count):
    for order in generate_ranked_orders():
        known_count = int(order[:picked_count].sum())
        stops = (
            read_count
            for read_count in range(1, len(order))
            if rule.should_stop(
                ScreeningSequence(
                    order[picked_count:read_count], len(order) - read_count, known_count
                ),
                0.95,
                0.95,
            )
        )
        assert find_first_stop(rule, order, picked_count) == next(stops, len(order))


@for_each_rule
def test_the_records_needed_are_just_enough(rule):
    sequence = ScreeningSequence(np.arange(150) % 3 == 0, 2000)
    required_count = count_required_draws(rule, sequence, 0.95, 0.95)
    assert rule.should_stop(sequence.append_excludes(required_count), 0.95, 0.95)
    assert not rule.should_stop(sequence.append_excludes(required_count - 1), 0.95, 0.95)
    assert count_required_draws(rule, sequence.append_excludes(required_count), 0.95, 0.95) == 0


def test_a_tiny_review_must_be_read_to_the_end():
    sequence = ScreeningSequence(np.array([True, False]), 12)
    assert count_required_draws(RULES["hypergeometric"], sequence, 0.95, 0.95) == 12


def test_the_test_seldom_stops_short_even_in_a_random_order():
    generator = np.random.default_rng(0)
    orders = [generator.permutation(500) < 40 for _ in range(100)]
    include_counts = [
        order[: find_first_stop(RULES["hypergeometric"], order)].sum() for order in orders
    ]
    assert sum(count < 38 for count in include_counts) <= 5


def test_only_the_empirical_rule_has_a_caveat_and_it_gives_the_miss_rate():
    result = RULES["calibrated"].validation
    assert (
        f"{result.missed_review_count} of {result.review_count} reviews"
        in RULES["calibrated"].caveat
    )
    assert not RULES["hypergeometric"].caveat
