"""Builds a training set: the included studies, and a sample of trials outside the search."""

from dataclasses import replace
from functools import partial

from citesift.bibliography.record import Record
from citesift.clients.errors import InvalidRequestError
from citesift.clients.included import lookup_studies
from citesift.clients.pubmed import count_hits
from citesift.clients.training_set import (
    NegativeSample,
    draw_negatives,
    exclude_positives,
    find_missed_pmids,
)
from citesift.jobs.runner import JobError
from screening.imports.storage import check_record_limit
from screening.retrieval.actions.training import SUPERSEDED_ERROR
from screening.retrieval.checkpoints import (
    LOOKUP_OMISSIONS,
    LOOKUP_WARNINGS,
    NEGATIVE_SAMPLE,
    SAMPLING_STATE,
    SEARCH_COVERAGE,
    TRAINING_INPUT,
    SearchCoverage,
)
from screening.retrieval.queries import get_training_set
from screening.retrieval.stored_fields import (
    TRAINING_DETAILS_SCHEMA,
    load_training_config,
    load_training_details,
)
from screening.retrieval.tasks.download import ImportContext, create_import_task, get_iso_date


@create_import_task
def import_training_set(context: ImportContext) -> list[str]:
    source = context.source
    if (current_set := get_training_set(context.review)) and current_set.pk > source.pk:
        raise JobError(SUPERSEDED_ERROR)
    training_input = context.get_checkpoint(TRAINING_INPUT)
    lookup_omissions = context.find_checkpoint(LOOKUP_OMISSIONS)
    if lookup_omissions is None:
        lookup_omissions = store_positives(context, training_input.records)
    positives = source.citations.filter(file_label="include").order_by("pk").load_records()
    coverage = context.get_or_compute(SEARCH_COVERAGE, partial(check_search, context, positives))
    sample = context.get_or_compute(
        NEGATIVE_SAMPLE,
        partial(sample_negatives, context, positives, training_input.excluded_pmids),
    )
    progress = context.create_progress_callback(0.8, 1, "Fetching the negatives")
    negative_omissions = context.import_pmids(
        sample.pmids, progress, "exclude", hit_count=len(sample.pmids)
    )
    lookup_warnings = context.find_checkpoint(LOOKUP_WARNINGS) or []
    details = replace(
        load_training_details(source),
        searched_on=coverage.searched_on,
        query=coverage.query,
        count=coverage.count,
        translation=coverage.translation,
        warnings=list(dict.fromkeys([*lookup_warnings, *coverage.warnings, *sample.warnings])),
        missed_pmids=coverage.missed_pmids,
        positive_count=len(positives),
        negative_count=delete_duplicate_negatives(context, positives),
        target_count=sample.target_count,
        candidate_count=sample.candidate_count,
    )
    source.details = TRAINING_DETAILS_SCHEMA.dump_object(details)
    positive_omissions = [*training_input.rejections, *lookup_omissions]
    return [
        *(f"An included study is left out. {reason}" for reason in positive_omissions),
        *(f"A negative is left out. {reason}" for reason in negative_omissions),
    ]


def store_positives(context: ImportContext, studies: list[Record]) -> list[str]:
    """Look up and store `studies`, and return a reason for each that was not stored."""
    progress = context.create_progress_callback(0, 0.1, "Finding the included studies")
    lookup = lookup_studies(context.client, studies, progress)
    # A PMID that PubMed does not know must not be reported as a gap in the search.
    unchecked_records = [replace(record, pmid="") for record in lookup.unchecked_records]
    records = [*lookup.pubmed_records, *unchecked_records]
    if not records:
        raise InvalidRequestError(
            f"None of the included studies was found. {lookup.omission_reasons[0]}"
        )
    ratio = load_training_config(context.source).ratio
    check_record_limit(context.review, len(records) * (1 + ratio))
    with context.job_context.open_transaction():
        context.store_records([replace(record, label="include") for record in records])
        context.save_checkpoint(LOOKUP_OMISSIONS, lookup.omission_reasons)
        context.save_checkpoint(LOOKUP_WARNINGS, lookup.warnings)
    return lookup.omission_reasons


def check_search(context: ImportContext, positives: list[Record]) -> SearchCoverage:
    """Run the review's search, and find the `positives` that are not among its hits."""
    context.job_context.renew_lease(
        progress=0.1, message="Checking which included studies the search finds"
    )
    summary = count_hits(context.client, context.source.query)
    pmids = [record.pmid for record in positives if record.pmid]
    return SearchCoverage(
        query=summary.query,
        count=summary.count,
        translation=summary.translation,
        warnings=summary.warnings,
        missed_pmids=find_missed_pmids(context.client, summary.query, pmids),
        searched_on=get_iso_date(),
    )


def sample_negatives(
    context: ImportContext, positives: list[Record], excluded_pmids: list[str]
) -> NegativeSample:
    return draw_negatives(
        context.client,
        load_training_config(context.source),
        positives,
        context.create_progress_callback(0.15, 0.8, "Drawing the negatives"),
        excluded_pmids=excluded_pmids,
        state=context.find_checkpoint(SAMPLING_STATE),
        save_state=partial(context.save_checkpoint, SAMPLING_STATE),
    )


def delete_duplicate_negatives(context: ImportContext, positives: list[Record]) -> int:
    """Delete the negatives that may duplicate one of `positives`, and count the remaining ones."""
    citations = context.source.citations.filter(file_label="exclude")
    negatives = citations.order_by("pk").load_records()
    remaining_pmids = {record.pmid for record in exclude_positives(negatives, positives)}
    duplicate_pmids = [record.pmid for record in negatives if record.pmid not in remaining_pmids]
    with context.job_context.open_transaction():
        citations.filter(pmid__in=duplicate_pmids).delete()
    return len(remaining_pmids)
