from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

from citesift.ml.oversampling.settings import NEURAL_MISSING_MESSAGE, OversamplingSettings
from citesift.ml.oversampling.training import TrainingTask
from citesift.ml.resampling import build_unweighted_set

torch = pytest.importorskip("torch", reason=NEURAL_MISSING_MESSAGE)

from citesift.ml.oversampling import epochs, feedforward, recurrent  # noqa: E402

EMBEDDING = np.vstack([np.zeros(6), 3 * np.eye(6)]).astype("f")


def build_task(features, labels, held_out_count=40, **settings):
    test_slice, validation_slice = slice(held_out_count), slice(held_out_count, 2 * held_out_count)
    training = build_unweighted_set(features[2 * held_out_count :], labels[2 * held_out_count :])
    held_out = features[validation_slice], labels[validation_slice], features[test_slice]
    return TrainingTask(
        training, *held_out, int(labels.max()) + 1, OversamplingSettings(**settings), EMBEDDING
    )


def test_the_feed_forward_net_learns_exclusive_or():
    bits = np.random.default_rng(0).integers(2, size=(1_080, 2))
    labels = bits[:, 0] ^ bits[:, 1]
    result = feedforward.run_feedforward(build_task(sparse.csr_matrix(10.0 * bits), labels))
    assert (result.predictions == labels[:40]).all()


@pytest.mark.parametrize("learner", [recurrent.run_lstm, recurrent.run_bidirectional_lstm])
def test_recurrent_nets_learn_word_order(learner, monkeypatch):
    monkeypatch.setattr(epochs, "MAX_EPOCHS", 8)
    generator = np.random.default_rng(0)
    texts = np.array(
        [generator.permutation([1, 2, 3, 4]) for _ in range(400)]
    )  # the same words in all
    labels = ((texts == 1).argmax(1) < (texts == 2).argmax(1)).astype(int)
    assert (learner(build_task(texts, labels, units=32)).predictions == labels[:40]).mean() >= 0.95


@pytest.mark.parametrize("layers", [1, 2])
@pytest.mark.parametrize("matrix_type", [np.array, sparse.csr_matrix])
def test_the_written_gradients_train_as_autograd_does(matrix_type, layers):
    generator = np.random.default_rng(0)
    dense = generator.random((21, 12)) * (generator.random((21, 12)) < 0.3)
    labels = np.arange(21) % 3
    network = feedforward.FeedForwardNetwork(
        build_task(matrix_type(dense), labels, 0, layers=layers, units=16)
    )
    reference_layers = [torch.nn.Linear(*size) for size in pairwise([12, *[16] * layers, 3])]
    for layer, (weight, bias) in zip(reference_layers, network.layers, strict=True):
        layer.load_state_dict({"weight": weight.T, "bias": bias})
    optimiser = torch.optim.Adam(torch.nn.ModuleList(reference_layers).parameters())
    torch.manual_seed(1)
    masks = [2.0 * (torch.rand(21, 16) >= 0.5) for _ in range(layers)]
    for batch in torch.arange(21).split(8):
        pre_activations = reference_layers[0](torch.tensor(dense).float()[batch])
        for layer, mask in zip(reference_layers[1:], masks, strict=True):
            pre_activations = layer(pre_activations.sigmoid() * mask[batch])
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(pre_activations, torch.tensor(labels)[batch]).backward()
        optimiser.step()
    torch.manual_seed(1)
    network.train_epoch(np.arange(21))
    for layer, (weight, bias), (_, gradient) in zip(
        reference_layers, network.layers, network.gradients, strict=True
    ):
        assert torch.allclose(layer.weight.T, weight, atol=1e-5)
        assert torch.allclose(layer.bias, bias, atol=1e-5)
        assert torch.allclose(layer.bias.grad, gradient, atol=1e-6)


@pytest.mark.parametrize("layers", [1, 2])
@pytest.mark.parametrize("directions", [1, 2])
def test_padding_is_ignored_as_in_pytorchs_packed_lstm(directions, layers):
    texts = np.array([[1, 2, 3, 4, 0], [5, 0, 0, 0, 0], [6, 2, 2, 0, 0], [0, 0, 0, 0, 0]])
    network = recurrent.RecurrentNetwork(
        build_task(texts, np.arange(4), 0, layers=layers, units=16), directions
    )
    reference_lstm = torch.nn.LSTM(6, 16, layers, bidirectional=directions == 2)
    reference_lstm.load_state_dict(
        {
            name.replace("l0", f"l{depth}") + "_reverse" * is_backward: value
            for depth, layer in enumerate(network.layers)
            for is_backward, lstm in enumerate(layer)
            for name, value in lstm.state_dict().items()
        }
    )
    inputs = torch.tensor(EMBEDDING[texts.T])
    packed = torch.nn.utils.rnn.pack_padded_sequence(inputs, [4, 1, 3, 1], enforce_sorted=False)
    expected = network.output(torch.cat(list(reference_lstm(packed)[1][0][-directions:]), 1))
    assert torch.allclose(network.compute_logits(texts), expected, atol=1e-5)


def test_training_stops_soon_after_the_best_epoch_and_keeps_its_predictions():
    task = build_task(np.zeros((2_008, 1)), np.arange(2_008) % 2, 4)

    class CorrectOnlyInEpoch2:
        epoch = 0

        def train_epoch(self, rows):
            self.epoch += 1

        def compute_logits(self, features):
            return torch.eye(2).repeat(2, 1) * (1 if self.epoch == 2 else -1)

    network = CorrectOnlyInEpoch2()
    result = epochs.train_with_early_stopping(network, task)
    assert result.parameters == {"epochs": 2}
    assert network.epoch == 5
    assert result.predictions.tolist() == [0, 1, 0, 1]


def test_a_seed_repeats_a_net():
    generator = np.random.default_rng(0)
    task = build_task(generator.normal(size=(240, 5)), generator.integers(3, size=240), units=16)
    first_result, second_result = (feedforward.run_feedforward(task) for _ in range(2))
    assert first_result.parameters == second_result.parameters
    assert (first_result.predictions == second_result.predictions).all()
