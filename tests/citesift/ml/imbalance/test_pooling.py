import json

import pytest

from citesift.ml.imbalance.pooling import pool_effects


def get_bounds(estimate):
    return pytest.approx([estimate["delta"], estimate["low"], estimate["high"]], abs=1e-9)


# Recorded with metafor 3.8-1 on R 4.2.2: beta, ci.lb and ci.ub of rma(deltas, variances,
# method="FE") and of method="DL"; I2 / 100 and tau2 of the latter; weights() / 100 of the former.
def test_pooling_agrees_with_metafor_when_reviews_differ():
    pooled = pool_effects([0.031, -0.012, 0.084, 0.005, 0.047], [4e-4, 1e-4, 9e-4, 2.5e-5, 6e-4])
    assert get_bounds(pooled["fixed"]) == [0.005954773869, -0.002381515917, 0.014291063656]
    assert get_bounds(pooled["random"]) == [0.019143009526, -0.004214818619, 0.042500837671]
    assert [pooled["i2"], pooled["tau2"]] == pytest.approx([0.722300394687, 0.0004274755678])
    assert [effect["weight"] for effect in pooled["effects"]] == pytest.approx(
        [0.04522613065, 0.18090452261, 0.02010050251, 0.72361809045, 0.03015075377]
    )


def test_pooling_agrees_with_metafor_when_tau_squared_would_be_negative():
    pooled = pool_effects([0.010, 0.012, 0.008], [4e-4, 1e-4, 9e-4])
    assert get_bounds(pooled["fixed"]) == [0.011306122449, -0.005493568847, 0.028105813745]
    assert pooled["random"] == pooled["fixed"]
    assert pooled["i2"] == 0
    assert pooled["tau2"] == 0


def test_a_review_with_zero_variance_borrows_the_smallest_and_is_marked():
    pooled = pool_effects([0.0, 0.02, 0.05], [0, 1e-4, 4e-4])
    assert pooled["fixed"] == pool_effects([0.0, 0.02, 0.05], [1e-4, 1e-4, 4e-4])["fixed"]
    assert [effect["zero_variance"] for effect in pooled["effects"]] == [True, False, False]


def test_no_variance_at_all_gives_a_plain_mean_with_no_interval():
    pooled = pool_effects([0.0, 0.5], [0, 0])
    assert pooled["fixed"] == pooled["random"] == {"delta": 0.25, "low": None, "high": None}
    assert pooled["i2"] is None


def test_one_review_is_its_own_estimate_with_no_i_squared():
    pooled = pool_effects([0.02], [1e-4])
    assert get_bounds(pooled["fixed"]) == [0.02, 0.00040036015, 0.03959963985]
    assert pooled["i2"] is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("delta", [0.0, 0.1])
def test_identical_reviews_narrow_the_interval_and_show_no_heterogeneity(delta):
    pooled = json.loads(json.dumps(pool_effects([delta] * 4, [4e-4] * 4), allow_nan=False))
    assert get_bounds(pooled["random"]) == [delta, delta - 0.01959963985, delta + 0.01959963985]
    assert pooled["i2"] == 0
