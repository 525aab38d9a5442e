"""Fills in missing abstracts from PubMed."""

from collections import Counter

from django.db.models import F
from django.db.models.functions import Greatest

from citesift.bibliography.record_limits import check_records
from citesift.clients.errors import ServiceError
from citesift.clients.identity import is_same_publication
from citesift.clients.pubmed import BATCH_SIZE, FetchResult, check_unsent, fetch_batch
from citesift.db.batches import iterate_batches
from citesift.jobs.runner import JobContext, JobError
from screening.core.audit import record_audit_event
from screening.core.transactions import open_review_transaction
from screening.decisions.histories import load_duplicate_groups
from screening.duplicates.regrouping import regroup_citations
from screening.models import Citation, Review
from screening.retrieval.actions.abstracts import publish_filled_abstracts
from screening.retrieval.client import create_job_client
from screening.retrieval.models import AbstractFill
from screening.retrieval.queries import get_citations_without_abstract

# `publication_types` is included because it shows whether a paper is retracted.
FILLED_FIELDS = [
    "abstract",
    "title",
    "keywords",
    "publication_types",
    "language",
    "issn",
    "pmcid",
    "registry_ids",
]


def fill_missing_abstracts(job_context: JobContext, review_id: int) -> None:
    fill = AbstractFill.objects.filter(review=review_id, job=job_context.job).first()
    if fill is None:
        return
    error_message = ""
    try:
        fill_in_batches(job_context, fill)
    except ServiceError as error:
        error_message = str(error)
    if fill.filled > fill.announced or not error_message:
        with open_review_transaction(job_context, fill.review):
            publish_filled_abstracts(fill.review, fill)
    if error_message:
        raise JobError(error_message, is_retryable=True)


def fill_in_batches(job_context: JobContext, fill: AbstractFill) -> None:
    review, client = fill.review, create_job_client(job_context)
    pending_citations = get_citations_without_abstract(review).filter(pk__gt=fill.last_citation)
    rows = list(pending_citations.order_by("pk").values_list("pk", "pmid"))
    total_count = fill.asked + len(rows)
    for batch in iterate_batches(rows, BATCH_SIZE):
        job_context.report_progress(
            fill.asked / total_count, f"Asking PubMed: {fill.asked:,} of {total_count:,}"
        )
        fetch_result = fetch_batch(client, [pmid for _, pmid in batch])
        if not fetch_result.records:
            check_unsent(fetch_result.unsent, listed_count=len(fetch_result.unsent))
        with open_review_transaction(job_context, review):
            # Query the citations again, because they may have been merged during the request.
            citations = list(pending_citations.filter(pk__in=[pk for pk, _ in batch]))
            store_abstracts(fill, citations, fetch_result)
            fill.last_citation = batch[-1][0]
            fill.save()


def store_abstracts(
    fill: AbstractFill, citations: list[Citation], fetch_result: FetchResult
) -> None:
    records = {record.pmid: record for record in fetch_result.records}
    filled_citations = []
    for citation in citations:
        record = records.get(citation.pmid)
        if citation.pmid in fetch_result.unsent:
            fill.unsent_count += 1
        elif record and not is_same_publication(citation.record, record):
            fill.mismatched.append(citation.pk)
        elif record and (rejections := check_records([record]).rejections):
            text = f"An abstract from PubMed was not stored. {rejections[0]}"
            record_audit_event(fill.review, None, "import", text, citation.pk)
        elif record and record.abstract:
            for name in FILLED_FIELDS:
                setattr(citation, name, getattr(citation, name) or getattr(record, name))
            citation.save(update_fields=FILLED_FIELDS)
            filled_citations.append(citation)
    fill.asked += len(citations)
    fill.filled += len(filled_citations)
    for source_id, filled_count in Counter(
        citation.source_id for citation in filled_citations
    ).items():
        source = fill.review.sources.filter(pk=source_id)
        source.update(without_abstract=Greatest(F("without_abstract") - filled_count, 0))
    refresh_canonical_copies(fill.review, filled_citations)


def refresh_canonical_copies(review: Review, filled_citations: list[Citation]) -> None:
    """Copy the new abstracts of merged duplicates to their canonical citations.

    Regrouping also applies the edits again, so a field that a person has emptied stays empty.
    """
    canonical_ids = [citation.canonical_id for citation in filled_citations]
    if groups := load_duplicate_groups(canonical_ids):
        regroup_citations(review, list(groups.values()))
