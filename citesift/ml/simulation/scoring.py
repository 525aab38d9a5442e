"""Scores one screening order. Every score is a fraction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from citesift.ml.stopping.rules import RULES, TARGET_RECALL, StoppingRule, find_first_stop


@dataclass(frozen=True)
class StopScore:
    read: float  # the fraction of records screened when the rule stops
    recall: float  # the fraction of includes among them


@dataclass(frozen=True)
class OrderScore:
    loss: float  # the area above the recall curve, from 0 for the best order to 1 for the worst
    read_to_95: float  # the fraction of records screened at 95% recall, known only afterwards
    work_saved: float  # WSS@95: 0.95, which a random order needs, minus `read_to_95`
    stops: dict[str, StopScore]  # by the rule's name


def score_order(
    labels: Sequence[bool], picked_count: int = 0, rules: Mapping[str, StoppingRule] = RULES
) -> OrderScore:
    """Score `labels`, which are in screening order and contain both classes.

    The first `picked_count` records were chosen by hand, so the rules do not count them as draws.
    """
    cumulative_includes = np.cumsum(labels, dtype=np.int64)
    record_count, include_count = len(cumulative_includes), int(cumulative_includes[-1])
    best_area = include_count * (record_count - (include_count - 1) / 2)
    read_to_95 = (
        int(np.argmax(cumulative_includes / include_count >= TARGET_RECALL)) + 1
    ) / record_count
    stops = {name: find_first_stop(rule, labels, picked_count) for name, rule in rules.items()}
    return OrderScore(
        loss=(best_area - int(cumulative_includes.sum()))
        / (include_count * (record_count - include_count)),
        read_to_95=read_to_95,
        work_saved=TARGET_RECALL - read_to_95,
        stops={
            name: StopScore(
                stop_count / record_count, int(cumulative_includes[stop_count - 1]) / include_count
            )
            for name, stop_count in stops.items()
        },
    )
