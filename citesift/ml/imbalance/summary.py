"""Aggregates any subset of a run's unit results into one JSON summary."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from itertools import product

import numpy as np

from citesift.ml.imbalance.conclusion import build_conclusion
from citesift.ml.imbalance.pooling import pool_effects
from citesift.ml.imbalance.settings import (
    METRICS,
    SETTINGS_SCHEMA,
    ImbalanceSettings,
    list_units,
    supports_balancing,
)
from citesift.ml.reports.results import Json
from citesift.ml.reports.versions import collect_versions

ROUNDING_DIGITS = 12  # so that rounding error neither breaks a tie nor counts as variance


def summarise_results(
    review_names: Sequence[str], settings: ImbalanceSettings, results: Iterable[Json]
) -> Json:
    """Summarise `results`, in any order. A result's "review" is an index into `review_names`."""
    review_count = len(review_names)
    by_unit = {
        (result["review"], result["learner"], result["balancing"], result["fold"]): result
        for result in results
    }
    by_cell = defaultdict(list)
    for unit_key in sorted(by_unit):
        by_cell[unit_key[:3]].append(by_unit[unit_key])
    cells = {
        cell_key: summarise_cell(*cell_key, by_cell[cell_key], settings.folds)
        for cell_key in product(range(review_count), settings.learners, settings.balancings)
    }
    matrices = {
        result["review"]: result["matrix"] for result in by_unit.values() if "matrix" in result
    }
    comparisons = (
        pool_comparison(*comparison_key, cells, review_count, settings)
        for comparison_key in product(METRICS, settings.learners, settings.balancings[1:])
    )
    summary: Json = {
        "settings": SETTINGS_SCHEMA.dump_object(settings),
        "units": {"done": len(by_unit), "total": len(list_units(review_count, settings))},
        "versions": collect_versions(by_unit.values()) | {"statsmodels": version("statsmodels")},
        "reviews": [
            {"name": name, "matrix": matrices.get(index)} for index, name in enumerate(review_names)
        ],
        "cells": list(cells.values()),
        "pooled": list(filter(None, comparisons)),
    }
    return summary | {
        "conclusion": {metric: build_conclusion(summary, metric) for metric in METRICS}
    }


def summarise_cell(
    review_index: int, learner: str, balancing: str, results: list[Json], fold_count: int
) -> Json:
    """Return the cell, whose "status" is done (with scores), waiting, failed or unsupported."""
    cell = {"review": review_index, "learner": learner, "balancing": balancing, "note": ""}
    if not supports_balancing(learner, balancing):
        return cell | {"status": "unsupported", "note": "This learner takes no class weights."}
    if errors := [result["error"] for result in results if result["error"]]:
        return cell | {"status": "failed", "note": errors[0]}
    if len(results) < fold_count:
        return cell | {"status": "waiting"}
    notes = Counter(result["note"] for result in results if result["note"])
    return cell | {
        "status": "done",
        "note": " ".join(
            f"In {count} of {fold_count} folds: {note}" for note, count in notes.items()
        ),
        "seconds": sum(result["seconds"] for result in results),
        **{metric: select_best_candidate(results, metric) for metric in METRICS},
    }


def select_best_candidate(results: list[Json], metric: str) -> Json:
    """Return the candidate with the best mean `metric` over the folds, or the first of a tie."""
    scores = np.array([result[metric] for result in results])
    means = scores.mean(axis=0).round(ROUNDING_DIGITS)
    best_index = int(means.argmax())
    return {
        "mean": float(means[best_index]),
        "sd": float(scores[:, best_index].std(ddof=1).round(ROUNDING_DIGITS)),
        "candidate": best_index,
        "parameters": results[0]["candidates"][best_index],
    }


def pool_comparison(
    metric: str,
    learner: str,
    balancing: str,
    cells: dict[tuple[int, str, str], Json],
    review_count: int,
    settings: ImbalanceSettings,
) -> Json | None:
    """Pool the effect of `balancing` over the finished reviews. Return None if there are none.

    A review's effect is mean₁ − mean₀, with variance (sd₁² + sd₀²) / folds, where 1 is the balanced
    cell and 0 the unbalanced one.
    """
    finished_indices, deltas, variances = [], [], []
    for review_index in range(review_count):
        balanced, baseline = (
            cells[review_index, learner, name].get(metric) for name in (balancing, "none")
        )
        if balanced and baseline:
            finished_indices.append(review_index)
            deltas.append(balanced["mean"] - baseline["mean"])
            variances.append((balanced["sd"] ** 2 + baseline["sd"] ** 2) / settings.folds)
    if not finished_indices:
        return None
    pooled = pool_effects(deltas, variances)
    for effect, review_index in zip(pooled["effects"], finished_indices, strict=True):
        effect["review"] = review_index
    return {"metric": metric, "learner": learner, "balancing": balancing} | pooled
