"""Inter-rater agreement between two reviewers."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Agreement:
    record_count: int
    raw: float  # the fraction of records with equal votes
    kappa: float | None = None  # None while all votes of both reviewers are equal
    kappa_low: float | None = None  # 95% interval; None if kappa has no variance
    kappa_high: float | None = None


def measure_agreement(counts: Mapping[tuple[bool, bool], int]) -> Agreement:
    """Compute Cohen's kappa. `counts` maps a pair of binary votes to its number of records."""
    import numpy as np
    from statsmodels.stats.inter_rater import cohens_kappa

    table = np.array([[counts.get((a, b), 0) for b in (True, False)] for a in (True, False)])
    record_count = int(table.sum())
    raw_agreement = float(table.trace() / record_count)
    if table.diagonal().max() == record_count:
        return Agreement(record_count, raw_agreement)
    # The test of kappa against zero, which is not used here, may divide by 0.
    with np.errstate(all="ignore"):
        result = cohens_kappa(table)
    if not result.var_kappa > 1e-12:
        return Agreement(record_count, raw_agreement, float(result.kappa))
    lower_limit, upper_limit = max(-1.0, float(result.kappa_low)), min(1.0, float(result.kappa_upp))
    return Agreement(record_count, raw_agreement, float(result.kappa), lower_limit, upper_limit)
