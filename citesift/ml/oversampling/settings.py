"""The settings of an oversampling run, which select part of the grid, and its units of work."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import product

from citesift.ml import registry
from citesift.ml.registry import StudyError, validate_choices
from citesift.ml.reports.results import Json
from citesift.stored_formats import StoredField, StoredSchema


@dataclass(frozen=True)
class MulticlassLearner:
    label: str
    function: str  # "module.function" in this package; `training` describes the interface
    is_neural: bool = False
    is_recurrent: bool = False


LEARNERS = {
    "knn": MulticlassLearner(registry.LEARNERS["knn"].label, "classical.run_knn"),
    "svm": MulticlassLearner(registry.LEARNERS["svm"].label, "classical.run_svm"),
    "fnn": MulticlassLearner("Feed-forward net", "feedforward.run_feedforward", is_neural=True),
    "lstm": MulticlassLearner("LSTM", "recurrent.run_lstm", is_neural=True, is_recurrent=True),
    "blstm": MulticlassLearner(
        "Bidirectional LSTM", "recurrent.run_bidirectional_lstm", is_neural=True, is_recurrent=True
    ),
}
REPRESENTATIONS = {
    "bow": "Word counts",
    "tfidf": "TF-IDF",
    "word2vec": "Summed word2vec",
    "sequences": "Word2vec sequences",
}
SAMPLERS = {
    "none": "No oversampling",
    "ros": "Random oversampling",
    **{name: registry.SAMPLERS[name].label for name in ("smote", "borderline", "adasyn")},
}
AMOUNTS = (50, 75, 100)  # the paper's k, in per cent
METRICS = {
    "accuracy": "accuracy",
    "f1": "macro F1",
    "precision": "macro precision",
    "recall": "macro recall",
}
LIMITS = {"layers": (1, 2), "units": (16, 128), "seed": (0, 2**32 - 1)}

VECTOR_REPRESENTATIONS = ("word2vec", "sequences")
NEURAL_OPTIONS = (
    *VECTOR_REPRESENTATIONS,
    *(name for name, learner in LEARNERS.items() if learner.is_neural),
)
NEURAL_INSTALL_COMMAND = 'pip install ".[neural]"'
NEURAL_MISSING_MESSAGE = (
    f"The nets and word2vec need PyTorch and gensim. To add them, run {NEURAL_INSTALL_COMMAND} "
    "in the folder that you cloned CiteSift to."
)


@dataclass(frozen=True)
class OversamplingSettings:
    """The defaults are the paper's grid. An invalid value raises StudyError."""

    representations: tuple[str, ...] = tuple(REPRESENTATIONS)
    learners: tuple[str, ...] = tuple(LEARNERS)
    samplers: tuple[str, ...] = tuple(SAMPLERS)
    amounts: tuple[int, ...] = AMOUNTS
    layers: int = 1
    units: int = 64
    seed: int = 0

    def __post_init__(self) -> None:
        amounts = validate_choices("amount", tuple(map(str, self.amounts)), list(map(str, AMOUNTS)))
        normalised = {
            "representations": validate_choices(
                "representation", self.representations, [*REPRESENTATIONS]
            ),
            "learners": validate_choices("learner", self.learners, [*LEARNERS]),
            # Every gain is measured against no oversampling, so that is always run.
            "samplers": validate_choices("sampler", ("none", *self.samplers), [*SAMPLERS]),
            "amounts": tuple(map(int, amounts)),
        }
        for field, names in normalised.items():
            object.__setattr__(self, field, names)
        registry.check_limits(self, LIMITS)
        if not list_units(self):
            raise StudyError(
                "No chosen learner can read a chosen representation. The two LSTMs read "
                "sequences, and the other learners read all but sequences."
            )


# For `Benchmark.settings` and summaries. These defaults must not follow those of the class,
# because they determine what a stored run without the key means.
SETTINGS_SCHEMA = StoredSchema(
    "the settings of an oversampling run",
    StoredField("representations", list | tuple),
    StoredField("learners", list | tuple),
    StoredField("samplers", list | tuple),
    StoredField("amounts", list | tuple, default=(50, 75, 100)),
    StoredField("layers", int, default=1),
    StoredField("units", int, default=64),
    StoredField("seed", int, default=0),
)


def load_settings(stored: Json) -> OversamplingSettings:
    return OversamplingSettings(**SETTINGS_SCHEMA.load_values(stored))


@dataclass(frozen=True)
class OversamplingUnit:
    """One training set, built once, with every learner that reads it."""

    representation: str
    sampler: str
    k: int  # 0 with no oversampling
    learners: tuple[str, ...]


# For the "units" argument of a cell's job.
UNIT_SCHEMA = StoredSchema(
    "an oversampling unit",
    StoredField("representation", str),
    StoredField("sampler", str),
    StoredField("k", int),
    StoredField("learners", list | tuple),
)


def list_units(settings: OversamplingSettings) -> list[OversamplingUnit]:
    """Return the units ordered by representation, so that a worker's cache is reused."""
    units = []
    for representation, sampler in product(settings.representations, settings.samplers):
        is_sequence = representation == "sequences"
        learners = tuple(
            name for name in settings.learners if LEARNERS[name].is_recurrent == is_sequence
        )
        # Word sequences cannot be interpolated, so only random oversampling applies to them.
        if learners and (not is_sequence or sampler in ("none", "ros")):
            amounts = (0,) if sampler == "none" else settings.amounts
            units += [OversamplingUnit(representation, sampler, k, learners) for k in amounts]
    return units


def has_neural_extra() -> bool:
    return all(map(find_spec, ("torch", "gensim")))


def filter_available(names: Iterable[str]) -> tuple[str, ...]:
    """Return `names` without those that need the neural extra, if it is not installed."""
    return tuple(name for name in names if name not in NEURAL_OPTIONS or has_neural_extra())


def check_installed(names: Iterable[str]) -> None:
    """Raise StudyError if a learner or representation in `names` lacks the neural extra."""
    if set(names).intersection(NEURAL_OPTIONS) and not has_neural_extra():
        raise StudyError(NEURAL_MISSING_MESSAGE)
