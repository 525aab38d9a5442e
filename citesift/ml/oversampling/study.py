"""Runs one unit of the study: builds one training set, and trains each learner on it."""

import logging
import time
from functools import lru_cache
from importlib import import_module
from pathlib import Path

import numpy as np

from citesift.ml.oversampling.dataset import SplitDataset
from citesift.ml.oversampling.representations import VectorisedDataset, build_representation
from citesift.ml.oversampling.sampling import compute_target_sizes, oversample_classes
from citesift.ml.oversampling.settings import (
    LEARNERS,
    OversamplingSettings,
    OversamplingUnit,
    check_installed,
    has_neural_extra,
)
from citesift.ml.oversampling.training import TrainingTask
from citesift.ml.registry import StudyError
from citesift.ml.reports.results import Json
from citesift.ml.reports.versions import get_installed_versions

LIBRARIES = ("citesift", "imbalanced-learn", "nltk", "numpy", "pymorphy3", "scikit-learn", "scipy")

logger = logging.getLogger(__name__)


def run_unit(
    dataset: SplitDataset,
    settings: OversamplingSettings,
    unit: OversamplingUnit,
    vector_file: Path | None,
) -> Json:
    """Return the unit's result as JSON. A failed cell has an "error", and the others still run."""
    result = {
        "representation": unit.representation,
        "sampler": unit.sampler,
        "k": unit.k,
        "learners": unit.learners,
        "versions": get_installed_versions(*LIBRARIES, *("gensim", "torch") * has_neural_extra()),
    }
    try:
        task, statistics = prepare_task(dataset, settings, unit, vector_file)
    except Exception as error:  # noqa: BLE001 (`describe_failure` logs it)
        return result | {"cells": dict.fromkeys(unit.learners, describe_failure(error))}
    cells = {name: run_learner(name, task) for name in unit.learners}
    return result | statistics | {"cells": cells}


def prepare_task(
    dataset: SplitDataset,
    settings: OversamplingSettings,
    unit: OversamplingUnit,
    vector_file: Path | None,
) -> tuple[TrainingTask, Json]:
    """Return the unit's training task, and the statistics that are stored with its result."""
    check_installed([unit.representation, *unit.learners])
    representation = get_cached_representation(
        unit.representation, dataset, vector_file, settings.seed
    )
    if isinstance(representation, str):
        raise StudyError(representation)
    training = oversample_classes(
        unit.sampler, unit.k, representation.fitting, representation.labels, settings.seed
    )
    class_count, validation_labels = len(dataset.classes), np.array(dataset.validation.labels)
    task = TrainingTask(
        training,
        representation.validation,
        validation_labels,
        representation.test,
        class_count,
        settings,
        representation.embedding,
    )
    original_sizes = np.bincount(representation.labels, minlength=class_count)
    oversampled_sizes = np.bincount(training.labels[task.row_indices], minlength=class_count)
    target_sizes = compute_target_sizes(representation.labels, unit.k)
    return task, {
        "facts": representation.statistics,
        "generated": (oversampled_sizes - original_sizes).tolist(),
        "wanted": [
            int(target_sizes.get(label, size) - size) for label, size in enumerate(original_sizes)
        ],
    }


@lru_cache(maxsize=1)
def get_cached_representation(
    name: str, dataset: SplitDataset, vector_file: Path | None, seed: int
) -> VectorisedDataset | str:
    """Return the representation, or the message of its StudyError.

    The message is cached too, because reaching the corrupt end of a vector file can take a minute.
    """
    try:
        return build_representation(name, dataset, vector_file, seed)
    except StudyError as error:
        return str(error)


def run_learner(name: str, task: TrainingTask) -> Json:
    module_name, function_name = LEARNERS[name].function.split(".")
    try:
        learner = getattr(import_module(f"citesift.ml.oversampling.{module_name}"), function_name)
        start_time = time.process_time()
        result = learner(task)
    except Exception as error:  # noqa: BLE001 (`describe_failure` logs it)
        return describe_failure(error)
    return {
        "predictions": result.predictions.tolist(),
        "parameters": result.parameters,
        "seconds": time.process_time() - start_time,
    }


def describe_failure(error: Exception) -> Json:
    if isinstance(error, StudyError):
        return {"error": str(error)}
    logger.error("A cell failed", exc_info=error)
    return {"error": f"{type(error).__name__}: {error}"}
