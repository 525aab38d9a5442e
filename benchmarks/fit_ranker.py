"""Fits citesift/ml/pretrained.json on all the labelled reviews, and once more without each family.

python -m benchmarks.fit_ranker --output DIRECTORY
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np
from scipy.stats import qmc
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks.labelled_reviews import (
    SHARED,
    LabelledReview,
    get_weights_path,
    read_reviews,
    replay_until_found,
)
from citesift.ml.pretrained import SHIPPED_PARAMETERS_PATH, Hyperparameters, PretrainedParameters
from citesift.ml.ranking.features import PoolFeatures
from citesift.ml.ranking.ranker import Ranker, build_pool_features, create_ranker
from citesift.ml.ranking.terms import Vocabulary, tokenize_record
from citesift.ml.simulation.scoring import score_order
from citesift.ml.stopping.rules import TARGET_RECALL, build_rules

RANGES = {
    "regularisation": (0.05, 0.5),
    "include_weight": (8, 60),
    "pool_weight": (0.1, 1.2),
    "intercept_scaling": (0.8, 2.2),
    "prior_blend": (0.06, 0.4),
    "prior_squared_norm": (0.0005, 0.006),
    "word_squared_norm": (0.12, 0.6),
    "fragment_squared_norm": (0.05, 0.3),
    "topic_squared_norm": (0.015, 0.12),
}
CANDIDATE_COUNT = 16
BEST_CANDIDATE_COUNT = 4  # the hyperparameters are the geometric mean of this many candidates
MIN_FAMILY_COUNT = 5  # a stem in fewer families is specific to a subject
DISCOUNTS = np.arange(1, 20, 0.25).tolist()


def fit_review_weights(review: LabelledReview, features: PoolFeatures) -> dict[str, float]:
    """Return stem weights that separate the includes from all excludes, and from full-text ones."""
    words = features.matrices["words"][: len(review.records)]
    contrasts = [np.ones(len(review.records), dtype=bool)]
    if review.passed_abstract is not None:
        contrasts.append(review.passed_abstract | review.included)
    weights = np.zeros(words.shape[1])
    for rows in contrasts:
        labels = review.included[rows]
        if labels.mean() < 0.9:
            model = LogisticRegression(C=400 / len(labels), class_weight="balanced", max_iter=500)
            coefficients = model.fit(words[rows], labels).coef_[0]
            weights += coefficients / np.linalg.norm(coefficients)
    weights /= np.linalg.norm(weights)
    # The exponent makes a stem's total depend on many reviews, not on one. The last factor shrinks
    # the noisy weights of a review with few includes.
    include_count = review.included.sum()
    weights = np.sign(weights) * np.abs(weights) ** 0.6 * include_count / (include_count + 10)
    vocabulary = Vocabulary()
    spellings = {word for record in review.records for word in tokenize_record(record)}
    stems = {vocabulary[word]: vocabulary.stem_token(word) for word in sorted(spellings)}
    keys = features.columns["words"].keys.tolist()
    return {stems[key]: weight for key, weight in zip(keys, weights.tolist(), strict=True)}


def fit_prior(
    reviews: list[LabelledReview], review_weights: dict[str, dict[str, float]]
) -> dict[str, float]:
    family_sizes = Counter(review.family for review in reviews)
    totals, families = defaultdict(float), defaultdict(set)
    for review in reviews:
        for stem, weight in review_weights[review.name].items():
            totals[stem] += weight / family_sizes[review.family] ** 0.5
            families[stem].add(review.family)
    general_stems = [stem for stem in sorted(totals) if len(families[stem]) >= MIN_FAMILY_COUNT]
    return {stem: round(totals[stem], 3) for stem in general_stems}


def build_hyperparameters(logarithms: np.ndarray) -> Hyperparameters:
    values = (float(f"{value:.3g}") for value in np.exp(logarithms))
    return Hyperparameters(**dict(zip(RANGES, values, strict=True)))


def replay_review(review: LabelledReview, ranker: Ranker, start_rows: list[int]) -> np.ndarray:
    return review.included[replay_until_found(ranker, review.included, start_rows, review.included)]


def find_largest_safe_discount(labels: np.ndarray) -> float:
    def is_safe(discount: float) -> bool:
        stop = score_order(labels, 2, build_rules(discount)).stops["calibrated"]
        return stop.recall >= TARGET_RECALL

    return max(takewhile(is_safe, DISCOUNTS), default=DISCOUNTS[0])


def fit_parameters(reviews: list[LabelledReview]) -> dict[str, PretrainedParameters]:
    """Map each family to the parameters fitted without it, and "" to those fitted on all.

    Each review is replayed only with parameters fitted without its family, as a new one would be.
    """
    features = {review.name: build_pool_features(review.records) for review in reviews}
    review_weights = {
        review.name: fit_review_weights(review, features[review.name]) for review in reviews
    }
    training_sets = {
        family: [review for review in reviews if review.family != family]
        for family in ["", *sorted({review.family for review in reviews})]
    }
    priors = {
        family: fit_prior(training_reviews, review_weights)
        for family, training_reviews in training_sets.items()
    }

    low, high = np.log(list(RANGES.values())).T
    candidates = qmc.scale(qmc.Sobol(len(RANGES), seed=0).random(CANDIDATE_COUNT), low, high)
    losses = defaultdict(list)
    for review in tqdm(reviews, "Trying settings"):
        for candidate in candidates:
            candidate_parameters = PretrainedParameters(
                build_hyperparameters(candidate), 1, priors[review.family]
            )
            labels = replay_review(
                review, create_ranker(features[review.name], candidate_parameters), review.starts[0]
            )
            losses[review.name].append(score_order(labels, rules={}).loss)
    parameters_by_family = {}
    for family, training_reviews in training_sets.items():
        mean_log_losses = np.log([losses[review.name] for review in training_reviews]).mean(axis=0)
        best_indices = mean_log_losses.argsort()[:BEST_CANDIDATE_COUNT]
        parameters_by_family[family] = PretrainedParameters(
            build_hyperparameters(candidates[best_indices].mean(axis=0)), 1, priors[family]
        )

    safe_discounts = {}
    for review in tqdm(reviews, "Calibrating the stop"):
        ranker = create_ranker(features[review.name], parameters_by_family[review.family])
        orders = (replay_review(review, ranker, start_rows) for start_rows in review.starts)
        safe_discounts[review.name] = min(map(find_largest_safe_discount, orders))
    return {
        family: replace(
            parameters_by_family[family],
            discount=min(safe_discounts[review.name] for review in training_reviews),
        )
        for family, training_reviews in training_sets.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=SHARED)
    parser.add_argument("--output", type=Path, required=True, help="for the left-out weights")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        for family, parameters in fit_parameters(read_reviews(options.shared)).items():
            parameters.write_file(
                get_weights_path(options.output, family) if family else SHIPPED_PARAMETERS_PATH
            )
            print(family or "all", parameters.discount, parameters.hyperparameters)


if __name__ == "__main__":
    main()
