"""An empirical stopping rule with no guarantee. `VALIDATION_RESULT` gives its miss rate."""

from dataclasses import dataclass, replace
from math import ceil, sqrt

from citesift.ml.pretrained import read_pretrained_parameters
from citesift.ml.stopping import hypergeometric
from citesift.ml.stopping.sequence import ScreeningSequence

# Added to the unread count before the discount, because a small pool gives little training data.
UNREAD_COUNT_OFFSET = 60
MIN_DRAWN_INCLUDES = 5  # fewer are insufficient evidence that the ranking is effective
# The fraction of the drawn includes that may lie in the last quarter of the draws. In a random
# order it is 0.25.
MAX_LATE_INCLUDE_FRACTION = 0.1


@dataclass(frozen=True)
class ValidationResult:
    target: float  # the rule was validated only at this recall and confidence
    confidence: float
    missed_review_count: int
    review_count: int
    miss_rate_low: float  # the exact (Clopper-Pearson) 95% interval of the miss rate
    miss_rate_high: float


# Measured by benchmarks/ranking.py, on reviews that were held out from the fitting.
VALIDATION_RESULT = ValidationResult(
    target=0.95,
    confidence=0.95,
    missed_review_count=1,
    review_count=25,
    miss_rate_low=0.001,
    miss_rate_high=0.204,
)


def should_stop(
    sequence: ScreeningSequence, target: float, confidence: float, discount: float | None = None
) -> bool:
    """Apply the uncorrected test to a discounted unread count, since those records rank lowest.

    A single include is seldom ranked very low, but where several are, more tend to follow.
    `discount` is therefore divided by the square root of the smallest number of missed includes
    that puts recall below `target`.
    """
    if _is_ranking_effective(sequence):
        min_missed_count = hypergeometric.compute_min_missed_count(sequence.include_count, target)
        discounted_count = (
            (sequence.unread_count + UNREAD_COUNT_OFFSET)
            * sqrt(min_missed_count)
            / (discount or read_pretrained_parameters().discount)
        )
        sequence = replace(
            sequence, unread_count=min(sequence.unread_count, ceil(discounted_count))
        )
    return hypergeometric.should_stop_uncorrected(sequence, target, confidence)


def _is_ranking_effective(sequence: ScreeningSequence) -> bool:
    include_count = sequence.draws.sum()
    late_include_count = sequence.draws[len(sequence.draws) * 3 // 4 :].sum()
    return (
        include_count >= MIN_DRAWN_INCLUDES
        and late_include_count <= MAX_LATE_INCLUDE_FRACTION * include_count
    )
