"""Synthetic texts in imbalanced classes. `signal` is the probability of a class-specific word."""

import random

from citesift.ml.oversampling.dataset import split_texts
from citesift.ml.oversampling.settings import list_units
from citesift.ml.oversampling.study import run_unit
from citesift.ml.oversampling.summary import summarise_results

CLASS_SIZES = {"design": 60, "animals": 25, "children": 12}


def generate_texts(sizes=CLASS_SIZES, signal=0.5, seed=0):
    generator = random.Random(seed)

    def draw_word(name):
        return (
            f"{name}{generator.randrange(8)}"
            if generator.random() < signal
            else f"w{generator.randrange(40)}"
        )

    classes = [name for name, size in sizes.items() for _ in range(size)]
    return [" ".join(draw_word(name) for _ in range(8)) for name in classes], classes


def generate_dataset(**options):
    return split_texts(*generate_texts(**options), None, 0)


def run_study(dataset, settings, vector_file=None):
    results = [run_unit(dataset, settings, unit, vector_file) for unit in list_units(settings)]
    return summarise_results(dataset, settings, results)
