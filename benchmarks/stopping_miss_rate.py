"""Measures how often the hypergeometric test stops below its target, on seeded synthetic orders.

python -m benchmarks.stopping_miss_rate [--runs 2000] [--seed 0] [--levels TARGET CONFIDENCE]

Prints the range of the miss rate over the include counts and pool sizes, by setting and order.
"""

import argparse
from dataclasses import dataclass
from itertools import product

import numba
import numpy as np
from numpy.typing import NDArray

from citesift.ml.stopping import hypergeometric
from citesift.ml.stopping.rules import RULES, StoppingRule
from citesift.ml.stopping.sequence import ScreeningSequence

COMPARED_RULES = {
    "uncorrected": StoppingRule("uncorrected test", hypergeometric.should_stop_uncorrected),
    "corrected": RULES["hypergeometric"],
}
LEVELS = [(95, 95), (50, 80), (50, 99), (80, 90), (99, 80), (99, 99)]  # target, confidence
INCLUDE_COUNTS = [10, 30, 100, 300, 1000]
RECORDS_PER_INCLUDE = [5, 30]
ORDERS = ["random", "early, then random"]


@dataclass(frozen=True)
class Scenario:
    order: str
    include_count: int
    record_count: int
    target: float
    confidence: float

    @property
    def early_include_count(self) -> int:
        """The includes ranked first: most, but too few for the target, so a miss stays possible."""
        if self.order == "random":
            return 0
        fraction = max(1 - 3 * (1 - self.target), 0.9 * self.target)
        return int(fraction * self.include_count)


def generate_order(scenario: Scenario, generator: np.random.Generator) -> NDArray[np.bool_]:
    """Return labels in reading order: a prefix that is half includes, then a random order."""
    early_count = scenario.early_include_count
    prefix = np.arange(2 * early_count) < early_count
    suffix = np.arange(scenario.record_count - len(prefix)) < scenario.include_count - early_count
    return np.concatenate([generator.permutation(prefix), generator.permutation(suffix)])


@numba.njit
def can_reject(
    positions: np.ndarray,
    unread_count: int,
    missed_count: int,
    alpha: float,
    is_corrected: bool,
    log_factorials: np.ndarray,
) -> bool:
    """Return False only if no window's hypergeometric p is low enough for `alpha`.

    `positions` holds -1, then the index of each include found, then the number of records read.
    """
    if missed_count > unread_count:
        return True
    for k in range(len(positions) - 1):
        window_size, population_includes = positions[-1] - positions[-2 - k] - 1, missed_count + k
        if k >= window_size * population_includes / (unread_count + window_size) + 1:
            continue  # k is at least the median, so p is at least a half
        log_margins = (
            log_factorials[window_size]
            + log_factorials[unread_count]
            + log_factorials[population_includes]
        )
        log_margins += (
            log_factorials[unread_count + window_size - population_includes]
            - log_factorials[unread_count + window_size]
        )
        p = 0.0
        for x in range(k, max(0, population_includes - unread_count) - 1, -1):
            log_cells = (
                log_factorials[x]
                + log_factorials[window_size - x]
                + log_factorials[population_includes - x]
            )
            p += np.exp(
                log_margins - log_cells - log_factorials[unread_count - population_includes + x]
            )
            if p > (alpha * (1 - p ** (1 / missed_count)) / (k + 1) if is_corrected else alpha):
                break
        else:
            return True
    return False


def is_stop_below_target(rule: StoppingRule, order: NDArray[np.bool_], scenario: Scenario) -> bool:
    """Return what `find_first_stop` would show, for one of COMPARED_RULES.

    An exclude never undoes a stop, so it is enough to ask just before each include, and
    `can_reject` skips most of those calls.
    """
    target, confidence = scenario.target, scenario.confidence
    is_corrected = rule is COMPARED_RULES["corrected"]
    positions = np.r_[-1, np.flatnonzero(order)]
    log_factorials = np.r_[0, np.log(np.arange(1, len(order) + 1)).cumsum()]
    for found_count, read_count in enumerate(positions[1:].tolist()):
        if found_count / scenario.include_count >= target:
            break
        unread_count = len(order) - read_count
        missed_count = hypergeometric.compute_min_missed_count(found_count, target)
        if can_reject(
            positions[: found_count + 2],
            unread_count,
            missed_count,
            1 - confidence,
            is_corrected,
            log_factorials,
        ) and rule.should_stop(
            ScreeningSequence(order[:read_count], unread_count), target, confidence
        ):
            return True
    return False


def measure_miss_rate(rule: StoppingRule, scenario: Scenario, run_count: int, seed: int) -> float:
    """Return the fraction of `run_count` orders in which `rule` stops below the target."""
    generator = np.random.default_rng(seed)
    orders = (generate_order(scenario, generator) for _ in range(run_count))
    return sum(is_stop_below_target(rule, order, scenario) for order in orders) / run_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000, help="for each scenario")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--levels", type=int, nargs=2, action="append", help="both per cent")
    options = parser.parse_args()
    print("| target | confidence | order |", " | ".join(COMPARED_RULES), "|")
    print("|---" * (3 + len(COMPARED_RULES)) + "|")
    for (target, confidence), order in product(options.levels or LEVELS, ORDERS):
        scenarios = [
            Scenario(order, include_count, include_count * ratio, target / 100, confidence / 100)
            for include_count, ratio in product(INCLUDE_COUNTS, RECORDS_PER_INCLUDE)
        ]
        cells = []
        for rule in COMPARED_RULES.values():
            rates = [
                measure_miss_rate(rule, scenario, options.runs, options.seed)
                for scenario in scenarios
            ]
            cells.append(f"{min(rates):.1%} to {max(rates):.1%}")
        print(f"| {target}% | {confidence}% | {order} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
