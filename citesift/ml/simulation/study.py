"""Runs one unit: a review replayed from one start, in ranked and in random order."""

from collections.abc import Sequence

import numpy as np

from citesift.ml.ranking.inputs import RankerInput
from citesift.ml.ranking.simulation import simulate_screening
from citesift.ml.reports.results import Json
from citesift.ml.simulation.scoring import OrderScore, score_order
from citesift.ml.simulation.settings import SimulationSettings

MAX_CURVE_POINTS = 200


def run_unit(
    records: Sequence[RankerInput],
    labels: Sequence[bool],
    settings: SimulationSettings,
    review_index: int,
    start_index: int,
) -> Json:
    """Replay both orders from the same initial include and exclude.

    That pair depends only on the labels, `settings.seed` and `start_index`, and not on the other
    reviews of the run.
    """
    generator, label_array = (
        np.random.default_rng([settings.seed, start_index]),
        np.array(labels, dtype=bool),
    )
    initial_indices = [
        int(generator.choice(np.flatnonzero(label_array == label))) for label in (True, False)
    ]
    orders = {
        "ranked": simulate_screening(records, label_array.tolist(), initial_indices),
        "random": [
            *initial_indices,
            *generator.permutation(np.delete(np.arange(len(label_array)), initial_indices)),
        ],
    }
    return {
        "review": review_index,
        "start": start_index,
        "records": len(label_array),
        "includes": int(label_array.sum()),
        "orders": {
            name: dump_score(score_order(label_array[order].tolist(), len(initial_indices)))
            | {"curve": compute_recall_curve(label_array[order])}
            for name, order in orders.items()
        },
    }


def dump_score(score: OrderScore) -> Json:
    """Return `score` under the keys that unit results and summaries store."""
    return {
        "loss": score.loss,
        "read_to_95": score.read_to_95,
        "work_saved": score.work_saved,
        "stops": {
            rule_name: {"read": stop.read, "recall": stop.recall}
            for rule_name, stop in score.stops.items()
        },
    }


def compute_recall_curve(labels: np.ndarray) -> list[list[int]]:
    """Return [records screened, includes found] at up to MAX_CURVE_POINTS of the includes."""
    positions = np.flatnonzero(labels) + 1
    sample_indices = np.unique(
        np.linspace(0, len(positions) - 1, MAX_CURVE_POINTS).round().astype(int)
    )
    return np.column_stack([positions[sample_indices], sample_indices + 1]).tolist()
