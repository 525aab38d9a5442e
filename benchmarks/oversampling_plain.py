"""The oversampling study as a plain loop over its cells: the baseline for oversampling.py.

    python benchmarks/oversampling_plain.py IN --output DIR [--learners A,B] [--samplers A,B] ...

It takes the options of `citesift benchmark oversampling`, and shares its split, word forms, costs
and stopping rule. Each cell builds its features, resamples them and trains a stock scikit-learn or
PyTorch model. The word vectors are trained only once. Sequences are padded to the longest, as in
the paper, which on a CPU is faster than packing them.
"""

import argparse
import csv
import math
import time
from functools import cache
from typing import Any

import numpy as np
from imblearn.over_sampling import RandomOverSampler
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import accuracy_score, f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from citesift.ml.oversampling.classical import COSTS, GAMMA, NEIGHBOUR_COUNT
from citesift.ml.oversampling.dataset import SplitDataset
from citesift.ml.oversampling.representations import encode_words, pad_sequences
from citesift.ml.oversampling.sampling import compute_target_sizes, oversample_classes
from citesift.ml.oversampling.settings import OversamplingSettings, OversamplingUnit, list_units
from citesift.ml.oversampling.words import extract_terms
from citesift_site.cli.benchmark_oversampling import add_arguments, read_dataset
from citesift_site.cli.study_runs import read_settings

get_cached_terms = cache(extract_terms)


def compute_macro_f1(true_labels: Any, predictions: Any) -> float:
    return f1_score(
        true_labels, predictions, labels=np.unique(true_labels), average="macro", zero_division=0
    )


def build_features(name: str, dataset: SplitDataset, seed: int) -> list[Any]:
    if name in ("bow", "tfidf"):
        vectoriser_class = CountVectorizer if name == "bow" else TfidfVectorizer
        vectoriser = vectoriser_class(analyzer=get_cached_terms, dtype=np.float64).fit(
            dataset.fitting.texts
        )
        return [vectoriser.transform(subset.texts) for subset in dataset.subsets]
    encoded_subsets, matrix, _ = encode_words(dataset, None, seed)
    if name == "sequences":
        return [pad_sequences(subset) for subset in encoded_subsets]
    return [np.array([matrix[text].sum(0, float) for text in subset]) for subset in encoded_subsets]


def run_cell(
    dataset: SplitDataset, settings: OversamplingSettings, unit: OversamplingUnit, learner: str
) -> np.ndarray:
    rows, validation, test = build_features(unit.representation, dataset, settings.seed)
    has_known_word = np.asarray((rows != 0).sum(axis=1)).ravel() > 0
    rows, labels = rows[has_known_word], np.array(dataset.fitting.labels)[has_known_word]
    if unit.sampler == "ros":
        target_sizes = compute_target_sizes(labels, unit.k)
        sampler = RandomOverSampler(sampling_strategy=target_sizes, random_state=settings.seed)
        rows, labels = sampler.fit_resample(rows, labels)
    elif unit.k:  # class by class, since ADASYN raises if any one class gains nothing
        oversampled = oversample_classes(unit.sampler, unit.k, rows, labels, settings.seed)
        rows, labels = oversampled.features, oversampled.labels
    if learner == "knn":
        return KNeighborsClassifier(NEIGHBOUR_COUNT).fit(rows, labels).predict(test)
    if learner == "svm":
        models = (SVC(C=cost, gamma=GAMMA).fit(rows, labels) for cost in COSTS)
        true_labels = dataset.validation.labels
        return max(
            models, key=lambda model: compute_macro_f1(true_labels, model.predict(validation))
        ).predict(test)
    return run_network(dataset, settings, learner, [rows, validation, test], labels)


