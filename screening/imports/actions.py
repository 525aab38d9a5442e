"""Uploads, describes, removes and restores imports."""

from collections.abc import Mapping, Sequence

from django.core.files import File
from django.db import transaction

from citesift.bibliography.readers import MAX_FILE_BYTES, MAX_RECORDS
from citesift.jobs.models import Job
from citesift.jobs.queue import cancel_jobs, retry_jobs
from citesift.text import contains_nul
from screening.core.audit import record_audit_event
from screening.core.exceptions import ActionError, StaleStateError
from screening.core.field_limits import check_input_lengths
from screening.core.locks import authorize_and_lock_review, lock_review, require_role
from screening.core.quota import check_quota
from screening.core.stored_files import delete_files_on_commit, store_file_for_transaction
from screening.decisions.recompute import (
    MAX_SYNCHRONOUS_ROWS,
    enqueue_recompute,
    list_affected_ids,
    recompute_decisions,
)
from screening.duplicates.actions import request_duplicate_search
from screening.duplicates.regrouping import rebuild_duplicate_groups
from screening.imports.job_types import APPLY_DECISIONS
from screening.imports.queries import get_other_imports_of_file, has_unique_work
from screening.imports.storage import discard_records, handle_new_records, start_job
from screening.models import (
    FileDecisions,
    Membership,
    Review,
    Role,
    Source,
    SourceState,
)
from screening.models.source import upload_path
from screening.ranking.actions import refresh_pool


def check_file_size(file: File) -> None:
    if file.size > MAX_FILE_BYTES:
        raise ActionError(
            f"“{file.name}” is larger than the limit of 500 MB a file. Export the search in parts."
        )


def check_uploads(review: Review, files: Sequence[File]) -> None:
    """Raise ActionError unless `review`, which may be unsaved, can take all of `files`."""
    for file in files:
        check_file_size(file)
    check_quota(review, sum(file.size for file in files), "The upload")


def upload_files(*, member: Membership, files: Sequence[File], database: str = "") -> list[Source]:
    require_role(member, Role.OWNER)
    if contains_nul(database):
        raise ActionError("A database's name cannot hold a NUL character.")
    check_input_lengths("source", "The import", database=database.strip())
    check_uploads(member.review, files)
    sources, database = [], database.strip()
    for file in files:
        name = (file.name or "Upload")[:300]
        source = Source(review=member.review, name=name, database=database, added_by=member.user)
        with store_file_for_transaction(upload_path(source, name), file) as storage_name:
            lock_review(member.review)
            source.file = storage_name
            source.save()
            start_job(source)
        sources.append(source)
    return sources


def lock_source(member: Membership, source: Source) -> None:
    authorize_and_lock_review(member, Role.OWNER)
    source.refresh_from_db()
    source.review = member.review


@transaction.atomic
def request_reimport(
    *, member: Membership, source: Source, options: Mapping[str, object]
) -> Source:
    """Enqueue a parse of the file of `source` with `options`. The result replaces `source`."""
    lock_source(member, source)
    if not source.file or source.is_working:
        raise ActionError("This import cannot be read again now.")
    if source.state != SourceState.IMPORTING:
        check_replaceable(source)
        source = member.review.sources.create(
            **{name: getattr(source, name) for name in ("name", "database", "is_register")},
            file=source.file.name,
            added_by=member.user,
            replaces=source,
        )
    cancel_jobs(Job.objects.filter(pk=source.job_id or 0))  # else two jobs could store the file
    source.options = dict(options)
    start_job(source)
    return source


def check_not_moved(source: Source) -> None:
    if source.move:
        raise ActionError(f"“{source}” has been moved in from another tool. Undo the move first.")


def check_replaceable(source: Source) -> None:
    check_not_moved(source)
    if has_unique_work(source):
        raise ActionError(
            "People have screened or edited records of this import, so it is not replaced. Upload "
            "the file again and read that copy with other settings: its records are counted once."
        )


def replace_source(source: Source, previous: Source) -> None:
    """Remove the other imports of the same file, and copy the decision settings of `previous`."""
    # The active import is not `previous` if two browser tabs have each requested a reimport.
    for other_source in get_other_imports_of_file(source):
        if other_source.pk > source.pk:
            raise ActionError(
                "The file has been read again since, and that reading is in use. Dismiss this one."
            )
        check_replaceable(other_source)
        set_source_state(other_source, SourceState.REMOVED)
        record_audit_event(
            source.review,
            source.added_by,
            "import",
            f"Replaced “{other_source}” with a new reading.",
        )
    label_columns = [item.details.get("label_column") for item in (source, previous)]
    if previous.decisions != FileDecisions.KEEP or label_columns[0] == label_columns[1]:
        source.decisions, source.is_same_search = previous.decisions, previous.is_same_search


