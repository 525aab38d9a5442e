"""Starts the import of a training set, and ensures that a review uses at most one."""

from django.db import transaction

from citesift.clients.included import IncludedStudies
from citesift.clients.training_set import TrainingSetConfig
from citesift.jobs.leases import fail_jobs
from citesift.jobs.models import ACTIVE_STATES, Job, JobState
from screening.core.audit import record_audit_event
from screening.core.exceptions import ActionError
from screening.core.locks import authorize_and_lock_review
from screening.models import (
    PASSING_OUTCOMES,
    Membership,
    Role,
    Source,
    SourceKind,
    SourceState,
    Stage,
)
from screening.retrieval.actions.imports import build_source_name, save_job_input, start_source
from screening.retrieval.checkpoints import TRAINING_INPUT, TrainingInput
from screening.retrieval.queries import get_finished_sources
from screening.retrieval.stored_fields import (
    TRAINING_DETAILS_SCHEMA,
    TrainingSetDetails,
    dump_training_config,
)

SUPERSEDED_ERROR = (
    "This training set was not finished, and a newer one has been built since, which it may not "
    "replace. Dismiss it, and build it again if you need it."
)


@transaction.atomic
def build_training_set(
    *, member: Membership, config: TrainingSetConfig, studies: IncludedStudies, origin: str
) -> Source:
    """Enqueue a training set. `origin` tells the report where `studies` came from."""
    review = authorize_and_lock_review(member, Role.OWNER)
    if review.sources.filter(kind=SourceKind.TRAINING, job__state__in=ACTIVE_STATES).exists():
        raise ActionError("A training set is being built. Wait for it, or cancel it under Imports.")
    passing_decisions = review.decisions.filter(stage=Stage.ABSTRACT, outcome__in=PASSING_OUTCOMES)
    excluded_pmids = passing_decisions.exclude(citation__pmid="").values_list(
        "citation__pmid", flat=True
    )
    details = TrainingSetDetails(origin=origin, negative_query=config.negative_query)
    source = start_source(
        member,
        SourceKind.TRAINING,
        name=build_source_name("Training set", config.query),
        database="PubMed",
        query=config.query,
        options=dump_training_config(config),
        details=TRAINING_DETAILS_SCHEMA.dump_object(details),
    )
    training_input = TrainingInput(studies.records, studies.rejections, list(excluded_pmids))
    save_job_input(source, TRAINING_INPUT, training_input)
    return source


def remove_other_training_sets(source: Source) -> None:
    """Remove the review's other training sets when `source` is finished or restored.

    The failed jobs of older sets become non-retryable, because a retry would replace `source`.
    """
    review = source.review
    finished_sets = get_finished_sources(review).filter(kind=SourceKind.TRAINING)
    for other_set in finished_sets.exclude(pk=source.pk):
        review.sources.filter(pk=other_set.pk).update(state=SourceState.REMOVED)
        record_audit_event(
            review, None, "import", f"Removed “{other_set}”, since “{source}” takes its place."
        )
    older_sets = review.sources.filter(kind=SourceKind.TRAINING, pk__lt=source.pk)
    unfinished_job_ids = older_sets.filter(state=SourceState.IMPORTING).values("job")
    retryable_jobs = Job.objects.filter(
        pk__in=unfinished_job_ids, state=JobState.FAILED, may_retry=True
    )
    fail_jobs(retryable_jobs, SUPERSEDED_ERROR, may_retry=False)
