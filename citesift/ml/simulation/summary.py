"""Aggregates any subset of a run's unit results, in any order, into one JSON summary."""

from collections.abc import Sequence
from importlib.metadata import version
from itertools import groupby
from operator import itemgetter
from statistics import fmean

from citesift.ml.reports.results import Json
from citesift.ml.simulation.settings import ORDERS, SETTINGS_SCHEMA, SimulationSettings
from citesift.ml.stopping.rules import RULES, TARGET_RECALL

MEASURES = ("loss", "read_to_95", "work_saved")


def summarise_results(
    review_names: Sequence[str], settings: SimulationSettings, results: Sequence[Json]
) -> Json:
    sorted_results = sorted(results, key=itemgetter("review", "start"))
    reviews = [
        summarise_review(review_names[review_index], list(runs))
        for review_index, runs in groupby(sorted_results, itemgetter("review"))
    ]
    return {
        "settings": SETTINGS_SCHEMA.dump_object(settings),
        "version": version("citesift"),
        "reviews": reviews,
        "conclusion": build_conclusion(reviews),
    }


def summarise_review(name: str, runs: list[Json]) -> Json:
    return {
        "name": name,
        "records": runs[0]["records"],
        "includes": runs[0]["includes"],
        "runs": [run["orders"] | {"start": run["start"] + 1} for run in runs],
        "means": {
            order: aggregate_scores([run["orders"][order] for run in runs]) for order in ORDERS
        },
    }


def aggregate_scores(scores: list[Json]) -> Json:
    means: Json = {measure: compute_mean(scores, measure) for measure in MEASURES}
    for rule in RULES:
        stops = [score["stops"][rule] for score in scores]
        means[rule] = {
            "read": compute_mean(stops, "read"),
            "lowest_recall": min(stop["recall"] for stop in stops),
        }
    return means


def compute_mean(scores: list[Json], measure: str) -> float:
    return fmean(score[measure] for score in scores)


def build_conclusion(reviews: list[Json]) -> list[str]:
    """Describe the means over `reviews`. Each counts once, because its starts soon converge."""
    ranked, random = ([review["means"][order] for review in reviews] for order in ORDERS)
    sentences = [
        "On average, CiteSift's order reached 95% recall after "
        f"{compute_mean(ranked, 'read_to_95'):.0%} of the records, and a random order after "
        f"{compute_mean(random, 'read_to_95'):.0%}.",
        f"Its mean loss was {compute_mean(ranked, 'loss'):.3f}, against "
        f"{compute_mean(random, 'loss'):.3f}.",
    ]
    for name, rule in RULES.items():
        stops = [score[name] for score in ranked]
        missed_count = sum(stop["lowest_recall"] < TARGET_RECALL for stop in stops)
        sentences.append(
            f"The {rule.label} would have stopped after {compute_mean(stops, 'read'):.0%}. Reviews "
            f"here in which any start fell short of 95% recall: {missed_count} of {len(stops)}. "
            f"{rule.caveat}".strip()
        )
    return sentences
