"""The parameters that benchmarks/fit_ranker.py fits across reviews, and their file format.

The format is that of pretrained.json, and of the files that `citesift simulate --weights` reads.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from citesift.stored_formats import StoredField, StoredFormatError, StoredSchema

SHIPPED_PARAMETERS_PATH = Path(__file__).with_suffix(".json")


@dataclass(frozen=True)
class Hyperparameters:
    regularisation: float  # the SVM's C
    include_weight: float  # of all includes together, where all excludes together have 1
    pool_weight: float  # of the pool's centroid, which is trained on as an exclude; same scale
    intercept_scaling: float
    prior_blend: float  # the prior's standard deviation, relative to that of the SVM's scores
    # The squared norm to which each feature block is scaled. Word pairs have 0.65.
    prior_squared_norm: float
    word_squared_norm: float
    fragment_squared_norm: float
    topic_squared_norm: float


HYPERPARAMETERS_SCHEMA = StoredSchema(
    "the “settings” object",
    StoredField("regularisation", int | float),
    StoredField("include_weight", int | float),
    StoredField("pool_weight", int | float),
    StoredField("intercept_scaling", int | float),
    StoredField("prior_blend", int | float),
    StoredField("prior", int | float, "prior_squared_norm"),
    StoredField("words", int | float, "word_squared_norm"),
    StoredField("fragments", int | float, "fragment_squared_norm"),
    StoredField("topics", int | float, "topic_squared_norm"),
)
PARAMETERS_SCHEMA = StoredSchema(
    "the file",
    StoredField("settings", dict, "hyperparameters"),
    StoredField("discount", int | float),
    StoredField("prior", dict),
)


@dataclass(frozen=True)
class PretrainedParameters:
    hyperparameters: Hyperparameters
    discount: float  # divides the unread count in the calibrated stopping rule
    prior: dict[str, float]  # by stem, a weight for inclusion that applies to every review

    def write_file(self, path: Path) -> None:
        stored = PARAMETERS_SCHEMA.dump_object(self)
        stored["settings"] = HYPERPARAMETERS_SCHEMA.dump_object(self.hyperparameters)
        path.write_text(json.dumps(stored, indent=0, ensure_ascii=False) + "\n", "utf-8")


@cache
def read_pretrained_parameters(path: Path = SHIPPED_PARAMETERS_PATH) -> PretrainedParameters:
    """Raise ValueError if the file at `path` is not JSON that matches PARAMETERS_SCHEMA."""
    values = PARAMETERS_SCHEMA.load_values(json.loads(path.read_bytes()))
    hyperparameters = HYPERPARAMETERS_SCHEMA.load_values(values["hyperparameters"])
    for stem, weight in values["prior"].items():
        if not isinstance(weight, int | float):
            raise StoredFormatError(f"the weight of “{stem}” in “prior” is not a number")
    return PretrainedParameters(
        Hyperparameters(**{name: float(value) for name, value in hyperparameters.items()}),
        float(values["discount"]),
        {stem: float(weight) for stem, weight in values["prior"].items()},
    )
