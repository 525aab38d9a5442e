"""Aggregates any subset of a run's unit results into one JSON summary."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from citesift.ml.oversampling.conclusion import build_conclusion
from citesift.ml.oversampling.dataset import (
    SplitDataset,
    count_class_sizes,
    format_class_list,
    list_notices,
)
from citesift.ml.oversampling.scores import (
    compute_averages,
    compute_class_scores,
    draw_bootstrap_weights,
    estimate_difference,
)
from citesift.ml.oversampling.settings import (
    METRICS,
    SETTINGS_SCHEMA,
    OversamplingSettings,
    OversamplingUnit,
    list_units,
)
from citesift.ml.reports.results import Json
from citesift.ml.reports.versions import collect_versions


def summarise_results(
    dataset: SplitDataset,
    settings: OversamplingSettings,
    results: Iterable[Json],
    parse_notices: Sequence[str] = (),
) -> Json:
    """Summarise `results`, in any order. `parse_notices` come from reading the input file."""
    by_unit = {
        (result["representation"], result["sampler"], result["k"]): result for result in results
    }
    units = list_units(settings)
    cells = [
        summarise_cell(
            unit, name, by_unit.get((unit.representation, unit.sampler, unit.k)), dataset
        )
        for unit in units
        for name in unit.learners
    ]
    gains = add_scores(cells, dataset, settings.seed)
    summary: Json = {
        "settings": SETTINGS_SCHEMA.dump_object(settings),
        "units": {"done": len(by_unit), "total": len(units)},
        "versions": collect_versions(by_unit.values()),
        "classes": count_class_sizes(dataset),
        "own_split": dataset.has_predefined_split,
        "notices": [*parse_notices, *list_notices(dataset)],
        "representations": {
            name: result["facts"] for (name, *_), result in by_unit.items() if "facts" in result
        },
        "cells": cells,
        "mean_gains": gains,
    }
    return summary | {"conclusion": build_conclusion(summary)}


def summarise_cell(
    unit: OversamplingUnit, learner: str, result: Json | None, dataset: SplitDataset
) -> Json:
    """Return the cell, whose "status" is done, waiting or failed."""
    cell: Json = {"representation": unit.representation, "learner": learner, "note": ""}
    cell |= {"sampler": unit.sampler, "k": unit.k}
    if not result:
        return cell | {"status": "waiting"}
    outcome = result["cells"][learner]
    if "error" in outcome:
        return cell | {"status": "failed", "note": outcome["error"]}
    counts = zip(dataset.classes, result["wanted"], result["generated"], strict=True)
    if unchanged_classes := [
        f"“{name}”" for name, requested, generated in counts if requested and not generated
    ]:
        cell["note"] = (
            f"The sampler found nothing to build on, and added no rows "
            f"to {format_class_list(unchanged_classes)}."
        )
    row_counts = {"generated": result["generated"], "wanted": sum(result["wanted"])}
    return cell | outcome | row_counts | {"status": "done"}


def add_scores(cells: list[Json], dataset: SplitDataset, seed: int) -> list[Json]:
    """Turn each finished cell's predictions into scores, and return each learner's mean gain.

    Every cell is scored on the same bootstrap samples, so that differences are paired.
    """
    true_labels = np.array(dataset.test.labels)
    weights = draw_bootstrap_weights(len(true_labels), seed)
    baselines, differences = {}, defaultdict(list)
    for cell in (cell for cell in cells if cell["status"] == "done"):
        predictions = cell.pop("predictions")
        pairs = Counter(zip(dataset.test.labels, predictions, strict=True))
        cell["confusion"] = [[*pair, count] for pair, count in sorted(pairs.items())]
        scores = compute_averages(
            compute_class_scores(true_labels, np.array(predictions), weights, len(dataset.classes))
        )
        cell |= {metric: float(scores[metric][0]) for metric in METRICS}
        baseline_key = cell["representation"], cell["learner"]
        if cell["sampler"] == "none":
            baselines[baseline_key] = scores
        elif baseline_key in baselines:
            cell["gain"] = {
                name: estimate_difference(scores[name] - baselines[baseline_key][name])
                for name in METRICS
            }
            differences[cell["learner"]].append(scores["f1"] - baselines[baseline_key]["f1"])
    return [
        {"learner": learner, "cells": len(samples)} | estimate_difference(np.mean(samples, axis=0))
        for learner, samples in differences.items()
    ]