def build_network(
    dataset: SplitDataset, settings: OversamplingSettings, learner: str, feature_count: int
) -> Any:
    import torch
    from torch import nn

    from citesift.ml.oversampling.epochs import DROPOUT

    unit_count, class_count = settings.units, len(dataset.classes)
    if learner == "fnn":
        hidden = [nn.Linear(feature_count, unit_count), nn.Sigmoid(), nn.Dropout(DROPOUT)]
        return nn.Sequential(*hidden, nn.Linear(unit_count, class_count))
    matrix = torch.from_numpy(encode_words(dataset, None, settings.seed)[1])

    class RecurrentNetwork(nn.Module):
        def __init__(self, direction_count: int) -> None:
            super().__init__()
            self.embedding = nn.Embedding.from_pretrained(matrix)
            self.lstm_modules = nn.ModuleList(
                nn.LSTM(matrix.shape[1], unit_count, batch_first=True)
                for _ in range(direction_count)
            )
            self.output = nn.Sequential(
                nn.Dropout(DROPOUT), nn.Linear(direction_count * unit_count, class_count)
            )

        def forward(self, texts: Any) -> Any:
            last_indices = (texts > 0).sum(1).clamp(min=1) - 1
            reversed_texts = texts.gather(
                1, (last_indices[:, None] - torch.arange(texts.shape[1])).clamp(min=0)
            )
            states = [
                lstm(self.embedding(words))[0][torch.arange(len(texts)), last_indices]
                for lstm, words in zip(self.lstm_modules, (texts, reversed_texts), strict=False)
            ]
            return self.output(torch.cat(states, 1))

    return RecurrentNetwork(2 if learner == "blstm" else 1)


def run_network(
    dataset: SplitDataset,
    settings: OversamplingSettings,
    learner: str,
    subsets: list[Any],
    labels: np.ndarray,
) -> np.ndarray:
    import torch
    from torch.nn.functional import cross_entropy

    from citesift.ml.oversampling import epochs

    dtype = torch.float32 if learner == "fnn" else torch.long
    rows, validation, test = (
        torch.tensor(subset.toarray() if sparse.issparse(subset) else subset, dtype=dtype)
        for subset in subsets
    )
    targets, true_labels = torch.tensor(labels), torch.tensor(dataset.validation.labels)
    torch.set_flush_denormal(True)
    torch.manual_seed(settings.seed)
    network = build_network(dataset, settings, learner, rows.shape[1])
    optimiser = torch.optim.Adam(network.parameters())
    generator = np.random.default_rng(settings.seed)
    max_stalled_epochs = max(
        epochs.EARLY_STOPPING_EPOCHS,
        math.ceil(epochs.EARLY_STOPPING_STEPS * epochs.BATCH_SIZE / len(rows)),
    )
    best_f1, best_loss, stalled_epochs = -1.0, math.inf, 0
    for _ in range(epochs.MAX_EPOCHS):
        network.train()
        for batch in torch.tensor(generator.permutation(len(rows))).split(epochs.BATCH_SIZE):
            optimiser.zero_grad()
            cross_entropy(network(rows[batch]), targets[batch]).backward()
            optimiser.step()
        network.eval()
        stalled_epochs += 1
        with torch.no_grad():
            logits = network(validation)
            if (f1 := compute_macro_f1(true_labels, logits.argmax(1))) > best_f1:
                best_f1, stalled_epochs, predictions = f1, 0, network(test).argmax(1).numpy()
            if (
                loss := float(cross_entropy(logits, true_labels))
            ) < best_loss - epochs.MIN_LOSS_DECREASE:
                best_loss, stalled_epochs = loss, 0
        if stalled_epochs >= max_stalled_epochs:
            break
    return predictions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    options = parser.parse_args()
    settings, (dataset, _) = read_settings(OversamplingSettings, options), read_dataset(options)
    if settings.layers > 1 or options.vectors:
        parser.error("The baseline has one hidden layer and trains its own vectors.")
    with (options.output / "cells.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["representation", "learner", "sampler", "k", "accuracy", "f1", "seconds"])
        for unit in list_units(settings):
            for learner in unit.learners:
                start_time = time.process_time()
                labels_and_predictions = (
                    dataset.test.labels,
                    run_cell(dataset, settings, unit, learner),
                )
                scores = (
                    accuracy_score(*labels_and_predictions),
                    compute_macro_f1(*labels_and_predictions),
                    time.process_time() - start_time,
                )
                writer.writerow([unit.representation, learner, unit.sampler, unit.k, *scores])


if __name__ == "__main__":
    main()