@transaction.atomic
def retry_source(*, member: Membership, source: Source) -> None:
    lock_source(member, source)
    retry_jobs(Job.objects.filter(pk=source.job_id or 0))


def check_source_base(base: str, current_state: str) -> None:
    """Raise StaleStateError if a page posted `base`, and it differs from `current_state`."""
    if base and base != current_state:
        raise StaleStateError("This import has been changed since the page showed it. Look again.")


@transaction.atomic
def describe_source(
    *, member: Membership, source: Source, database: str, is_register: bool, base: str = ""
) -> None:
    lock_source(member, source)
    check_source_base(base, source.description_state)
    source.database, source.is_register = database, is_register
    source.save()
    kind = "register" if is_register else "database"
    origin = f"the {kind} “{database}”" if database else f"a {kind} that is not named"
    record_audit_event(member.review, member.user, "import", f"“{source}” comes from {origin}.")


@transaction.atomic
def choose_decisions(
    *, member: Membership, source: Source, decisions: str, same_search: bool = False, base: str = ""
) -> None:
    """Set the source's FileDecisions. Its includes count towards recall only with `same_search`."""
    lock_source(member, source)
    check_source_base(base, source.decisions_state)
    check_not_moved(source)
    if source.state != SourceState.DONE or not source.is_screened:
        raise ActionError("Decisions can be set only for a finished import of records to screen.")
    has_decisions = decisions != FileDecisions.IGNORE
    source.decisions, source.is_same_search = decisions, same_search and has_decisions
    enqueue_imported_labels(source)
    text = f"“{source}”: {source.get_decisions_display()}."
    if source.is_same_search:
        text += " They were made on this same search, so its includes count towards recall."
    elif has_decisions and decisions != FileDecisions.EXCLUDE:
        text += " Its includes do not count towards recall."
    record_audit_event(member.review, member.user, "import", text)


def enqueue_imported_labels(source: Source) -> None:
    cancel_jobs(Job.objects.filter(pk=source.job_id or 0, task=APPLY_DECISIONS.name))
    start_job(source, APPLY_DECISIONS)


@transaction.atomic
def remove_source(*, member: Membership, source: Source) -> None:
    """Delete `source` if it is unfinished. Otherwise mark it as removed, which can be undone."""
    lock_source(member, source)
    review = member.review
    if source.state == SourceState.IMPORTING:
        cancel_jobs(Job.objects.filter(pk=source.job_id or 0))
        discard_records(source)
        source.delete()
        if source.file and not review.sources.filter(file=source.file.name).exists():
            delete_files_on_commit([source.file.name])
    elif source.state == SourceState.DONE:
        set_source_state(source, SourceState.REMOVED)
        refresh_pool(review, texts_changed=True)
        request_duplicate_search(review)  # a new canonical copy may have an undecided pair
        record_audit_event(
            review, member.user, "import", f"Removed “{source}”: {source.imported:,} records."
        )


@transaction.atomic
def restore_source(*, member: Membership, source: Source) -> None:
    lock_source(member, source)
    if source.state == SourceState.REMOVED:
        remove_other_imports_of_file(member, source)
        if member.review.citations.filter_imported().count() + source.imported > MAX_RECORDS:
            raise ActionError(f"A review holds at most {MAX_RECORDS:,} citations.")
        set_source_state(source, SourceState.DONE)
        record_audit_event(member.review, member.user, "import", f"Restored “{source}”.")
        handle_new_records(source)


def remove_other_imports_of_file(member: Membership, source: Source) -> None:
    """Remove the other imports of the file of `source`, since only one may be active at a time."""
    for other_source in get_other_imports_of_file(source):
        check_not_moved(other_source)
        if has_unique_work(other_source):
            raise ActionError(
                f"Another reading of “{source}” is in use, and people have screened or edited its "
                "records. To go back to this reading, remove that import first."
            )
        set_source_state(other_source, SourceState.REMOVED)
        text = f"Removed “{other_source}”, since another reading of the file takes its place."
        record_audit_event(member.review, member.user, "import", text)


def set_source_state(source: Source, state: SourceState) -> None:
    """Save `state`, then reselect canonical copies and recompute the affected decisions.

    A record that another import also holds keeps its decisions through that import's copy.
    """
    source.state = state
    source.save()
    merged_ids, labelled_ids = list_affected_ids(source)
    if len(merged_ids) + len(labelled_ids) > MAX_SYNCHRONOUS_ROWS:
        enqueue_recompute(source.review, source)
    else:
        rebuild_duplicate_groups(source.review, merged_ids)
        recompute_decisions(source.review, labelled_ids)
    if source.decisions or source.move:
        enqueue_imported_labels(source)


def cancel_imports(review: Review) -> None:
    """Cancel the jobs of the review's imports, and delete their files once this commits."""
    cancel_jobs(Job.objects.filter(pk__in=review.sources.values("job")))
    delete_files_on_commit(review.sources.values_list("file", flat=True))
