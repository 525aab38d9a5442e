"""A simple random sample of a query's hits, without listing them all.

The hits are indexed range by range. The seed selects indices, the hit counts locate the ranges
that contain them, and `retstart` retrieves them there. Any fixed order within a range gives a
uniform sample.
"""

import random
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from citesift.clients.connection import ApiClient, ProgressCallback
from citesift.clients.entrez import call_esearch
from citesift.clients.errors import IncompleteResultError
from citesift.clients.ranges import (
    PmidRange,
    create_full_range,
    find_next_listable_range,
    search_range,
)

# Listing this many hits takes a dozen requests, which is fewer than retrieving a sample would.
MAX_FULLY_LISTED_HITS = 50_000


class SamplingParameters(NamedTuple):
    query: str
    hit_count: int
    sample_size: int
    seed: int


@dataclass(frozen=True)
class SamplingState:
    """The progress of `sample_hits`, from which a call with the same `parameters` can resume."""

    parameters: SamplingParameters
    pending_ranges: list[PmidRange]
    pmids: list[str]  # of the sampled indices retrieved so far, by ascending index


def sample_hits(
    client: ApiClient,
    parameters: SamplingParameters,
    *,
    progress: ProgressCallback,
    state: SamplingState | None,
    save_state: Callable[[SamplingState], None],
) -> list[str]:
    """Return `sample_size` PMIDs in random order, so that every prefix is a uniform sample too."""
    for _ in range(2):  # PubMed's daily update may change the counts during the first attempt
        query, hit_count, sample_size, seed = parameters
        indices = random.Random(seed).sample(range(hit_count), min(sample_size, hit_count))
        if state is None or state.parameters != parameters:
            state = SamplingState(parameters, [create_full_range(hit_count)], [])
        sorted_indices, pmids = sorted(indices), state.pmids
        for next_state in _fetch_sampled_pmids(client, sorted_indices, state):
            pmids = next_state.pmids
            save_state(next_state)
            progress(len(pmids), len(indices))
        if len(set(pmids)) == len(pmids) == len(indices):
            pmids_by_index = dict(zip(sorted_indices, pmids, strict=True))
            return [pmids_by_index[index] for index in indices]
        parameters, state = parameters._replace(hit_count=call_esearch(client, query).count), None
    raise IncompleteResultError(
        "PubMed's lists did not match its counts while the sample was drawn. It may be updating "
        "its index. Try again later."
    )


def _fetch_sampled_pmids(
    client: ApiClient, sorted_indices: list[int], state: SamplingState
) -> Iterator[SamplingState]:
    """Retrieve the PMIDs at `sorted_indices`, and yield the state after each range."""

    def get_offsets(pmid_range: PmidRange) -> list[int]:
        """Return the sampled indices that fall in `pmid_range`, relative to its first hit."""
        start = bisect_left(sorted_indices, pmid_range.offset)
        end = bisect_left(sorted_indices, pmid_range.offset + pmid_range.hit_count)
        return [index - pmid_range.offset for index in sorted_indices[start:end]]

    query, hit_count = state.parameters.query, state.parameters.hit_count
    pending_ranges, pmids = list(state.pending_ranges), list(state.pmids)
    # One request for indices that are up to half the mean gap apart saves 40% of the requests,
    # and lists 9% of the hits.
    is_fully_listed = hit_count <= MAX_FULLY_LISTED_HITS
    max_gap = hit_count if is_fully_listed else hit_count // (2 * len(sorted_indices))
    while pmid_range := find_next_listable_range(
        client, query, pending_ranges, lambda candidate: bool(get_offsets(candidate))
    ):
        for offsets in _group_offsets(get_offsets(pmid_range), max_gap):
            start, max_ids = offsets[0], offsets[-1] - offsets[0] + 1
            window = search_range(client, query, pmid_range, start=start, max_ids=max_ids).pmids
            pmids += [window[offset - start] for offset in offsets if offset - start < len(window)]
        yield SamplingState(state.parameters, list(pending_ranges), list(pmids))


def _group_offsets(offsets: list[int], max_gap: int) -> list[list[int]]:
    """Split the ascending `offsets` wherever two neighbours differ by more than `max_gap`."""
    groups: list[list[int]] = []
    for offset in offsets:
        if groups and offset - groups[-1][-1] <= max_gap:
            groups[-1].append(offset)
        else:
            groups.append([offset])
    return groups
