"""Scores a pool from the decisions made so far. docs/ranking.md gives the method."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from citesift.ml.pretrained import (
    Hyperparameters,
    PretrainedParameters,
    read_pretrained_parameters,
)
from citesift.ml.ranking.explanation import pack_weights
from citesift.ml.ranking.features import PoolFeatures, extract_features
from citesift.ml.ranking.inputs import RankerInput
from citesift.ml.ranking.pool_matrix import PoolMatrix, build_pool_matrix, get_standard_deviation
from citesift.ml.ranking.svm import fit_svm, multiply_rows
from citesift.ml.ranking.terms import Vocabulary

# Exclusion criteria also name the review's topic, so similarity to them has a small weight.
EXCLUSION_TEXT_WEIGHT = 0.25
# Stop words count towards scores, but are omitted from explanations.
STOP_WORD_KEYS = [Vocabulary()[word.encode()] for word in ENGLISH_STOP_WORDS]


@dataclass(frozen=True)
class WarmStart:
    """The solver's state, from which training on similar decisions needs about two epochs."""

    signed_duals: np.ndarray  # one per row of the pool's matrix; negative for an exclude
    intercept: float


@dataclass(frozen=True)
class RankingModel:
    scores: np.ndarray  # one per record, higher for likelier includes
    weights: np.ndarray  # one per column of the pool's matrix
    prior_weight: float = 0.0  # of the prior that is added to the scores
    warm_start: WarmStart | None = None


