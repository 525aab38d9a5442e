"""The registries of learners and samplers. Forms list them, so no heavy library is imported."""

from collections.abc import Mapping
from dataclasses import dataclass

MAX_REVIEWS = 100  # in one run of any study


class StudyError(Exception):
    """A failure whose message tells the user what happened and what to do next."""


@dataclass(frozen=True)
class Learner:
    label: str
    module: str  # implements the interface that citesift.ml.classifiers describes
    threshold: float  # a score above this predicts an include
    takes_class_weights: bool = True


@dataclass(frozen=True)
class Sampler:
    label: str
    class_name: str  # the class in imbalanced-learn


LEARNERS = {
    "svm": Learner("SVM", "citesift.ml.classifiers.svm", 0.0),
    "knn": Learner("k-NN", "citesift.ml.classifiers.neighbours", 0.5, takes_class_weights=False),
    "rf": Learner("Random forest", "citesift.ml.classifiers.forest", 0.5),
    "glmnet": Learner("GLMNet", "citesift.ml.classifiers.elastic_net", 0.5),
}

SAMPLERS = {
    "rus": Sampler("Undersampling", "RandomUnderSampler"),
    "ros": Sampler("Oversampling", "RandomOverSampler"),
    "smote": Sampler("SMOTE", "SMOTE"),
    "borderline": Sampler("Borderline-SMOTE", "BorderlineSMOTE"),
    "adasyn": Sampler("ADASYN", "ADASYN"),
}


def check_limits(settings: object, limits: Mapping[str, tuple[float, float]]) -> None:
    """Raise StudyError unless each setting named in `limits` is within its (low, high).

    A setting whose lower limit is an int must be an int too.
    """
    for name, (low, high) in limits.items():
        value, is_integer = getattr(settings, name), isinstance(low, int)
        if not isinstance(value, int if is_integer else int | float) or not low <= value <= high:
            raise StudyError(
                f"Set {name.replace('_', ' ')} to a {'whole ' * is_integer}number "
                f"from {low:,} to {high:,}, not {value!r}."
            )


def validate_choices(
    setting_name: str, selected: tuple[str, ...], choices: list[str]
) -> tuple[str, ...]:
    """Return `selected` without duplicates, in the order of `choices`.

    Raises StudyError, which names `setting_name`, if `selected` is empty or has an unknown name.
    """
    unknown = [name for name in selected if name not in choices]
    if unknown or not selected:
        problem = (
            f"There is no {setting_name} {unknown[0]!r}"
            if unknown
            else f"No {setting_name} is chosen"
        )
        raise StudyError(f"{problem}. Choose from {', '.join(choices)}.")
    return tuple(name for name in choices if name in selected)
