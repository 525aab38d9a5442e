"""The registry of stopping rules, and searches for the point at which a rule is met."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from citesift.ml.stopping import calibrated, hypergeometric
from citesift.ml.stopping.sequence import ScreeningSequence

TARGET_RECALL = 0.95
CONFIDENCE = 0.95


@dataclass(frozen=True)
class StoppingRule:
    label: str
    # Takes the sequence, the target recall and the confidence. It must be monotonic: once it
    # returns True, a further exclude must not make it False, because the searches below bisect runs
    # of excludes.
    should_stop: Callable[[ScreeningSequence, float, float], bool]
    validation: calibrated.ValidationResult | None = None  # only for a rule without a guarantee

    @property
    def caveat(self) -> str:
        """The warning to display wherever an empirical rule is named, or "" for other rules."""
        if not (result := self.validation):
            return ""
        return (
            f"The {self.label} is empirical and carries no statistical guarantee. In simulations "
            f"it fell short of {result.target:.0%} recall in {result.missed_review_count} of "
            f"{result.review_count} reviews "
            f"({result.missed_review_count / result.review_count:.0%}; "
            f"95% interval {result.miss_rate_low:.1%} to {result.miss_rate_high:.1%})."
        )


RULES = {
    "hypergeometric": StoppingRule("hypergeometric test", hypergeometric.should_stop),
    "calibrated": StoppingRule(
        "calibrated rule", calibrated.should_stop, calibrated.VALIDATION_RESULT
    ),
}


def build_rules(discount: float) -> dict[str, StoppingRule]:
    """Return RULES, with `discount` in place of the calibrated rule's shipped discount."""
    should_stop = partial(calibrated.should_stop, discount=discount)
    return RULES | {"calibrated": replace(RULES["calibrated"], should_stop=should_stop)}


def count_required_draws(
    rule: StoppingRule, sequence: ScreeningSequence, target: float, confidence: float
) -> int:
    """Return how many further excludes would meet `rule`, or the unread count if none would."""
    return bisect_left(
        range(sequence.unread_count),
        True,
        key=lambda count: rule.should_stop(sequence.append_excludes(count), target, confidence),
    )


def find_first_stop(
    rule: StoppingRule,
    labels: Sequence[bool],
    picked_count: int = 0,
    target: float = TARGET_RECALL,
    confidence: float = CONFIDENCE,
) -> int:
    """Return the number of records read when `rule` is first met.

    `labels` covers the whole pool in screening order. The first `picked_count` records were
    selected manually, so they are not draws.
    """
    order = np.asarray(labels, dtype=bool)
    known_include_count = int(order[:picked_count].sum())

    def should_stop_after(read_count: int) -> bool:
        sequence = ScreeningSequence(
            order[picked_count:read_count], len(order) - read_count, known_include_count
        )
        return read_count == len(order) or rule.should_stop(sequence, target, confidence)

    lower_bound = max(picked_count, 1)
    for upper_bound in np.flatnonzero(order).tolist():
        if upper_bound >= lower_bound:
            if should_stop_after(upper_bound):
                break
            lower_bound = upper_bound + 1
    else:
        upper_bound = len(order)
    return bisect_left(range(upper_bound), True, lo=lower_bound, key=should_stop_after)