class Ranker:
    """Scores a pool for any set of decisions. It has no state, so threads can share it."""

    def __init__(self, pool: PoolMatrix, hyperparameters: Hyperparameters) -> None:
        self.pool, self.hyperparameters = pool, hyperparameters
        self.record_count = len(pool.fingerprints)

    def train_model(self, decisions: Mapping[int, bool]) -> RankingModel:
        """Score every record. `decisions` maps a row index to True (include) or False (exclude)."""
        return self.train_on_signs(self.build_signs(decisions))

    def build_signs(self, decisions: Mapping[int, bool]) -> np.ndarray:
        signs = np.zeros(self.record_count, dtype=np.int8)
        signs[list(decisions)] = np.where(list(decisions.values()), 1, -1)
        return signs

    def train_on_signs(self, signs: np.ndarray, start: WarmStart | None = None) -> RankingModel:
        """Score every record. `signs` has 1 for an include, -1 for an exclude and otherwise 0."""
        rows = np.flatnonzero(signs)
        rows = rows[np.argsort(self.pool.fingerprints[rows], kind="stable")]
        is_include = signs[rows] > 0
        if is_include.all() or not is_include.any():
            weights = self._compute_similarity_weights(rows[is_include])
            return RankingModel(self._compute_scores(weights), weights)
        weights, warm_start = self._fit_svm_weights(rows, is_include, start)
        scores = self._compute_scores(weights)
        # The prior is scaled relative to the standard deviation of the unread records' scores.
        unread_scores = scores[signs == 0] if len(rows) < self.record_count - 1 else scores
        prior_weight = self.hyperparameters.prior_blend * get_standard_deviation(unread_scores)
        scores += prior_weight * self.pool.prior
        scores[self.pool.lacks_abstract] += self._compute_missing_abstract_offset(scores)
        return RankingModel(scores, weights, prior_weight, warm_start)

    def pack_word_weights(self, model: RankingModel) -> bytes:
        """Serialise the term weights of `model` for `explanation.explain_score`.

        The topics and the prior are linear in the words, so their weights are added to the words'.
        """
        pool = self.pool
        weights = {
            name: model.weights[span] * scale
            for (name, span), scale in zip(
                pool.block_slices.items(), pool.block_scales, strict=True
            )
        }
        indirect_weights = pool.topic_projection @ weights["topics"]
        indirect_weights += pool.prior_word_weights * (weights["prior"] + model.prior_weight)
        is_stop_word = np.isin(pool.columns["words"].keys, STOP_WORD_KEYS)
        weights["words"] = np.where(is_stop_word, 0, weights["words"] + indirect_weights)
        return pack_weights(pool.columns, weights)

    def _compute_scores(self, weights: np.ndarray) -> np.ndarray:
        return multiply_rows(self.pool.matrix, weights)[: self.record_count]

    def _fit_svm_weights(
        self, rows: np.ndarray, is_include: np.ndarray, start: WarmStart | None
    ) -> tuple[np.ndarray, WarmStart]:
        """Return the SVM's column weights, and the solver's final state.

        Screened excludes were ranked high and so resemble includes. The pool's centroid is added as
        one more exclude, to represent the clearly irrelevant records.
        """
        hyperparameters, matrix = self.hyperparameters, self.pool.matrix
        row_weights = np.where(
            is_include, hyperparameters.include_weight / is_include.sum(), 1 / (~is_include).sum()
        )
        costs = (
            hyperparameters.regularisation
            * np.append(row_weights, hyperparameters.pool_weight)
            / row_weights.mean()
        )
        rows = np.append(rows, matrix.shape[0] - 1)
        signs = np.append(np.where(is_include, 1, -1), -1)
        signed_duals = np.zeros(matrix.shape[0], dtype="f")
        start = start or WarmStart(signed_duals, 0.0)
        start_duals = np.maximum(start.signed_duals[rows] * signs, 0)  # 0 for a changed decision
        solution = fit_svm(
            matrix,
            rows,
            signs,
            costs,
            hyperparameters.intercept_scaling,
            start_duals,
            start.intercept,
        )
        signed_duals[rows] = solution.duals * signs
        return solution.weights, WarmStart(signed_duals, solution.intercept)

    def _compute_missing_abstract_offset(self, scores: np.ndarray) -> float:
        """Return the gap in median score between records with and without an abstract.

        A missing abstract is no evidence of irrelevance, so the caller adds the gap back.
        """
        lacks_abstract = self.pool.lacks_abstract
        if not 0 < lacks_abstract.sum() < self.record_count / 2:
            return 0.0
        return max(0.0, np.median(scores[~lacks_abstract]) - np.median(scores[lacks_abstract]))

    def _compute_similarity_weights(self, include_rows: np.ndarray) -> np.ndarray:
        """Return weights that score lexical similarity to the description and the includes."""
        rows = [*include_rows, self.record_count, self.record_count + 1]
        positive_count = len(rows) - 1
        row_weights = (
            np.array([1] * positive_count + [-EXCLUSION_TEXT_WEIGHT], "f") / positive_count
        )
        weights = row_weights @ self.pool.matrix[rows]
        weights[self.pool.block_slices["topics"]] = weights[self.pool.block_slices["prior"]] = 0
        return weights


def build_pool_features(
    records: Iterable[RankerInput], *, inclusion_text: str = "", exclusion_text: str = ""
) -> PoolFeatures:
    """Extract the features of `records`, followed by a row for each of the two texts.

    `inclusion_text` and `exclusion_text` describe the review. They order the pool until there is
    both an include and an exclude to train on.
    """
    return extract_features(
        chain(records, [RankerInput("", inclusion_text), RankerInput("", exclusion_text)])
    )


def create_ranker(features: PoolFeatures, parameters: PretrainedParameters) -> Ranker:
    return Ranker(build_pool_matrix(features, parameters), parameters.hyperparameters)


def build_ranker(
    records: Iterable[RankerInput], *, inclusion_text: str = "", exclusion_text: str = ""
) -> Ranker:
    features = build_pool_features(
        records, inclusion_text=inclusion_text, exclusion_text=exclusion_text
    )
    return create_ranker(features, read_pretrained_parameters())


def sort_by_descending_score(scores: np.ndarray) -> np.ndarray:
    """Return the indices of `scores` from highest to lowest. Ties keep their order."""
    return np.argsort(-scores, kind="stable")
