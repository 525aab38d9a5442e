"""Live requests that verify that the services behave as the clients assume."""

from citesift.clients.connection import ApiClient
from citesift.clients.dois import resolve_dois
from citesift.clients.errors import IncompleteResultError
from citesift.clients.pubmed import count_hits, fetch_batch, find_listed_pmids
from citesift.clients.queries import TRIAL_FILTER
from citesift.clients.ranges import MAX_PMID, PmidRange, search_range
from citesift.clients.registry import PagingState, RegistryQuery, count_studies, fetch_next_page

MIDDLE_PMID = 20_000_000  # assigned in 2009
OLDER_RANGE = PmidRange(1, MIDDLE_PMID, 0, 0)
NEWER_RANGE = PmidRange(MIDDLE_PMID + 1, MAX_PMID, 0, 0)


def check_pubmed(client: ApiClient) -> str:
    """Return a one-line summary, or raise a ServiceError that names the failed check."""
    total_count = count_hits(client, TRIAL_FILTER).count
    newer_hits = search_range(client, TRIAL_FILTER, NEWER_RANGE, max_ids=20)
    older_count = search_range(client, TRIAL_FILTER, OLDER_RANGE).count
    _require_behaviour(
        0 < newer_hits.count < total_count == older_count + newer_hits.count,
        "ranges of PMIDs do not add up to the whole",
    )
    second_page = search_range(client, TRIAL_FILTER, NEWER_RANGE, start=10, max_ids=10)
    _require_behaviour(
        second_page.pmids == newer_hits.pmids[10:], "hits do not keep their order between requests"
    )
    listed_pmids = find_listed_pmids(client, [*newer_hits.pmids, str(MAX_PMID)])
    _require_behaviour(
        listed_pmids == set(newer_hits.pmids), "a search by PMID does not show which records exist"
    )
    records = fetch_batch(client, newer_hits.pmids).records
    _require_behaviour(any(record.title for record in records), "no record could be fetched")
    dois = [record.doi for record in records if record.doi][:3]
    _require_behaviour(bool(resolve_dois(client, dois).pmids), "no record was found by its DOI")
    return (
        f"PubMed works: {total_count:,} clinical trials; ranges, PMIDs, records and DOIs as "
        "expected."
    )


def check_registry(client: ApiClient) -> str:
    """Return a one-line summary, or raise a ServiceError that names the failed check."""
    query = RegistryQuery(condition="asthma")
    total_count = count_studies(client, query)
    records, paging = fetch_next_page(client, query, PagingState())
    _require_behaviour(any(record.abstract for record in records), "no study came with its summary")
    if not paging.is_complete:
        _, paging = fetch_next_page(client, query, paging)
    read_count = len(paging.seen_nct_ids)
    return f"ClinicalTrials.gov works: read {read_count:,} of {total_count:,} studies of asthma."


def _require_behaviour(condition: bool, failure_description: str) -> None:
    if not condition:
        raise IncompleteResultError(
            f"The service answers, but {failure_description}. Please report this."
        )
