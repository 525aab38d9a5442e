"""The test of Callaghan and Müller-Hansen (2020), Systematic Reviews 9:273.

The population is the last n draws and the unread records. If recall were below its target, it
would hold so many includes that random draws would seldom find as few as were found. A ranker
finds more than random draws do, so the test is conservative.

The published p-value is the least over all n, and is consulted after every record, so it rejects
too often. The rule therefore uses a weighted Bonferroni correction, which docs/stopping.md derives.
"""

from bisect import bisect_left
from math import floor, log

import numpy as np
from numpy.typing import NDArray

from citesift.ml.stopping.sequence import ScreeningSequence

ROUNDING_TOLERANCE = 1e-9  # so that 19 of 20 is 95% recall, and a p of 0.05 is not below 1 - 0.95
# The fraction of 1 - confidence that is spent on the window with no include. Any value between
# 0 and 1 keeps the guarantee; ranked reviews nearly always stop on that window.
EMPTY_WINDOW_WEIGHT = 0.9


def should_stop(sequence: ScreeningSequence, target: float, confidence: float) -> bool:
    return _is_significant(compute_corrected_p_value(sequence, target), confidence)


def should_stop_uncorrected(sequence: ScreeningSequence, target: float, confidence: float) -> bool:
    """Return the published test's result, whose miss rate can exceed 1 - `confidence`."""
    return _is_significant(compute_p_value(sequence, target), confidence)


def compute_p_value(sequence: ScreeningSequence, target: float) -> float:
    """Return the published, uncorrected p-value for recall below `target`."""
    return float(
        _compute_window_p_values(
            sequence, compute_min_missed_count(sequence.include_count, target)
        ).min()
    )


def compute_corrected_p_value(sequence: ScreeningSequence, target: float) -> float:
    """Return the p-value for recall below `target`, corrected for repeated looks."""
    return _apply_repeated_look_correction(
        sequence, compute_min_missed_count(sequence.include_count, target)
    )


def compute_min_missed_count(include_count: int, target: float) -> int:
    """Return the smallest number of missed includes that puts recall below `target`."""
    return floor(include_count / target + ROUNDING_TOLERANCE) + 1 - include_count


def compute_missed_upper_bound(sequence: ScreeningSequence, confidence: float) -> int:
    """Return the largest number of unread includes that the corrected test does not reject."""
    return bisect_left(
        range(1, sequence.unread_count + 1),
        True,
        key=lambda missed_count: _is_significant(
            _apply_repeated_look_correction(sequence, missed_count), confidence
        ),
    )


def _is_significant(p_value: float, confidence: float) -> bool:
    return p_value < 1 - confidence - ROUNDING_TOLERANCE


def _apply_repeated_look_correction(sequence: ScreeningSequence, missed_count: int) -> float:
    """Return the least, over windows of k includes, of p / (1 - p^(1 / m)) / weight(k).

    Here m is `missed_count`. With a ≥ m includes still unread, a window reaches p with probability
    at most p^(a / m). Screening passes through each a once, and the geometric series over a sums to
    p / (1 - p^(1 / m)). The weights sum to 1 over k.
    """
    if missed_count > sequence.unread_count:
        return 0.0
    # ROUNDING covers the absolute error of p, which a small weight would magnify.
    p_values = np.minimum(
        _compute_window_p_values(sequence, missed_count) + ROUNDING_TOLERANCE,
        1 - ROUNDING_TOLERANCE,
    )
    series_sums = p_values / -np.expm1(np.log(p_values) / missed_count)
    include_counts = np.arange(1.0, len(p_values))
    other_weights = (1 - EMPTY_WINDOW_WEIGHT) / (include_counts * (include_counts + 1))
    return min(1.0, float((series_sums / np.r_[EMPTY_WINDOW_WEIGHT, other_weights]).min()))


def _compute_window_p_values(sequence: ScreeningSequence, missed_count: int) -> NDArray[np.float64]:
    """Return, at index k, P(X ≤ k) for X ~ Hypergeometric(unread + n, missed + k, n).

    The window is the last n draws, for the largest n that holds k includes; a shorter one has a
    larger P. Here `unread` and `missed` stand for `unread_count` and `missed_count`.

    P is the probability that, in a random permutation of the population, the `missed`-th include
    lies within the first `unread` positions. Inserting one more record changes that only at the
    boundary, so each P follows from the previous one by one term, and each term by a ratio:

        t(n, k) = C(unread - 1, missed - 1) C(n, k) / C(unread + n, missed + k)
                  × unread / (unread + n + 1)

    An exclude lowers P by t, and an include raises it by t (n - k) / (k + 1).
    """
    if missed_count > sequence.unread_count:
        return np.zeros(1)
    draws, unread_count = sequence.draws, sequence.unread_count + sequence.manual_exclude_count
    if not len(draws):
        return np.ones(1)
    latest_first = draws[::-1]
    include_indices = np.flatnonzero(latest_first)
    include_ordinals = np.arange(1.0, len(include_indices) + 1)
    draw_counts = np.arange(1.0, len(draws) + 1)
    same_label_counts = draw_counts - np.repeat(
        np.r_[0, include_ordinals], np.diff(include_indices, prepend=0, append=len(draws))
    )
    excludes_before = same_label_counts[include_indices]
    # Each entry is now the draw's ordinal among the draws with the same label.
    same_label_counts[include_indices] = include_ordinals
    same_label_totals = same_label_counts + (unread_count - missed_count)
    same_label_totals[include_indices] = include_ordinals + missed_count
    log_ratios = np.log(
        draw_counts * same_label_totals / (same_label_counts * (draw_counts + (unread_count + 1)))
    )
    # Terms are clamped at e^-100: smaller ones are negligible, and slow near underflow.
    decrements = np.exp(
        np.maximum(log_ratios.cumsum() - log_ratios + log(missed_count / (unread_count + 1)), -100)
    )
    decrements[include_indices] *= -excludes_before / include_ordinals
    window_sizes = np.r_[include_indices, len(draws)]
    return np.clip(1 - np.r_[0, decrements.cumsum()][window_sizes], 0, 1)
