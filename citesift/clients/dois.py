"""Resolves DOIs to PMIDs by searching PubMed."""

from collections.abc import Sequence
from dataclasses import dataclass

from citesift.bibliography.record import Record
from citesift.clients.connection import ApiClient, ProgressCallback, ignore_progress
from citesift.clients.entrez import call_esearch
from citesift.clients.pubmed import BATCH_SIZE, FetchResult, fetch_records

DOIS_PER_SEARCH = 40


@dataclass(frozen=True)
class DoiResolution:
    pmids: dict[str, str]  # by DOI, in lower case
    unknown: list[str]  # DOIs that PubMed does not have
    ambiguous: list[str]  # DOIs that several records share
    unconfirmed: list[str]  # DOIs that may belong to a hit whose record PubMed did not send
    records: dict[str, Record]  # by PMID, for every hit that has one of the DOIs

    def describe_failure(self, doi: str) -> str:
        if doi.lower() in self.ambiguous:
            return f"Several PubMed records share the DOI {doi}. Give the PMID."
        if doi.lower() in self.unconfirmed:
            return f"PubMed did not send a record that may have the DOI {doi}. Try it again later."
        return f"PubMed has no record for the DOI {doi}."


def resolve_dois(
    client: ApiClient, dois: Sequence[str], progress: ProgressCallback = ignore_progress
) -> DoiResolution:
    """Find the PMID of each of `dois`.

    PubMed broadens a phrase that is not in its index, so each hit's DOI is compared with `dois`.
    """
    dois = list(dict.fromkeys(doi.lower() for doi in dois))
    pmids_by_doi: dict[str, list[str]] = {doi: [] for doi in dois}
    records: dict[str, Record] = {}
    inconclusive_dois: set[str] = set()
    for start in range(0, len(dois), DOIS_PER_SEARCH):
        batch_dois = dois[start : start + DOIS_PER_SEARCH]
        hits = _fetch_hits(client, batch_dois)
        if hits.unsent:
            inconclusive_dois.update(batch_dois)
        for record in hits.records:
            if record.doi.lower() in batch_dois:
                pmids_by_doi[record.doi.lower()].append(record.pmid)
                records[record.pmid] = record
        progress(start + len(batch_dois), len(dois))
    unmatched_dois = [doi for doi, pmids in pmids_by_doi.items() if not pmids]
    return DoiResolution(
        pmids={doi: pmids[0] for doi, pmids in pmids_by_doi.items() if len(pmids) == 1},
        unknown=[doi for doi in unmatched_dois if doi not in inconclusive_dois],
        ambiguous=[doi for doi, pmids in pmids_by_doi.items() if len(pmids) > 1],
        unconfirmed=[doi for doi in unmatched_dois if doi in inconclusive_dois],
        records=records,
    )


def _fetch_hits(client: ApiClient, dois: list[str]) -> FetchResult:
    query = " OR ".join('"{}"[AID]'.format(doi.replace('"', " ")) for doi in dois)
    response = call_esearch(client, query, max_ids=BATCH_SIZE)
    if response.count <= BATCH_SIZE or len(dois) == 1:
        return fetch_records(client, response.pmids)
    # Bisect `dois`, because the hits of one DOI could fill the response and hide the others'.
    middle = len(dois) // 2
    first_half, second_half = _fetch_hits(client, dois[:middle]), _fetch_hits(client, dois[middle:])
    records = {record.pmid: record for record in (*first_half.records, *second_half.records)}
    return FetchResult(
        [*records.values()],
        first_half.missing + second_half.missing,
        first_half.unsent + second_half.unsent,
    )
