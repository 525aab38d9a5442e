"""Trains a neural network with early stopping on the validation subset."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from citesift.ml.oversampling.representations import FeatureMatrix
from citesift.ml.oversampling.scores import compute_macro_f1
from citesift.ml.oversampling.training import LearnerResult, TrainingTask

BATCH_SIZE = 8
DROPOUT = 0.5
MAX_EPOCHS = 100
# Training stops after this many epochs and this many steps without an improvement. Both must have
# passed, because an epoch of a small set has few steps.
EARLY_STOPPING_EPOCHS = 3
EARLY_STOPPING_STEPS = 500
MIN_LOSS_DECREASE = 0.005  # a smaller decrease in validation loss is not an improvement


class Network(Protocol):
    def train_epoch(self, rows: np.ndarray) -> None:
        """Take one Adam step for each batch of the training rows with these indices."""

    def compute_logits(self, features: FeatureMatrix) -> torch.Tensor: ...


def train_network(
    build_network: Callable[[TrainingTask], Network], task: TrainingTask
) -> LearnerResult:
    torch.set_num_threads(1)  # on batches of 8, more threads only add synchronisation overhead
    torch.manual_seed(task.settings.seed)
    # Adam's moments for rare words decay to subnormal numbers, which are slow on many CPUs.
    torch.set_flush_denormal(True)
    try:
        return train_with_early_stopping(build_network(task), task)
    finally:
        torch.set_flush_denormal(False)


def train_with_early_stopping(network: Network, task: TrainingTask) -> LearnerResult:
    """Return the test predictions of the epoch with the best validation macro F1.

    A decrease in validation loss also counts as an improvement, because F1 stays constant in the
    first epochs, while the network predicts the largest class for every text.
    """
    rows, generator = task.row_indices, np.random.default_rng(task.settings.seed)
    max_stalled_epochs = max(
        EARLY_STOPPING_EPOCHS, math.ceil(EARLY_STOPPING_STEPS * BATCH_SIZE / len(rows))
    )
    best_f1, best_loss, last_improved_epoch = -1.0, math.inf, 0
    for epoch in range(1, MAX_EPOCHS + 1):
        network.train_epoch(generator.permutation(rows))
        logits = network.compute_logits(task.validation)
        f1 = compute_macro_f1(task.validation_labels, logits.argmax(1).numpy(), task.class_count)
        loss = float(cross_entropy(logits, torch.from_numpy(task.validation_labels)))
        if f1 > best_f1:
            best_f1, last_improved_epoch = f1, epoch
            result = LearnerResult(
                network.compute_logits(task.test).argmax(1).numpy(), {"epochs": epoch}
            )
        if loss < best_loss - MIN_LOSS_DECREASE:
            best_loss, last_improved_epoch = loss, epoch
        if epoch - last_improved_epoch >= max_stalled_epochs:
            break
    return result
