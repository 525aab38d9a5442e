"""The LSTM and the bidirectional LSTM, over fixed word vectors.

PyTorch's fast CPU kernel does not support packed sequences. A batch is therefore truncated to its
longest text, and each text's state is read at its own last word, which gives the same result.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from citesift.ml.oversampling.epochs import BATCH_SIZE, DROPOUT, train_network
from citesift.ml.oversampling.training import LearnerResult, TrainingTask

SCORING_BATCH_SIZE = 64


def run_lstm(task: TrainingTask) -> LearnerResult:
    return train_network(partial(RecurrentNetwork, direction_count=1), task)


def run_bidirectional_lstm(task: TrainingTask) -> LearnerResult:
    return train_network(partial(RecurrentNetwork, direction_count=2), task)


class RecurrentNetwork(nn.Module):
    def __init__(self, task: TrainingTask, direction_count: int) -> None:
        super().__init__()
        self.texts, self.labels = map(torch.tensor, (task.training.features, task.training.labels))
        self.embedding = torch.as_tensor(task.embedding)
        unit_count, layer_count = task.settings.units, task.settings.layers
        input_sizes = [self.embedding.shape[1]] + [unit_count * direction_count] * (layer_count - 1)
        self.layers = [
            [nn.LSTM(input_size, unit_count) for _ in range(direction_count)]
            for input_size in input_sizes
        ]
        self.lstm_modules = nn.ModuleList(lstm for layer in self.layers for lstm in layer)
        self.output = nn.Linear(unit_count * direction_count, task.class_count)
        self.optimiser = torch.optim.Adam(self.parameters(), fused=True)

    def forward(self, texts: Tensor) -> Tensor:
        last_indices = texts.count_nonzero(1).clamp_(min=1) - 1
        steps = torch.arange(int(last_indices.max()) + 1)[:, None]
        text_indices = torch.arange(len(texts))
        # Reverses the words of each text, and leaves its padding at the end.
        reversed_indices = (last_indices - steps).clamp_(min=0), text_indices
        inputs = nn.functional.embedding(texts[:, : len(steps)].T, self.embedding)
        for forward_lstm, *backward_lstms in self.layers:
            states = [
                forward_lstm(inputs)[0],
                *(lstm(inputs[reversed_indices])[0] for lstm in backward_lstms),
            ]
            if forward_lstm is not self.layers[-1][0]:
                inputs = self.apply_dropout(
                    [states[0], *(state[reversed_indices] for state in states[1:])]
                )
        final_states = [state[last_indices, text_indices] for state in states]
        return self.output(self.apply_dropout(final_states))

    def apply_dropout(self, states: list[Tensor]) -> Tensor:
        return nn.functional.dropout(torch.cat(states, -1), DROPOUT, self.training)

    def train_epoch(self, rows: np.ndarray) -> None:
        self.train()
        for batch in torch.from_numpy(rows).split(BATCH_SIZE):
            self.optimiser.zero_grad()
            nn.functional.cross_entropy(self(self.texts[batch]), self.labels[batch]).backward()
            self.optimiser.step()

    @torch.no_grad()
    def compute_logits(self, features: np.ndarray) -> Tensor:
        """Score texts in batches of similar length, which minimises the padding."""
        self.eval()
        texts = torch.from_numpy(features)
        order = texts.count_nonzero(1).argsort()
        sorted_logits = torch.cat([self(texts[rows]) for rows in order.split(SCORING_BATCH_SIZE)])
        return sorted_logits[order.argsort()]
