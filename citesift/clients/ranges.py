"""Bisects PMID ranges until each has at most ESearch's 9,999 ids, as NCBI's EDirect does."""

from collections.abc import Callable
from typing import NamedTuple

from citesift.clients.connection import ApiClient
from citesift.clients.entrez import MAX_IDS, SearchResponse, call_esearch
from citesift.clients.errors import IncompleteResultError
from citesift.clients.queries import build_range_query

MAX_PMID = 99_999_999


class PmidRange(NamedTuple):
    low: int  # inclusive
    high: int  # inclusive
    hit_count: int
    offset: int  # the number of hits in all lower ranges


def create_full_range(hit_count: int) -> PmidRange:
    return PmidRange(1, MAX_PMID, hit_count, 0)


def search_range(
    client: ApiClient, query: str, pmid_range: PmidRange, *, start: int = 0, max_ids: int = 0
) -> SearchResponse:
    if (pmid_range.low, pmid_range.high) != (1, MAX_PMID):
        query = build_range_query(query, pmid_range.low, pmid_range.high)
    return call_esearch(client, query, start=start, max_ids=max_ids)


def find_next_listable_range(
    client: ApiClient,
    query: str,
    pending_ranges: list[PmidRange],
    is_needed: Callable[[PmidRange], bool] = lambda pmid_range: True,
) -> PmidRange | None:
    """Pop the lowest range that `is_needed` and has at most MAX_IDS hits, or return None.

    `pending_ranges` is a stack with the lowest range last. Larger ranges are bisected on it.
    """
    while pending_ranges:
        pmid_range = pending_ranges.pop()
        low, high, hit_count, offset = pmid_range
        if hit_count <= 0 or not is_needed(pmid_range):
            continue
        if hit_count <= MAX_IDS:
            return pmid_range
        if low == high:
            raise IncompleteResultError(
                "PubMed ignores ranges of PMIDs in this search, so its hits cannot all be listed. "
                "Split it into searches of under 10,000 hits."
            )
        middle = (low + high) // 2
        lower_count = search_range(client, query, pmid_range._replace(high=middle)).count
        upper_range = PmidRange(middle + 1, high, hit_count - lower_count, offset + lower_count)
        pending_ranges += [upper_range, PmidRange(low, middle, lower_count, offset)]
    return None
