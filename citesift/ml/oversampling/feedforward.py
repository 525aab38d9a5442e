"""The feed-forward network: sigmoid hidden layers with dropout, then a softmax.

On batches of 8, autograd's overhead exceeds the arithmetic, so the gradients are computed
explicitly, and the tests compare them with autograd's. A sparse batch reads and writes only the
first layer's rows for the words that it contains.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from citesift.ml.oversampling.epochs import BATCH_SIZE, DROPOUT, train_network
from citesift.ml.oversampling.representations import FeatureMatrix
from citesift.ml.oversampling.training import LearnerResult, TrainingTask

# A batch's inputs, and the feature index of each input column (None for a dense batch).
Batch = tuple[Tensor, Tensor | None]


def run_feedforward(task: TrainingTask) -> LearnerResult:
    return train_network(FeedForwardNetwork, task)


class FeedForwardNetwork:
    def __init__(self, task: TrainingTask) -> None:
        self.features = task.training.features.astype(np.float32)
        self.labels, self.class_count = torch.from_numpy(task.training.labels), task.class_count
        hidden_sizes = [task.settings.units] * task.settings.layers
        layers = [
            nn.Linear(*shape)
            for shape in pairwise([self.features.shape[1], *hidden_sizes, task.class_count])
        ]
        initial_tensors = [
            tensor.detach() for layer in layers for tensor in (layer.weight.T, layer.bias)
        ]
        # Every weight is a view of one tensor, which Adam then updates in one pass.
        flat_tensor = torch.cat([tensor.reshape(-1) for tensor in initial_tensors])
        flat_tensor.grad = torch.zeros_like(flat_tensor)
        self.layers = split_layer_views(flat_tensor, initial_tensors)
        self.gradients = split_layer_views(flat_tensor.grad, initial_tensors)
        self.optimiser = torch.optim.Adam([flat_tensor], fused=True)

    def train_epoch(self, rows: np.ndarray) -> None:
        targets = (
            nn.functional.one_hot(self.labels[rows], self.class_count).float().split(BATCH_SIZE)
        )
        masks = [
            torch.rand(len(rows), len(bias)).ge_(DROPOUT).div_(1 - DROPOUT).split(BATCH_SIZE)
            for _, bias in self.layers[:-1]
        ]
        steps = zip(iterate_batches(self.features[rows]), targets, *masks, strict=True)
        with torch.inference_mode():
            for batch, target, *batch_masks in steps:
                self.compute_gradients(batch, target, batch_masks)
                self.optimiser.step()
                if batch[1] is not None:
                    self.gradients[0][0].index_fill_(0, batch[1], 0)

    def compute_gradients(self, batch: Batch, target: Tensor, masks: list[Tensor]) -> None:
        """Back-propagate the batch's mean cross-entropy into `self.gradients`."""
        (inputs, columns), (weight, bias) = batch, self.layers[0]
        pre_activations = bias.addmm(
            inputs, weight if columns is None else weight.index_select(0, columns)
        )
        hidden_outputs = []
        for (weight, bias), mask in zip(self.layers[1:], masks, strict=True):
            activations = pre_activations.sigmoid_()
            masked_activations = activations * mask
            hidden_outputs.append((activations, masked_activations))
            pre_activations = bias.addmm(masked_activations, weight)
        error = pre_activations.softmax(1).sub_(target).div_(len(target))
        for depth in range(len(hidden_outputs), 0, -1):
            activations, masked_activations = hidden_outputs[depth - 1]
            torch.mm(masked_activations.T, error, out=self.gradients[depth][0])
            torch.sum(error, 0, out=self.gradients[depth][1])
            # The derivative of mask × σ is mask × σ × (1 − σ).
            error = error.mm(self.layers[depth][0].T).mul_(
                masked_activations.addcmul(masked_activations, activations, value=-1)
            )
        weight, bias = self.gradients[0]
        torch.sum(error, 0, out=bias)
        if columns is None:
            torch.mm(inputs.T, error, out=weight)
        else:
            weight.index_add_(0, columns, inputs.T.mm(error))

    def compute_logits(self, features: FeatureMatrix) -> Tensor:
        weight, bias = self.layers[0]
        pre_activations = torch.from_numpy(features.astype(np.float32) @ weight.numpy()) + bias
        for weight, bias in self.layers[1:]:
            pre_activations = bias.addmm(pre_activations.sigmoid(), weight)
        return pre_activations


def split_layer_views(flat_tensor: Tensor, templates: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
    """Return each layer's weight and bias as views of `flat_tensor`, shaped like `templates`."""
    chunks = flat_tensor.split([tensor.numel() for tensor in templates])
    views = [chunk.view(tensor.shape) for chunk, tensor in zip(chunks, templates, strict=True)]
    return list(zip(views[::2], views[1::2], strict=True))


def iterate_batches(features: FeatureMatrix) -> Iterator[Batch]:
    """Yield BATCH_SIZE rows at a time.

    A sparse batch becomes a dense tensor with one column for each non-zero entry, which holds that
    entry in the row of its text.
    """
    if not sparse.issparse(features):
        yield from ((inputs, None) for inputs in torch.from_numpy(features).split(BATCH_SIZE))
        return
    text_count = features.shape[0]
    dense_entries = np.zeros((features.nnz, BATCH_SIZE), np.float32)
    batch_rows = np.repeat(np.arange(text_count) % BATCH_SIZE, np.diff(features.indptr))
    dense_entries[np.arange(features.nnz), batch_rows] = features.data
    entry_counts = np.diff([*features.indptr[:-1:BATCH_SIZE], features.nnz]).tolist()
    inputs = list(torch.from_numpy(dense_entries).T.split(entry_counts, dim=1))
    inputs[-1] = inputs[-1][: text_count % BATCH_SIZE or BATCH_SIZE]
    yield from zip(
        inputs, torch.from_numpy(features.indices).long().split(entry_counts), strict=True
    )
