"""Scores the ranker and the stopping rules, each review with weights fitted without its family.

python -m benchmarks.ranking DIRECTORY [--labels final|abstract|overlooked|moved]

DIRECTORY is the output of benchmarks.fit_ranker. The final labels are scored by the yardstick,
through `citesift simulate`. The others have no recorded ASReview runs, and are replayed here.
"""

import argparse
import json
import shlex
import subprocess
import sys
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
from scipy.stats import binomtest
from threadpoolctl import threadpool_limits

from benchmarks.labelled_reviews import (
    SHARED,
    LabelledReview,
    get_weights_path,
    read_reviews,
    replay_until_found,
)
from citesift.ml.pretrained import read_pretrained_parameters
from citesift.ml.ranking.ranker import build_pool_features, create_ranker
from citesift.ml.simulation.scoring import score_order
from citesift.ml.stopping.rules import RULES, TARGET_RECALL, build_rules

MISLABELLED_FRACTION = 0.05


@dataclass(frozen=True)
class ReviewResult:
    review: LabelledReview
    include_count: int
    read_to_95: float
    stops: dict[str, dict]  # by rule: mean fraction read, missed runs and lowest recall
    loss_ratio: float | None = None


def score_with_yardstick(
    review: LabelledReview, weights_path: Path, shared_directory: Path
) -> ReviewResult:
    """Run score_simulation.py. It appends its own arguments, so a shell adds --weights last."""
    script = f'exec "$0" "$@" --weights {shlex.quote(str(weights_path.resolve()))}'
    command = shlex.join(["sh", "-c", script, str(Path(sys.executable).with_name("citesift"))])
    scorer = [sys.executable, shared_directory / "yardsticks" / "score_simulation.py"]
    output = subprocess.check_output([*scorer, "--command", command, "--only", review.name])
    summary = json.loads(output.splitlines()[-1])
    stops = {name: summary[name] for name in RULES}
    include_count = int(review.included.sum())
    return ReviewResult(review, include_count, summary["read_to_95"], stops, summary["loss_ratio"])


def generate_labels(
    review: LabelledReview, label_mode: str, start_rows: list[int], seed: int
) -> np.ndarray:
    """`overlooked` excludes 5% of the includes. `moved` also includes as many other records."""
    if label_mode == "abstract":
        return review.passed_abstract | review.included
    generator, labels = np.random.default_rng(seed), review.included.copy()
    count = ceil(MISLABELLED_FRACTION * labels.sum())
    for label in [True, False] if label_mode == "moved" else [True]:
        rows = np.setdiff1d(np.flatnonzero(review.included == label), start_rows)
        labels[generator.choice(rows, count, replace=False)] = not label
    return labels


def score_with_replay(review: LabelledReview, weights_path: Path, label_mode: str) -> ReviewResult:
    """Compute recall as the fraction of the true includes that were read, whatever their labels."""
    parameters = read_pretrained_parameters(weights_path)
    ranker, runs = create_ranker(build_pool_features(review.records), parameters), []
    for seed, start_rows in enumerate(review.starts):
        labels = generate_labels(review, label_mode, start_rows, seed)
        true_labels = labels if label_mode == "abstract" else review.included
        order = replay_until_found(ranker, labels, start_rows, labels | true_labels)
        score = score_order(labels[order], len(start_rows), build_rules(parameters.discount))
        runs.append((score.stops, true_labels[order]))
    stops = {}
    for name in RULES:
        fractions_read = [stop[name].read for stop, _ in runs]
        recalls = [
            ordered_labels[: round(fraction * len(ordered_labels))].sum() / ordered_labels.sum()
            for fraction, (_, ordered_labels) in zip(fractions_read, runs, strict=True)
        ]
        miss_count = sum(recall < TARGET_RECALL for recall in recalls)
        stops[name] = {
            "read": mean(fractions_read),
            "misses": miss_count,
            "worst_recall": min(recalls),
        }
    read_to_95 = mean(
        score_order(ordered_labels, rules={}).read_to_95 for _, ordered_labels in runs
    )
    return ReviewResult(review, int(true_labels.sum()), read_to_95, stops)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_summary(results: list[ReviewResult]) -> None:
    if ratios := [result.loss_ratio for result in results if result.loss_ratio]:
        win_count = sum(ratio < 1 for ratio in ratios)
        print(
            f"\nLoss ratio {geometric_mean(ratios):.3f}, {win_count} of {len(ratios)} reviews won."
        )
    print(f"Read to 95% recall, in hindsight: {mean(r.read_to_95 for r in results):.1%}.\n")
    print_row(
        "rule", "read", "runs missed", "reviews missed", "95% interval", "worst recall", "grave"
    )
    print_row(*["---"] * 7)
    run_count = sum(len(result.review.starts) for result in results)
    for name in RULES:
        stops = [result.stops[name] for result in results]
        missed_review_count = sum(stop["misses"] > 0 for stop in stops)
        low, high = binomtest(missed_review_count, len(stops)).proportion_ci()
        lost_counts = [
            (round((1 - r.stops[name]["worst_recall"]) * r.include_count), r) for r in results
        ]
        print_row(
            name,
            f"{mean(stop['read'] for stop in stops):.1%}",
            f"{sum(stop['misses'] for stop in stops)} of {run_count}",
            f"{missed_review_count} of {len(stops)}",
            f"{low:.1%} to {high:.1%}",
            f"{min(stop['worst_recall'] for stop in stops):.1%}",
            sum(count > max(1, result.include_count / 10) for count, result in lost_counts),
        )
    print("\nGrave: reviews in which a run lost more than one include and more than a tenth.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--shared", type=Path, default=SHARED)
    parser.add_argument(
        "--labels", default="final", choices=["final", "abstract", "overlooked", "moved"]
    )
    options = parser.parse_args()
    print_row(
        "review", "loss ratio", "read to 95%", *(f"{name}: read, worst recall" for name in RULES)
    )
    print_row(*["---"] * (3 + len(RULES)))
    results = []
    for review in read_reviews(options.shared):
        weights_path = get_weights_path(options.directory, review.family)
        if options.labels == "final":
            result = score_with_yardstick(review, weights_path, options.shared)
        elif options.labels != "abstract" or review.passed_abstract is not None:
            with threadpool_limits(1):
                result = score_with_replay(review, weights_path, options.labels)
        else:
            continue
        stops = (
            f"{stop['read']:.0%}, {stop['worst_recall']:.1%}" for stop in result.stops.values()
        )
        print_row(review.name, result.loss_ratio or "", f"{result.read_to_95:.0%}", *stops)
        results.append(result)
    print_summary(results)


if __name__ == "__main__":
    main()
