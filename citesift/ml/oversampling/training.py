"""The input and output of a learner.

A learner is a function from a `TrainingTask` to a `LearnerResult`. It is not given the test labels.
"""

from dataclasses import dataclass

import numpy as np

from citesift.ml.oversampling.representations import FeatureMatrix
from citesift.ml.oversampling.settings import OversamplingSettings
from citesift.ml.resampling import TrainingSet


@dataclass(frozen=True)
class TrainingTask:
    training: TrainingSet
    validation: FeatureMatrix
    validation_labels: np.ndarray
    test: FeatureMatrix
    class_count: int
    settings: OversamplingSettings
    embedding: np.ndarray | None = None

    @property
    def row_indices(self) -> np.ndarray:
        """The index of each training row, repeated as often as its weight."""
        return np.repeat(np.arange(len(self.training.labels)), self.training.weights.astype(int))


@dataclass(frozen=True)
class LearnerResult:
    predictions: np.ndarray  # for the test texts
    parameters: dict[str, int]  # selected on the validation subset
