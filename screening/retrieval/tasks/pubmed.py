"""Imports a PubMed search, an update of it, or a list of PMIDs and DOIs."""

from functools import partial

from citesift.clients.dois import resolve_dois
from citesift.clients.pubmed import list_hits
from citesift.db.batches import iterate_batches
from screening.imports.storage import check_record_limit
from screening.retrieval.checkpoints import (
    HITS,
    IDENTIFIERS,
    RESOLVED_DOIS,
    DatedSearchResult,
    ResolvedDois,
)
from screening.retrieval.stored_fields import (
    LIST_DETAILS_SCHEMA,
    PUBMED_DETAILS_SCHEMA,
    SearchDetails,
)
from screening.retrieval.tasks.download import ImportContext, create_import_task, get_iso_date

LISTING_FRACTION = 0.05  # of the progress bar
DOIS_PER_CHECKPOINT = 200


@create_import_task
def import_search(context: ImportContext) -> list[str]:
    hits = context.get_or_compute(HITS, partial(find_hits, context))
    known_pmids = context.get_known_identifiers("pmid")
    new_pmids = [pmid for pmid in hits.pmids if pmid not in known_pmids]
    check_record_limit(context.review, len(new_pmids))
    context.discard_known("pmid", known_pmids)
    progress = context.create_progress_callback(LISTING_FRACTION, 1, "Fetching records")
    omission_reasons = context.import_pmids(new_pmids, progress, hit_count=len(hits.pmids))
    details = SearchDetails(
        searched_on=hits.searched_on,
        count=hits.count,
        known_count=len(hits.pmids) - len(new_pmids),
        query=hits.query,
        translation=hits.translation,
        warnings=hits.warnings,
    )
    context.source.details = PUBMED_DETAILS_SCHEMA.dump_object(details)
    return omission_reasons


def find_hits(context: ImportContext) -> DatedSearchResult:
    """List the whole result, also for an update: an old record can begin to match at any time."""
    searched_on = get_iso_date()
    progress = context.create_progress_callback(0, LISTING_FRACTION, "Listing the hits")
    hits = list_hits(context.client, context.source.query, progress)
    return DatedSearchResult(
        hits.query, hits.count, hits.translation, hits.warnings, hits.pmids, searched_on
    )


@create_import_task
def import_list(context: ImportContext) -> list[str]:
    identifiers = context.get_checkpoint(IDENTIFIERS)
    pmids, doi_count, failure_reasons = list(identifiers.pmids), len(identifiers.dois), []
    lookup_fraction = doi_count / (doi_count + len(pmids)) / 2
    progress = context.create_progress_callback(0, lookup_fraction, "Looking up DOIs")
    for index, dois in enumerate(iterate_batches(identifiers.dois, DOIS_PER_CHECKPOINT)):
        progress(index * DOIS_PER_CHECKPOINT, doi_count)
        resolved = context.get_or_compute(RESOLVED_DOIS, partial(lookup_dois, context, dois), index)
        pmids += resolved.pmids
        failure_reasons += resolved.failure_reasons
    pmids = list(dict.fromkeys(pmids))
    check_record_limit(context.review, len(pmids))
    progress = context.create_progress_callback(lookup_fraction, 1, "Fetching records")
    omission_reasons = context.import_pmids(pmids, progress)
    details = SearchDetails(searched_on=get_iso_date())
    context.source.details = LIST_DETAILS_SCHEMA.dump_object(details)
    return [*omission_reasons, *failure_reasons]


def lookup_dois(context: ImportContext, dois: list[str]) -> ResolvedDois:
    resolution = resolve_dois(context.client, dois)
    reasons = [resolution.describe_failure(doi) for doi in dois if doi not in resolution.pmids]
    return ResolvedDois(list(resolution.pmids.values()), reasons)
