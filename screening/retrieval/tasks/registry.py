"""Imports a ClinicalTrials.gov search, or an update of it."""

from dataclasses import replace

from citesift.clients.errors import IncompleteResultError, RequestRejectedError
from citesift.clients.registry import PagingState, RegistryQuery, fetch_next_page
from screening.imports.storage import check_record_limit, discard_records
from screening.retrieval.checkpoints import PAGING, SEARCH_DATE, SEEN_NCT_IDS
from screening.retrieval.stored_fields import (
    REGISTRY_DETAILS_SCHEMA,
    SearchDetails,
    load_search_options,
)
from screening.retrieval.tasks.download import ImportContext, create_import_task, get_iso_date


@create_import_task
def import_search(context: ImportContext) -> list[str]:
    known_ids = context.get_known_identifiers("nct_id")
    context.discard_known("nct_id", known_ids)
    if set(load_seen_nct_ids(context)) - known_ids - context.get_stored_identifiers("nct_id"):
        reset_import(context)  # it skipped studies of an earlier run that has since been removed
    try:
        seen_ids = store_pages(context, known_ids)
    except (IncompleteResultError, RequestRejectedError):
        reset_import(context)  # its page token may be stale
        raise
    details = SearchDetails(
        searched_on=context.get_checkpoint(SEARCH_DATE),
        count=len(seen_ids),
        known_count=len(known_ids.intersection(seen_ids)),
    )
    context.source.details = REGISTRY_DETAILS_SCHEMA.dump_object(details)
    return []


def reset_import(context: ImportContext) -> None:
    """Delete the stored records and checkpoints, so that paging begins at the first page."""
    with context.job_context.open_transaction():
        discard_records(context.source)
        context.source.checkpoints.all().delete()


def load_seen_nct_ids(context: ImportContext) -> list[str]:
    """Return the NCT numbers on the pages that have been read."""
    return [nct_id for page in context.list_keyed_checkpoints(SEEN_NCT_IDS) for nct_id in page]


def store_pages(context: ImportContext, known_ids: set[str]) -> list[str]:
    """Store the studies that are not in `known_ids`, and return the NCT numbers of all hits."""
    source = context.source
    query = load_search_options(source).registry_query or RegistryQuery()
    paging = context.find_checkpoint(PAGING) or PagingState()
    paging = replace(paging, seen_nct_ids=load_seen_nct_ids(context))
    progress = context.create_progress_callback(0, 1, "Fetching studies")
    while not paging.is_complete:
        is_first_page, offset = paging.total_count is None, len(paging.seen_nct_ids)
        records, paging = fetch_next_page(context.client, query, paging)
        total_count = paging.total_count or 0
        with context.job_context.open_transaction():
            if is_first_page:
                check_record_limit(context.review, total_count - len(known_ids))
                context.save_checkpoint(SEARCH_DATE, get_iso_date())
            context.store_records([record for record in records if record.nct_id not in known_ids])
            context.save_checkpoint(SEEN_NCT_IDS, [record.nct_id for record in records], key=offset)
            context.save_checkpoint(PAGING, paging)
        progress(len(paging.seen_nct_ids), total_count)
    return paging.seen_nct_ids
