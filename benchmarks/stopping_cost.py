"""Measures how much more the hypergeometric test reads because of its correction.

python -m benchmarks.stopping_cost CACHE_DIRECTORY

Each labelled review is replayed with the shipped ranker, from the starts of ASReview's recorded
runs. The reading orders are cached in CACHE_DIRECTORY; empty it after a change to the ranker.
"""

import argparse
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.labelled_reviews import SHARED, LabelledReview, read_reviews, replay_until_found
from benchmarks.stopping_miss_rate import COMPARED_RULES
from citesift.ml.pretrained import read_pretrained_parameters
from citesift.ml.ranking.ranker import build_pool_features, create_ranker
from citesift.ml.simulation.scoring import score_order
from citesift.ml.stopping.rules import TARGET_RECALL


def load_replays(review: LabelledReview, cache_directory: Path) -> np.ndarray:
    """Return one row for each of `review.starts`: the labels in reading order."""
    path = cache_directory / f"{review.name}.npy"
    if not path.exists():
        ranker = create_ranker(build_pool_features(review.records), read_pretrained_parameters())
        labels = review.included
        orders = [
            replay_until_found(ranker, labels, start_rows, labels) for start_rows in review.starts
        ]
        np.save(path, labels[np.array(orders)])
    return np.load(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache_directory", type=Path)
    parser.add_argument("--shared", type=Path, default=SHARED)
    options = parser.parse_args()
    options.cache_directory.mkdir(parents=True, exist_ok=True)
    scores_by_review = []
    for review in read_reviews(options.shared):
        with threadpool_limits(1):
            replays = load_replays(review, options.cache_directory)
        picked_count = len(review.starts[0])
        scores_by_review.append(
            [score_order(labels, picked_count, COMPARED_RULES) for labels in replays]
        )
    print(f"{len(scores_by_review)} reviews, {sum(map(len, scores_by_review))} runs.\n")
    print("| rule | read | reviews missed | worst recall |\n|---|---|---|---|")
    fractions_read = {}
    for name in COMPARED_RULES:
        stops = [[score.stops[name] for score in scores] for scores in scores_by_review]
        fractions_read[name] = np.array([np.mean([stop.read for stop in runs]) for runs in stops])
        recalls = [min(stop.recall for stop in runs) for runs in stops]
        miss_count = sum(recall < TARGET_RECALL for recall in recalls)
        print(f"| {name} | {fractions_read[name].mean():.1%} | {miss_count} | {min(recalls):.1%} |")
    costs = 100 * (fractions_read["corrected"] - fractions_read["uncorrected"])
    print(f"\nCost in percentage points: mean {costs.mean():.1f}, largest {costs.max():.1f}.")


if __name__ == "__main__":
    main()
