"""Synthetic reviews. `signal` is the extra probability of a topic word in an include."""

import numpy as np

from citesift.ml.imbalance.settings import list_units
from citesift.ml.imbalance.study import run_unit

COMMON_WORDS = [f"word{n}" for n in range(150)]
TOPIC_WORDS = ["statins", "cholesterol", "lipids", "artery", "infarction"]


def generate_review(positives=15, negatives=60, signal=0.15, seed=0):
    generator = np.random.default_rng(seed)
    labels = generator.permutation([1] * positives + [0] * negatives).tolist()
    texts = [
        " ".join(
            generator.choice(
                TOPIC_WORDS if generator.random() < 0.03 + signal * label else COMMON_WORDS
            )
            for _ in range(25)
        )
        for label in labels
    ]
    return texts, labels


def run_study(reviews, settings):
    units = list_units(len(reviews), settings)
    return [run_unit(*reviews[unit.review], settings, unit) for unit in units]
