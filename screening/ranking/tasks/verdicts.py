"""Loads the verdicts that each ranking may learn from, as arrays over the ranker's rows."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from screening.models import Citation, Outcome, Review, Stage
from screening.ranking.ranks import fetch_ids
from screening.ranking.tasks.features import SIGNS, ReviewFeatures, build_pair_array

OPEN_OUTCOMES = [Outcome.WAITING, Outcome.CONFLICT]


@dataclass(frozen=True)
class RankingInput:
    """One entry for each row of the ranker. Equal inputs need no new ranking."""

    signs: np.ndarray  # as `Ranker.train_on_signs` takes them
    is_read: np.ndarray
    is_ranked: np.ndarray  # false for merged duplicates and training-only citations

    def is_equal(self, other: "RankingInput") -> bool:
        return all(map(np.array_equal, vars(self).values(), vars(other).values()))

    def contains_signs(self, other: "RankingInput") -> bool:
        """Return whether every include and exclude of `other` is also one here."""
        return bool(((other.signs == 0) | (other.signs == self.signs)).all())


class ReviewVerdicts:
    """The settled outcomes of a review, and the unsettled votes of each of its members."""

    def __init__(self, review: Review, features: ReviewFeatures) -> None:
        self._features = features
        # Votes come first, so that one that is settled meanwhile is read twice and not missed.
        self._open_votes = load_open_votes(review)
        decisions = review.decisions.filter(stage=Stage.ABSTRACT)
        settled = decisions.exclude(outcome__in=OPEN_OUTCOMES).values_list("citation", "outcome")
        self._settled = build_pair_array([(pk, SIGNS.get(outcome, 0)) for pk, outcome in settled])
        copy_ids = fetch_ids(Citation.objects.filter(review=review, duplicate_of__isnull=False))
        unranked_ids = np.concatenate([copy_ids, features.training_signs[:, 0]])
        self._is_ranked = ~np.isin(features.ids, unranked_ids)

    @property
    def reviewer_ids(self) -> list[int]:
        """The members who need a ranking of their own, because they have an unsettled vote."""
        return list(self._open_votes)

    def build_input(self, reviewer_id: int | None) -> RankingInput:
        """Combine the settled outcomes with the votes of `reviewer_id`.

        A colleague's open vote is omitted, because the scores would reveal it.
        """
        features = self._features
        own_votes = build_pair_array(self._open_votes[reviewer_id] if reviewer_id else [])
        signs, is_read = np.zeros(len(features.ids), np.int8), np.zeros(len(features.ids), bool)
        for verdicts in (own_votes, self._settled):
            is_read[self._assign_signs(signs, verdicts)] = True
        if len(features.training_signs):
            # A verdict in the review overrides the training label, so that no study counts twice.
            training_ids, pool_ids = features.training_duplicates.T
            overridden_ids = training_ids[np.isin(pool_ids, features.ids[signs != 0])]
            is_overridden = np.isin(features.training_signs[:, 0], overridden_ids)
            self._assign_signs(signs, features.training_signs[~is_overridden])
        return RankingInput(signs, is_read, self._is_ranked)

    def _assign_signs(self, signs: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """Write `pairs` of (citation id, sign) into `signs`, and return their rows.

        A citation that was imported after the features were built has no row.
        """
        pairs = pairs[np.isin(pairs[:, 0], self._features.ids)]
        rows = np.searchsorted(self._features.ids, pairs[:, 0])
        signs[rows] = pairs[:, 1]
        return rows


def load_open_votes(review: Review) -> dict[int, list[tuple[int, int]]]:
    """Map each member's user id to (citation id, sign) of their votes on unsettled records."""
    rows = review.decisions.filter(
        stage=Stage.ABSTRACT,
        outcome__in=OPEN_OUTCOMES,
        citation__votes__stage=Stage.ABSTRACT,
        citation__votes__voted_at__isnull=False,
    ).values_list("citation__votes__reviewer", "citation", "citation__votes__verdict")
    votes = defaultdict(list)
    for reviewer_id, citation_id, verdict in rows:
        votes[reviewer_id].append((citation_id, SIGNS.get(verdict, 0)))
    member_ids = review.memberships.values_list("user", flat=True) if votes else []
    return {pk: votes[pk] for pk in member_ids if pk in votes}
