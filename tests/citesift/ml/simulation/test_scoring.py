import pytest

from citesift.ml.simulation.scoring import score_order

BEST_ORDER = [True] * 40 + [False] * 960


def test_loss_runs_from_the_best_order_to_the_worst():
    assert score_order(BEST_ORDER).loss == 0
    assert score_order(BEST_ORDER[::-1]).loss == 1


def test_loss_is_the_share_of_pairs_in_which_an_exclude_comes_before_an_include():
    assert score_order([True, False, True, False, False]).loss == pytest.approx(1 / 6)


def test_work_saved_is_measured_at_the_include_that_reaches_95_per_cent():
    score = score_order(BEST_ORDER)
    assert (score.read_to_95, score.work_saved) == pytest.approx((0.038, 0.912))


def test_a_stop_has_the_recall_of_its_moment():
    stop = score_order([*BEST_ORDER[1:], True]).stops["hypergeometric"]
    # With 39 found, three must be left. p = C(302, 3) / C(961, 3) is the first for which
    # p / (1 - p^(1/3)) / 0.9 is below 0.05.
    assert stop.read == 0.698
    assert stop.recall == 39 / 40
