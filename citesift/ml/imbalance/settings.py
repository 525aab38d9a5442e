"""The settings of an imbalance run, the limits on its reviews, and its units of work."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import product

from citesift.ml.registry import (
    LEARNERS,
    MAX_REVIEWS,
    SAMPLERS,
    StudyError,
    check_limits,
    validate_choices,
)
from citesift.ml.reports.results import Json
from citesift.stored_formats import StoredField, StoredSchema


@dataclass(frozen=True)
class Balancing:
    label: str
    sampler: str = ""  # a key of SAMPLERS; empty if the rows are not resampled
    ratio: Fraction = Fraction(0)  # positives per negative


BALANCINGS = {
    "none": Balancing("No balancing"),
    **{
        f"{name}-{positives}:{negatives}": Balancing(
            f"{sampler.label} {positives}:{negatives}", name, Fraction(positives, negatives)
        )
        for name, sampler in SAMPLERS.items()
        for positives, negatives in ((50, 50), (35, 65))
    },
    "weights": Balancing("Class weights", ratio=Fraction(1)),
}
METRICS = {"auc": "ROC AUC", "balanced_accuracy": "balanced accuracy"}
# The default strategy for ranking, which the paper recommends for its speed.
DEFAULT_LEARNER, DEFAULT_BALANCING = "svm", "rus-35:65"

LIMITS: dict[str, tuple[float, float]] = {
    "folds": (2, 20),
    "candidates": (1, 50),
    "term_share": (0.001, 1.0),
    "trees": (1, 5_000),
    "seed": (0, 2**32 - 1),
}
MAX_RECORDS = 50_000  # the forest counts a class's rows in 16-bit integers


@dataclass(frozen=True)
class ImbalanceSettings:
    """The defaults are those of the paper. An invalid value raises StudyError."""

    learners: tuple[str, ...] = ("svm", "knn", "rf", "glmnet")
    balancings: tuple[str, ...] = ("none", "rus-50:50", "rus-35:65", "ros-50:50", "ros-35:65")
    folds: int = 5
    candidates: int = 10
    term_share: float = 0.04
    trees: int = 500
    seed: int = 0

    def __post_init__(self) -> None:
        # Every effect is measured against no balancing, so that is always run.
        balancings = ("none", *self.balancings)
        object.__setattr__(
            self, "learners", validate_choices("learner", self.learners, list(LEARNERS))
        )
        object.__setattr__(
            self, "balancings", validate_choices("balancing", balancings, list(BALANCINGS))
        )
        check_limits(self, LIMITS)


# For `Benchmark.settings`, `Transfer.settings` and summaries. These defaults must not follow those
# of the class, because they determine what a stored run without the key means.
SETTINGS_SCHEMA = StoredSchema(
    "the settings of an imbalance run",
    StoredField("learners", list | tuple),
    StoredField("balancings", list | tuple),
    StoredField("folds", int, default=5),
    StoredField("candidates", int, default=10),
    StoredField("term_share", int | float, default=0.04),
    StoredField("trees", int, default=500),
    StoredField("seed", int, default=0),
)


def load_settings(stored: Json) -> ImbalanceSettings:
    return ImbalanceSettings(**SETTINGS_SCHEMA.load_values(stored))


def find_review_problem(
    name: str, positive_count: int, negative_count: int, fold_count: int
) -> str:
    """Return why the review cannot be cross-validated in `fold_count` folds, or "" if it can."""
    record_count = positive_count + negative_count
    if record_count > MAX_RECORDS:
        return (
            f"{name} has {record_count:,} labelled records, and the study takes up to "
            f"{MAX_RECORDS:,}. Use a sample of its excluded records."
        )
    minority_count, minority_class = min(
        (positive_count, "included"), (negative_count, "excluded"), key=lambda pair: pair[0]
    )
    if minority_count < fold_count:
        remedy = (
            f"use {minority_count} folds"
            if minority_count >= LIMITS["folds"][0]
            else "label more records"
        )
        return (
            f"{name} has {minority_count} {minority_class} record{'s' * (minority_count != 1)}, "
            f"and {fold_count} folds need at least {fold_count}. Leave it out, or {remedy}."
        )
    return ""


def supports_balancing(learner: str, balancing: str) -> bool:
    return balancing != "weights" or LEARNERS[learner].takes_class_weights


@dataclass(frozen=True)
class ImbalanceUnit:
    """One fold of one cell, with all its candidates."""

    review: int  # an index into the run's list of reviews
    learner: str
    balancing: str
    fold: int


# For the "units" argument of a cell's job, and the keys that identify a unit's result.
UNIT_SCHEMA = StoredSchema(
    "an imbalance unit",
    StoredField("review", int),
    StoredField("learner", str),
    StoredField("balancing", str),
    StoredField("fold", int),
)


def list_units(review_count: int, settings: ImbalanceSettings) -> list[ImbalanceUnit]:
    """Return the units ordered by review, so that a worker's cache is reused, and then by cell."""
    if not 1 <= review_count <= MAX_REVIEWS:
        raise StudyError(f"Choose from 1 to {MAX_REVIEWS} reviews, not {review_count}.")
    grid = product(
        range(review_count), settings.learners, settings.balancings, range(settings.folds)
    )
    units = (ImbalanceUnit(*coordinates) for coordinates in grid)
    return [unit for unit in units if supports_balancing(unit.learner, unit.balancing)]
