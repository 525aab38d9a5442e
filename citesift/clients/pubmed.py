"""Counts and lists the hits of a PubMed search, and fetches records in batches."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from citesift.bibliography.readers import MAX_RECORDS
from citesift.bibliography.record import Record
from citesift.clients.connection import ApiClient, ProgressCallback, ignore_progress
from citesift.clients.entrez import MAX_IDS, call_efetch, call_esearch
from citesift.clients.errors import (
    IncompleteResultError,
    InvalidRequestError,
    ServiceUnavailableError,
)
from citesift.clients.queries import build_pmid_query, clean_query
from citesift.clients.ranges import create_full_range, find_next_listable_range, search_range

BATCH_SIZE = 200


@dataclass(frozen=True)
class SearchSummary:
    query: str  # after `clean_query`
    count: int
    translation: str  # ESearch's QueryTranslation
    warnings: list[str]  # a sentence for each dropped term


@dataclass(frozen=True)
class SearchResult(SearchSummary):
    pmids: list[str]  # `count` of them, ascending


@dataclass(frozen=True)
class FetchResult:
    records: list[Record]  # in request order, each with its PMID as its id
    missing: list[str]  # PMIDs for which PubMed has no record
    unsent: list[str]  # PMIDs that ESearch lists, but whose records EFetch did not send


def preview_search(client: ApiClient, query: str) -> SearchSummary:
    """Count the hits with one request and a short timeout, for interactive use."""
    return count_hits(client.copy_with_short_timeout(), query)


def count_hits(client: ApiClient, query: str) -> SearchSummary:
    query = clean_query(query)
    response = call_esearch(client, query)
    return SearchSummary(query, response.count, response.translation, response.warnings)


def list_hits(
    client: ApiClient, query: str, progress: ProgressCallback = ignore_progress
) -> SearchResult:
    """List every hit of `query`. Raises IncompleteResultError rather than return a subset."""
    for _ in range(2):  # PubMed's daily update may change the counts during the first attempt
        summary = count_hits(client, query)
        if summary.count > MAX_RECORDS:
            raise InvalidRequestError(
                f"The search finds {summary.count:,} records, and a review can hold "
                f"{MAX_RECORDS:,}. Narrow it."
            )
        pmids, is_consistent = _list_ranges(client, summary, progress)
        if is_consistent and len(pmids) == summary.count:
            return SearchResult(
                summary.query,
                summary.count,
                summary.translation,
                summary.warnings,
                sorted(pmids, key=int),
            )
    raise IncompleteResultError(
        f"PubMed counted {summary.count:,} hits but listed {len(pmids):,} that do not match its "
        "counts, so none were taken. It may be updating its index. Try again later."
    )


def _list_ranges(
    client: ApiClient, summary: SearchSummary, progress: ProgressCallback
) -> tuple[set[str], bool]:
    """Return the PMIDs, and whether each range listed as many as PubMed had counted in it."""
    pmids: set[str] = set()
    is_consistent, pending_ranges = True, [create_full_range(summary.count)]
    while pmid_range := find_next_listable_range(client, summary.query, pending_ranges):
        response = search_range(client, summary.query, pmid_range, max_ids=MAX_IDS)
        is_consistent = (
            is_consistent and len(response.pmids) == response.count == pmid_range.hit_count
        )
        pmids.update(response.pmids)
        progress(len(pmids), summary.count)
    return pmids, is_consistent


def fetch_batch(client: ApiClient, pmids: Sequence[str]) -> FetchResult:
    """Fetch the records of up to BATCH_SIZE `pmids`.

    EFetch omits a record in the same way whether or not it exists, so ESearch decides which.
    """
    requested_pmids = list(dict.fromkeys(pmids))
    records: dict[str, Record] = {}
    for _ in range(2):
        if omitted_pmids := [pmid for pmid in requested_pmids if pmid not in records]:
            records |= {record.pmid: record for record in call_efetch(client, omitted_pmids)}
    listed_pmids = find_listed_pmids(
        client, [pmid for pmid in requested_pmids if pmid not in records]
    )
    if listed_pmids and not records:
        with suppress(ServiceUnavailableError):  # `unsent` reports this failure
            retried_records = call_efetch(
                client, sorted(listed_pmids, key=int), retry_if_empty=True
            )
            records = {record.pmid: record for record in retried_records}
    omitted_pmids = [pmid for pmid in requested_pmids if pmid not in records]
    return FetchResult(
        records=[replace(records[pmid], id=pmid) for pmid in requested_pmids if pmid in records],
        missing=[pmid for pmid in omitted_pmids if pmid not in listed_pmids],
        unsent=[pmid for pmid in omitted_pmids if pmid in listed_pmids],
    )


def find_listed_pmids(client: ApiClient, pmids: Sequence[str]) -> set[str]:
    """Return those of up to BATCH_SIZE `pmids` that are in PubMed's search index."""
    if not pmids:
        return set()
    response = call_esearch(client, build_pmid_query(pmids), max_ids=len(pmids))
    return set(response.pmids).intersection(pmids)


def fetch_records(
    client: ApiClient, pmids: Sequence[str], progress: ProgressCallback = ignore_progress
) -> FetchResult:
    pmids = list(dict.fromkeys(pmids))
    result = FetchResult([], [], [])
    for start in range(0, len(pmids), BATCH_SIZE):
        batch = fetch_batch(client, pmids[start : start + BATCH_SIZE])
        result.records.extend(batch.records)
        result.missing.extend(batch.missing)
        result.unsent.extend(batch.unsent)
        progress(min(start + BATCH_SIZE, len(pmids)), len(pmids))
        if not batch.records or start + BATCH_SIZE >= len(pmids):
            check_unsent(result.unsent, listed_count=len(pmids) - len(result.missing))
    return result


def check_unsent(unsent: Sequence[str], *, listed_count: int) -> None:
    """Raise IncompleteResultError if `unsent` has all `listed_count` PMIDs, or over 2 plus 1%."""
    if unsent and (len(unsent) >= listed_count or len(unsent) > 2 + listed_count // 100):
        raise IncompleteResultError(
            f"PubMed listed {listed_count:,} record{'s' * (listed_count != 1)} but did not send "
            f"{len(unsent):,} of them (the first is PMID {unsent[0]}). Try again later."
        )


def describe_missing(pmid: str) -> str:
    return f"PubMed has no record for PMID {pmid}."


def describe_unsent(pmid: str) -> str:
    return f"PubMed lists PMID {pmid}, but did not send its record."
