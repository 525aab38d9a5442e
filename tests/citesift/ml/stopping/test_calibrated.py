import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from citesift.ml.stopping import hypergeometric
from citesift.ml.stopping.calibrated import VALIDATION_RESULT, should_stop
from citesift.ml.stopping.rules import RULES, StoppingRule, build_rules, find_first_stop
from citesift.ml.stopping.sequence import ScreeningSequence

UNCORRECTED = StoppingRule("uncorrected test", hypergeometric.should_stop_uncorrected)


def test_the_stated_interval_is_the_exact_one_for_the_stated_counts():
    exact_interval = binomtest(
        VALIDATION_RESULT.missed_review_count, VALIDATION_RESULT.review_count
    ).proportion_ci()
    assert (VALIDATION_RESULT.miss_rate_low, VALIDATION_RESULT.miss_rate_high) == pytest.approx(
        exact_interval, abs=0.0005
    )


def test_it_stops_sooner_than_the_test_after_a_long_run_of_excludes():
    order = [True, False, False] * 50 + [False] * 3000
    stops = [
        find_first_stop(rule, order) for rule in (build_rules(20)["calibrated"], *RULES.values())
    ]
    larger_discount_stop, test_stop, calibrated_stop = stops
    assert 150 < larger_discount_stop < calibrated_stop < test_stop


def test_fewer_than_five_drawn_includes_give_no_discount():
    order = [True] * 4 + [False] * 3000
    assert find_first_stop(RULES["calibrated"], order) == find_first_stop(UNCORRECTED, order)


def test_includes_that_were_not_drawn_give_no_discount():
    order = [True] * 40 + [False] * 3000
    test_stop, calibrated_stop = (
        find_first_stop(rule, order, picked_count=40) for rule in (UNCORRECTED, RULES["calibrated"])
    )
    assert calibrated_stop == test_stop


def test_an_order_that_is_no_better_than_chance_gives_no_discount():
    order = ([True] + [False] * 19) * 200
    assert find_first_stop(RULES["calibrated"], order) == find_first_stop(UNCORRECTED, order)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.booleans(), max_size=60), *[st.integers(1, 400)] * 2, st.integers(0, 2000))
def test_it_is_never_later_than_the_test_and_an_exclude_never_undoes_it(
    draws, exclude_count, unread_count, known_count
):
    sequence = ScreeningSequence(
        np.array(draws + [False] * exclude_count), unread_count, known_count
    )
    if should_stop(sequence, 0.95, 0.95):
        assert should_stop(sequence.append_excludes(1), 0.95, 0.95)
    else:
        assert not hypergeometric.should_stop_uncorrected(sequence, 0.95, 0.95)
