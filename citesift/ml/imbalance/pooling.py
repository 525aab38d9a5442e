"""Meta-analysis of one forest plot's effects, with statsmodels."""

from collections.abc import Sequence
from statistics import NormalDist, fmean

import numpy as np
from statsmodels.stats.meta_analysis import combine_effects

from citesift.ml.reports.results import Json

Z_95 = NormalDist().inv_cdf(0.975)


def pool_effects(deltas: Sequence[float], variances: Sequence[float]) -> Json:
    """Pool `deltas` by inverse-variance fixed effect and DerSimonian–Laird random effects.

    A review with zero variance would get all the weight, so it is assigned the smallest positive
    value in `variances`. If there is none, the estimate is the arithmetic mean, with no interval.
    """
    min_variance = min((variance for variance in variances if variance > 0), default=0.0)
    adjusted_variances = [variance or min_variance for variance in variances]
    i2 = tau2 = None
    if not min_variance or len(deltas) == 1:
        fixed = random = build_estimate(fmean(deltas), min_variance)
        weights = [1 / len(deltas)] * len(deltas)
    else:
        # Identical effects give Q = 0, by which statsmodels divides.
        with np.errstate(divide="ignore", invalid="ignore"):
            result = combine_effects(np.array(deltas), np.array(adjusted_variances), method_re="dl")
        fixed = random = build_estimate(result.mean_effect_fe, result.var_eff_w_fe)
        weights, i2, tau2 = result.weights_rel_fe.tolist(), 0.0, 0.0
        if result.tau2 > 0:
            random = build_estimate(result.mean_effect_re, result.var_eff_w_re)
            i2, tau2 = float(result.i2), float(result.tau2)
    effects = [
        build_estimate(delta, variance or min_variance)
        | {"weight": weight, "zero_variance": not variance}
        for delta, variance, weight in zip(deltas, variances, weights, strict=True)
    ]
    return {"effects": effects, "fixed": fixed, "random": random, "i2": i2, "tau2": tau2}


def build_estimate(delta: float, variance: float) -> Json:
    """Return `delta` with its normal 95% interval. The bounds are None if `variance` is 0."""
    delta, margin = float(delta), Z_95 * float(variance) ** 0.5
    low, high = (delta - margin, delta + margin) if margin else (None, None)
    return {"delta": delta, "low": low, "high": high}
