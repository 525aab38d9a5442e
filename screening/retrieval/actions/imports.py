"""Starts an import from PubMed or ClinicalTrials.gov."""

from typing import Any

from django.db import transaction
from django.utils.text import Truncator

from citesift.clients.identifiers import Identifiers
from citesift.clients.registry import RegistryQuery
from screening.core.exceptions import ActionError
from screening.core.locks import authorize_and_lock_review
from screening.imports.storage import start_job
from screening.models import Membership, Role, Source, SourceKind, SourceState
from screening.registries.source_types import SOURCE_TYPES, PrismaBox
from screening.retrieval.checkpoints import IDENTIFIERS, CheckpointFormat, Value
from screening.retrieval.queries import SEARCH_KINDS, get_search_runs
from screening.retrieval.stored_fields import (
    SearchOptions,
    dump_search_options,
    load_search_options,
)

DATABASES = {SourceKind.PUBMED: "PubMed", SourceKind.REGISTRY: "ClinicalTrials.gov"}
REGISTRY_LABELS = {"condition": "Condition", "intervention": "Intervention", "term": "Other terms"}


def start_source(member: Membership, kind: SourceKind, **fields: Any) -> Source:
    """Create a Source of `kind` with the model `fields`, and enqueue the job that imports it."""
    fields.setdefault("is_register", SOURCE_TYPES[kind].prisma_box is PrismaBox.REGISTERS)
    source = member.review.sources.create(kind=kind, added_by=member.user, **fields)
    start_job(source)
    return source


def save_job_input(
    source: Source, checkpoint_format: CheckpointFormat[Value], value: Value
) -> None:
    """Store the job's large input as a checkpoint, which is deleted when the import finishes.

    Call it in the transaction of `start_source`, so that no worker claims the job without it.
    """
    source.checkpoints.create(name=checkpoint_format.name, value=checkpoint_format.dump(value))


def build_source_name(prefix: str, query: str) -> str:
    return f"{prefix}: {Truncator(query[:200]).chars(70)}"


def describe_registry_query(query: RegistryQuery) -> str:
    """Format the non-empty fields of `query` on one line, for `Source.query`."""
    parts = ((label, getattr(query, name)) for name, label in REGISTRY_LABELS.items())
    return "; ".join(f"{label}: {text}" for label, text in parts if text)


def search_pubmed(*, member: Membership, query: str) -> Source:
    return _run_search(member, SourceKind.PUBMED, query, registry_query=None)


def search_registry(*, member: Membership, query: RegistryQuery) -> Source:
    return _run_search(
        member, SourceKind.REGISTRY, describe_registry_query(query), registry_query=query
    )


def update_search(*, member: Membership, source: Source) -> Source:
    if source.kind not in SEARCH_KINDS or source.state != SourceState.DONE:
        raise ActionError("Only a finished PubMed or ClinicalTrials.gov search can be run again.")
    registry_query = load_search_options(source).registry_query
    return _run_search(member, SourceKind(source.kind), source.query, registry_query=registry_query)


@transaction.atomic
def _run_search(
    member: Membership, kind: SourceKind, query: str, *, registry_query: RegistryQuery | None
) -> Source:
    """Start the search, as an update if the review has run it, so that no hit counts twice."""
    review = authorize_and_lock_review(member, Role.OWNER)
    if review.sources.filter(kind=kind, query=query, state=SourceState.IMPORTING).exists():
        raise ActionError(
            "An import of this search has not finished. Under Imports you can follow it, or "
            "retry or dismiss it if it has failed."
        )
    earlier_run = get_search_runs(review, kind, query).first()
    return start_source(
        member,
        kind,
        name=build_source_name(DATABASES[kind] + (" update" if earlier_run else ""), query),
        database=earlier_run.database if earlier_run else DATABASES[kind],
        **({"is_register": earlier_run.is_register} if earlier_run else {}),
        query=query,
        options=dump_search_options(SearchOptions(bool(earlier_run), registry_query)),
    )


@transaction.atomic
def import_identifiers(*, member: Membership, identifiers: Identifiers) -> Source:
    authorize_and_lock_review(member, Role.OWNER)
    kinds = [
        name for name, ids in (("PMIDs", identifiers.pmids), ("DOIs", identifiers.dois)) if ids
    ]
    name = f"List of {' and '.join(kinds)} ({len(identifiers.pmids) + len(identifiers.dois):,})"
    source = start_source(member, SourceKind.PMIDS, name=name, database="PubMed")
    save_job_input(source, IDENTIFIERS, identifiers)
    return source
