"""A training set after Lanera et al.: included studies, and trials outside the search."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import date

from citesift.bibliography.duplicates import find_duplicates
from citesift.bibliography.readers import MAX_RECORDS
from citesift.bibliography.record import Record
from citesift.clients.connection import ApiClient, ProgressCallback, ignore_progress
from citesift.clients.errors import InvalidRequestError
from citesift.clients.pubmed import SearchSummary, count_hits, list_hits
from citesift.clients.queries import TRIAL_FILTER, build_negative_query
from citesift.clients.sampling import SamplingParameters, SamplingState, sample_hits


@dataclass(frozen=True)
class TrainingSetConfig:
    query: str  # the review's search
    ratio: int = 20  # negatives per positive
    pool_filter: str = TRIAL_FILTER
    end_date: date | None = None  # the negatives' latest publication date
    seed: int = 0

    @property
    def negative_query(self) -> str:
        return build_negative_query(self.query, self.pool_filter, self.end_date)


@dataclass(frozen=True)
class NegativeSample:
    query: str  # the exact NOT query
    candidate_count: int
    target_count: int  # exceeds len(pmids) if there were too few candidates
    pmids: list[str]
    warnings: list[str]


def find_missed_pmids(client: ApiClient, query: str, pmids: Sequence[str]) -> list[str]:
    """Return those of `pmids` that are not hits of `query`."""
    hit_pmids = set(list_hits(client, query).pmids)
    return [pmid for pmid in pmids if pmid not in hit_pmids]


def draw_negatives(
    client: ApiClient,
    config: TrainingSetConfig,
    positives: Sequence[Record],
    progress: ProgressCallback = ignore_progress,
    *,
    excluded_pmids: Collection[str] = (),
    state: SamplingState | None = None,
    save_state: Callable[[SamplingState], None] = lambda state: None,
) -> NegativeSample:
    """Sample uniformly from the candidates that are in neither `positives` nor `excluded_pmids`.

    To resume an interrupted call, pass the last argument of `save_state` as `state`.
    """
    target_count = config.ratio * len(positives)
    if not positives:
        raise InvalidRequestError("There is no included study to learn from. Give at least one.")
    if not 0 < target_count <= MAX_RECORDS - len(positives):
        raise InvalidRequestError(
            f"A ratio of {config.ratio} asks for {target_count:,} negatives. Choose one that "
            f"gives a set of up to {MAX_RECORDS:,} records, with at least one negative per "
            "positive."
        )
    candidates = count_candidates(client, config)
    # An included study that the search misses can be a candidate, so extra PMIDs are sampled.
    ineligible_pmids = {record.pmid for record in positives if record.pmid}.union(excluded_pmids)
    sample_size = target_count + len(ineligible_pmids)
    parameters = SamplingParameters(candidates.query, candidates.count, sample_size, config.seed)
    sampled_pmids = sample_hits(
        client, parameters, progress=progress, state=state, save_state=save_state
    )
    pmids = [pmid for pmid in sampled_pmids if pmid not in ineligible_pmids][:target_count]
    return NegativeSample(
        candidates.query, candidates.count, target_count, pmids, candidates.warnings
    )


def count_candidates(client: ApiClient, config: TrainingSetConfig) -> SearchSummary:
    negative_query = config.negative_query
    # PubMed drops an operand that has no hits, which would change the meaning of the NOT query.
    for name, query in (("search", config.query), ("filter", config.pool_filter)):
        summary = count_hits(client, query)
        if not summary.count:
            advice = " ".join([*summary.warnings, "Check its spelling."])
            raise InvalidRequestError(f"The {name} finds nothing in PubMed. {advice}")
    candidates = count_hits(client, negative_query)
    if not candidates.count:
        raise InvalidRequestError(
            f"{negative_query} finds nothing to draw negatives from. Widen the filter or move "
            "the end date."
        )
    return candidates


def exclude_positives(negatives: Sequence[Record], positives: Sequence[Record]) -> list[Record]:
    """Drop the `negatives` that may duplicate one of `positives`, which can lack a PMID."""
    duplicates = find_duplicates([*positives, *negatives])
    groups = [
        *duplicates.groups,
        *([pair.first, pair.second] for pair in duplicates.doubtful_pairs),
    ]
    suspect_indices = {index for group in groups if min(group) < len(positives) for index in group}
    return [
        record
        for index, record in enumerate(negatives, len(positives))
        if index not in suspect_indices
    ]
