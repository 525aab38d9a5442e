"""Reads an archive into a new review."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import DataError, IntegrityError, transaction

from citesift.accounts.models import User
from citesift.db.batches import Item
from citesift.db.operations import update_statistics
from citesift.jobs.models import Job
from citesift.jobs.queue import cancel_jobs, enqueue_job
from citesift.jobs.runner import JobContext, JobError
from citesift.limits import MAX_ARCHIVE_BYTES
from citesift.stored_formats import StoredField, StoredFormatError, StoredSchema
from screening.archive import version1
from screening.archive.entries import parse_json
from screening.archive.job_types import RESTORE_ARCHIVE
from screening.archive.reader import ArchiveReader
from screening.archive.schema import OVERSIZED_VALUES_NAME
from screening.archive.validation import build_instance, map_reference
from screening.core.audit import record_audit_event
from screening.core.exceptions import ActionError
from screening.core.placeholders import PlaceholderKind, create_placeholders
from screening.core.purging import purge_review_rows
from screening.core.quota import MEGABYTE, check_quota, get_quota_megabytes
from screening.core.stored_files import delete_files_on_commit, store_file_for_transaction
from screening.core.transactions import iterate_throttled_batches, open_review_transaction
from screening.decisions.histories import load_duplicate_groups
from screening.decisions.recompute import recompute_decisions
from screening.imports.storage import request_import_inspection
from screening.models import Decision, Membership, Pair, Review, Role, Source, Vote
from screening.models.citation import build_canonical_id
from screening.ranking.actions import refresh_pool
from screening.registries.tables import (
    PEOPLE,
    ArchiveFile,
    ReviewTable,
    list_archived_tables,
    list_tables,
)

# The request checks this much of each file, and the job all of it before it stores the first row.
REQUEST_SCAN_BYTES = 4 * MEGABYTE
# A row of this size, and a record with this many labels, count as one more item of a batch.
BYTES_PER_ITEM, LABELS_PER_ITEM = 4096, 4
ROW_ID_SCHEMA = StoredSchema("a row", StoredField("id", int))
IdMaps = dict[str, dict[int, int]]  # by file name, from the archive's ids to this site's


@contextmanager
def translate_archive_errors() -> Iterator[None]:
    try:
        yield
    except (StoredFormatError, DataError, IntegrityError) as error:
        raise ActionError(
            f"This is not a whole CiteSift archive ({str(error)[:200]}). Download it again from "
            "the review's Report page, and upload the zip as it is."
        ) from error


def start_restore(*, user: User, file: File) -> Review:
    """Validate the manifest and enqueue the job that loads the rows. Return the new review."""
    with translate_archive_errors():
        reader = ArchiveReader(file, REQUEST_SCAN_BYTES)
        review = reader.build_review()
    unpacked_megabytes = sum(reader.entries.sizes.values()) // MEGABYTE + 1
    if user.is_superuser and unpacked_megabytes > get_quota_megabytes(review):
        review.quota_megabytes = unpacked_megabytes  # it cannot be raised before the review exists
    check_quota(review, reader.size.total_bytes, "The archive")
    file.seek(0)
    with translate_archive_errors(), store_file_for_transaction(uuid.uuid4().hex, file) as name:
        enqueue_restore(review, user, reader.people, name)
    return review


@transaction.atomic
def enqueue_restore(
    review: Review, user: User, people: list[dict[str, Any]], storage_name: str
) -> None:
    """Save `review` with `user` as its owner and an account for each of `people`, and its job."""
    review.save()
    member = review.memberships.create(user=user, role=Role.OWNER)
    user_ids = assign_accounts(member, people)
    review.restoring = enqueue_job(
        RESTORE_ARCHIVE,
        scope=review.job_scope,
        review_id=review.pk,
        name=storage_name,
        people=user_ids,
        user_id=user.pk,
    )
    review.save()


def assign_accounts(member: Membership, people: list[dict[str, Any]]) -> list[tuple[int, int]]:
    """Pair each person's id with the member's own, if the username is theirs, or a placeholder's.

    An archive must not be able to attribute decisions to anyone else's account on this site.
    """
    user_ids, others = [], []
    for person in people:
        if person["username"].casefold() == member.user.username.casefold():
            member.include_terms = person["include_terms"]
            member.exclude_terms = person["exclude_terms"]
            user_ids.append((person["id"], member.user_id))
        else:
            others.append(person)
    member.save()
    names = [person["name"] for person in others]
    placeholders = create_placeholders(member.review, names, PlaceholderKind.ARCHIVED)
    return user_ids + [(p["id"], user.pk) for p, user in zip(others, placeholders, strict=True)]


def cancel_restore(review: Review) -> None:
    """Cancel the job that is loading `review`, if any, and delete its uploaded archive."""
    if job := review.restoring:
        cancel_jobs(Job.objects.filter(pk=job.pk))
        delete_files_on_commit([job.arguments["name"]])


def restore_review(
    context: JobContext,
    review_id: int,
    storage_name: str,
    user_ids: list[tuple[int, int]],
    user_id: int,
) -> None:
    """`user_ids` pairs the archive's person ids with this site's. `user_id` opened the archive."""
    review = Review.objects.filter(pk=review_id, restoring=context.job).first()
    if review is None:
        delete_files_on_commit([storage_name])
        return
    try:
        with default_storage.open(storage_name) as file, translate_archive_errors():
            context.report_progress(0, "Checking the archive")
            reader = ArchiveReader(file, MAX_ARCHIVE_BYTES)
            restore_tables(context, review, reader, {PEOPLE: dict(user_ids)})
        open_review(context, review, user_id, storage_name)
    except ActionError as error:
        with context.open_transaction():
            delete_files_on_commit([storage_name])
        raise JobError(str(error)) from error


def restore_tables(
    context: JobContext, review: Review, reader: ArchiveReader, id_maps: IdMaps
) -> None:
    # An interrupted attempt may have stored rows. The review's people predate the job.
    purge_review_rows(context, review, skipped_models=(Membership, Review.placeholders.through))
    check_quota(review, reader.size.total_bytes, "The archive")
    restored_count, total_count = 0, max(1, sum(reader.row_counts.values()))
    for table, file in list_archived_tables():
        id_maps[file.name] = {}
        lines = ((line, len(line) // BYTES_PER_ITEM) for line in reader.iterate_lines(file.name))
        for batch in iterate_weighted_batches(lines, 900):
            rows = list(map(parse_json, batch))
            with context.open_transaction():
                restore_rows(review, table, file, rows, id_maps)
            restored_count += len(rows)
            context.report_progress(0.9 * restored_count / total_count, f"Reading the {file.name}")
        if len(id_maps[file.name]) != reader.row_counts.get(file.name, 0):
            raise StoredFormatError(f"two of its {file.name} have the same id")
    for source_ids in iterate_throttled_batches(id_maps["sources"].items(), 100):
        with context.open_transaction():
            for archive_id, source_id in source_ids:
                text_bytes = reader.size.text_bytes[archive_id]
                Source.objects.filter(pk=source_id).update(text_bytes=text_bytes)
    if reader.version == 1:
        version1.upgrade_stored_rows(context, review, reader.review_values)
    if OVERSIZED_VALUES_NAME in reader.entries.sizes:
        text = (
            "Some values exceeded their field's limit, and are shortened and marked so. The "
            f"archive has them whole in {OVERSIZED_VALUES_NAME}."
        )
        with context.open_transaction():
            record_audit_event(review, None, "import", text)


def iterate_weighted_batches(
    items: Iterable[tuple[Item, int]], max_size: int
) -> Iterator[list[Item]]:
    """Batch like `iterate_throttled_batches`, but count an `(item, n)` as n + 1 items."""
    slots = chain.from_iterable(chain([item], repeat(None, weight)) for item, weight in items)
    for padded_batch in iterate_throttled_batches(slots, max_size):
        if batch := [item for item in padded_batch if item is not None]:
            yield batch


def restore_rows(
    review: Review, table: ReviewTable, file: ArchiveFile, rows: list[Any], id_maps: IdMaps
) -> None:
    """Insert `rows`, and add their ids to `id_maps`."""
    own_keys = [key for key, target in file.references.items() if target == file.name]
    numbered_rows = [(ROW_ID_SCHEMA.load_values(row)["id"], row) for row in rows]
    # A row that refers to its own file, as a duplicate does, can refer to one of the same batch.
    for refers_to_own_file in (False, True):
        instances = {
            row_id: build_row(review, table, file, row, id_maps)
            for row_id, row in numbered_rows
            if any(row.get(key) for key in own_keys) == refers_to_own_file
        }
        table.model._default_manager.bulk_create(instances.values())
        id_maps[file.name].update((row_id, saved.pk) for row_id, saved in instances.items())


def build_row(
    review: Review, table: ReviewTable, file: ArchiveFile, row: Any, id_maps: IdMaps
) -> Any:
    values = file.schema.load_values(row)
    links: dict[str, Any] = {}
    for field in file.schema:
        if target := file.references.get(field.key):
            value = values.pop(field.name)
            links[field.name] = map_reference(
                table.model, field.name, value, id_maps[target], target
            )
    if table.review_lookup == "review":
        links["review"] = review
    instance = build_instance(table.model, values, **links)
    if isinstance(instance, Pair) and instance.first_id > instance.second_id:
        instance.first_id, instance.second_id = instance.second_id, instance.first_id
    return instance


def rebuild_derived_tables(context: JobContext, review: Review) -> None:
    """Call each table's `on_regroup` with every citation of `review`, in whole duplicate groups.

    Decisions are left to `open_review`, which recomputes only the labelled citations.
    """
    for table in list_tables():
        if table.on_regroup and table.model is not Decision:
            canonical = review.citations.filter(duplicate_of=None).values_list("pk", flat=True)
            for canonical_ids in iterate_throttled_batches(list(canonical), 300):
                with context.open_transaction():
                    groups = load_duplicate_groups(canonical_ids).values()
                    table.on_regroup(review, [pk for group in groups for pk in group])


def open_review(context: JobContext, review: Review, user_id: int, storage_name: str) -> None:
    """Derive the votes and decisions from the restored labels, and make the review accessible."""
    update_statistics(*(table.model for table, _ in list_archived_tables()))
    label_counts = Counter(review.labels.values_list(build_canonical_id("citation"), flat=True))
    weighted_ids = [(pk, count // LABELS_PER_ITEM) for pk, count in sorted(label_counts.items())]
    for citation_ids in iterate_weighted_batches(weighted_ids, 300):
        with context.open_transaction():
            recompute_decisions(review, citation_ids)
    update_statistics(Vote, Decision)
    rebuild_derived_tables(context, review)
    with open_review_transaction(context, review):
        review.restoring = None
        review.save(update_fields=["restoring"])
        delete_files_on_commit([storage_name])
        record_audit_event(
            review, User.objects.get(pk=user_id), "archive", "Opened the review from an archive."
        )
        refresh_pool(review, texts_changed=True)
        request_import_inspection(review)
