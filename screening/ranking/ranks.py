"""Holds ids and ranks in arrays. In sets and dicts, 500,000 citations would take 200 MB."""

from collections.abc import Sequence

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from screening.core.member_rows import filter_member_rankings
from screening.models import Membership, Ranking
from screening.models.ranking import ID_TYPECODE, SCORE_TYPECODE

IdArray = NDArray[np.int64]


def fetch_ids(rows: QuerySet, column: str = "pk") -> IdArray:
    return np.fromiter(rows.values_list(column, flat=True).iterator(20_000), ID_TYPECODE)


def sort_by_ranking(ranked_ids: IdArray, ids: IdArray) -> IdArray:
    """Return `ids` in the order of `ranked_ids`, followed by the unranked ones, ascending."""
    unranked_ids = np.sort(ids[~np.isin(ids, ranked_ids)])
    return np.concatenate([ranked_ids[np.isin(ranked_ids, ids)], unranked_ids])


class RankIndex:
    """Looks up ranks and scores in a member's ranking of the whole pool."""

    def __init__(self, member: Membership) -> None:
        # The row is selected by id, because sorting whole rows would copy each packed array.
        ranking = Ranking.objects.filter(pk=filter_member_rankings(member).values("pk")[:1])
        order, scores = next(iter(ranking.values_list("order", "scores")), (b"", b""))
        self.ranked_ids = np.frombuffer(order, ID_TYPECODE)
        self._scores = np.frombuffer(scores, SCORE_TYPECODE)
        self._sort_order = np.argsort(self.ranked_ids)

    def get_ranks(self, ids: Sequence[int]) -> dict[int, tuple[int, float]]:
        """Map each of `ids` to its 1-based rank and its score. Unranked ids are omitted."""
        insertion_points = np.searchsorted(self.ranked_ids, ids, sorter=self._sort_order)
        indices = self._sort_order[insertion_points[insertion_points < len(self.ranked_ids)]]
        indices = indices[np.isin(self.ranked_ids[indices], ids)]
        ranks_and_scores = zip((indices + 1).tolist(), self._scores[indices].tolist(), strict=True)
        return dict(zip(self.ranked_ids[indices].tolist(), ranks_and_scores, strict=True))
