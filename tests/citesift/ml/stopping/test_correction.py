"""The correction for repeated looks: its formula, its guarantee and its bound."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import binom, hypergeom

from benchmarks.stopping_miss_rate import (
    COMPARED_RULES,
    ORDERS,
    Scenario,
    generate_order,
    is_stop_below_target,
    measure_miss_rate,
)
from citesift.ml.stopping.hypergeometric import (
    compute_corrected_p_value,
    compute_min_missed_count,
    compute_missed_upper_bound,
    compute_p_value,
    should_stop,
)
from citesift.ml.stopping.rules import RULES, find_first_stop
from citesift.ml.stopping.sequence import ScreeningSequence

DEFAULT_RULE, UNCORRECTED = RULES["hypergeometric"], COMPARED_RULES["uncorrected"]


def generate_sequences(count):
    generator = np.random.default_rng(0)
    for _ in range(count):
        draw_count = generator.integers(1, 400)
        rates = generator.random() * np.exp(-np.arange(draw_count) / generator.uniform(5, 300))
        unread_count, known_count = generator.integers([1, 0], [200, 40]).tolist()
        yield ScreeningSequence(generator.random(draw_count) < rates, unread_count, known_count)


def test_the_corrected_p_value_follows_the_documented_formula():
    for sequence in generate_sequences(100):
        missed_count = compute_min_missed_count(sequence.include_count, 0.9)
        if missed_count > sequence.unread_count:
            continue
        k, window_sizes = sequence.draws[::-1].cumsum(), np.arange(1, len(sequence.draws) + 1)
        p = hypergeom.cdf(
            k, sequence.unread_count + window_sizes, missed_count + k, window_sizes
        ).clip(0, 1 - 1e-12)
        weights = np.where(k == 0, 0.9, 0.1 / np.maximum(1, k * (k + 1)))
        expected = min(1, (p / (1 - p ** (1 / missed_count)) / weights).min())
        corrected = compute_corrected_p_value(sequence, 0.9)
        assert corrected == pytest.approx(expected, abs=1e-3, rel=1e-4)
        assert corrected >= max(expected - 1e-9, compute_p_value(sequence, 0.9))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    ("include_count", "record_count", "target", "confidence"),
    [
        (10, 1000, 0.75, 0.8),
        (50, 1500, 0.95, 0.95),
        (200, 1500, 0.95, 0.95),
        (200, 1500, 0.5, 0.99),
        (1000, 2500, 0.99, 0.8),
    ],
)
def test_the_miss_rate_is_within_the_confidence_only_with_the_correction(
    order, include_count, record_count, target, confidence
):
    scenario = Scenario(order, include_count, record_count, target, confidence)
    # The guarantee is nearly tight, so allow for the sampling error of 400 runs.
    limit = binom.ppf(0.95, 400, 1 - confidence) / 400
    assert measure_miss_rate(DEFAULT_RULE, scenario, 400, seed=0) <= limit
    assert measure_miss_rate(UNCORRECTED, scenario, 400, seed=0) > limit


def test_the_exact_miss_rate_over_every_order_of_a_small_pool_is_within_the_confidence():
    orders = [np.isin(np.arange(28), indices) for indices in combinations(range(28), 3)]
    scenario = Scenario("random", 3, 28, 0.95, 0.8)
    corrected, uncorrected = (
        np.mean([is_stop_below_target(rule, order, scenario) for order in orders])
        for rule in (DEFAULT_RULE, UNCORRECTED)
    )
    assert 0 < corrected <= 0.2 < uncorrected


@pytest.mark.parametrize("rule", COMPARED_RULES.values(), ids=COMPARED_RULES)
def test_the_simulation_counts_the_misses_that_first_stop_shows(rule):
    generator, outcomes = np.random.default_rng(0), []
    for name, target in list(product(ORDERS, [0.5, 0.9, 0.99])) * 15:
        scenario = Scenario(name, 30, 400, target, 0.8)
        order = generate_order(scenario, generator)
        outcomes.append(order[: find_first_stop(rule, order, 0, target, 0.8)].sum() / 30 < target)
        assert is_stop_below_target(rule, order, scenario) == outcomes[-1]
    assert set(outcomes) == {True, False}


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.99])
def test_the_recall_bound_reaches_a_target_exactly_when_the_rule_stops(confidence):
    for sequence in generate_sequences(60):
        if sequence.include_count:
            bound = (
                100
                * sequence.include_count
                // (sequence.include_count + compute_missed_upper_bound(sequence, confidence))
            )
            for target in range(50, 100):
                assert should_stop(sequence, target / 100, confidence) == (bound >= target)


def test_an_exclude_never_raises_the_corrected_p_value():
    for sequence in generate_sequences(200):
        previous_p_value = compute_corrected_p_value(sequence, 0.9)
        assert (
            compute_corrected_p_value(sequence.append_excludes(1), 0.9) <= previous_p_value + 1e-6
        )
