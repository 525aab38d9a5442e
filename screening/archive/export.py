"""Writes a review's archive."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from citesift.accounts.models import User
from citesift.db.batches import iterate_batches
from citesift.db.operations import open_snapshot
from citesift.jobs.models import ACTIVE_STATES
from screening.archive.schema import FORMAT, PERSON_SCHEMA, REVIEW_SCHEMA, VERSION
from screening.archive.writer import Row, iterate_serialized_files
from screening.core.audit import record_audit_event
from screening.core.exceptions import ActionError
from screening.core.locks import authorize_and_lock_review, require_role
from screening.core.registration import EVENTS_FILE
from screening.decisions.blinding import has_hidden_votes
from screening.editing.overlay import load_edited_values
from screening.imports.job_types import APPLY_DECISIONS
from screening.models import Citation, Label, Membership, Origin, Review, Role, Source, SourceState
from screening.models.edit import FieldEdit, load_replaced_values, parse_field_value
from screening.ranking.ranks import fetch_ids
from screening.registries.tables import PEOPLE, ArchiveFile, ReviewTable, list_archived_tables


def iterate_archive_files(
    member: Membership, *, unblind: bool
) -> Iterator[tuple[str, Iterable[bytes]]]:
    """Yield the name and content of each file, as the review stood at the first iteration.

    `unblind` confirms that the archive may hold votes that are hidden from `member`.
    """
    require_role(member, Role.OWNER)
    with open_snapshot():  # a large review takes too long to read under the write lock
        review = member.review
        review.refresh_from_db()
        check_imported_labels_stored(review)
        is_unblinding = has_hidden_votes(member)
        if is_unblinding and not unblind:
            raise ActionError(
                "An archive holds every vote, and some are still hidden from you. Tick the "
                "box to download it all the same."
            )
        contents = {
            file.name: select_content(review, table, file) for table, file in list_archived_tables()
        }
        manifest = build_manifest(review, {name: count for name, (count, _) in contents.items()})
    rows_by_file = {name: rows for name, (_, rows) in contents.items()}
    # These are later than every vote in the snapshot, as `has_seen_other_votes` requires.
    new_events = record_download_events(member, is_unblinding=is_unblinding)
    rows_by_file[EVENTS_FILE.name] = chain(rows_by_file[EVENTS_FILE.name], new_events)
    manifest["counts"][EVENTS_FILE.name] += len(new_events)
    yield from iterate_serialized_files(manifest, rows_by_file)


def check_imported_labels_stored(review: Review) -> None:
    """Raise ActionError while a job stores an import's labels, since an archive holds no jobs."""
    sources = review.sources.filter(job__task=APPLY_DECISIONS.name, job__state__in=ACTIVE_STATES)
    if source := sources.first():
        raise ActionError(
            f"The decisions of “{source}” are still being stored. Try again when that has finished."
        )


@transaction.atomic
def record_download_events(member: Membership, *, is_unblinding: bool) -> list[Row]:
    """Record the download in the audit trail, and return the new events as archive rows."""
    review = authorize_and_lock_review(member, Role.OWNER)
    last_id = review.events.aggregate(last_id=Max("pk"))["last_id"] or 0
    if is_unblinding:
        text = "Took an archive with votes hidden from them."
        record_audit_event(review, member.user, "blinding", text)
    record_audit_event(review, member.user, "archive", "Downloaded an archive of the review.")
    return list(iterate_rows(EVENTS_FILE, review.events.filter(pk__gt=last_id)))


def select_content(
    review: Review, table: ReviewTable, file: ArchiveFile
) -> tuple[int, Iterable[Row]]:
    """Return the row count and the rows of `table`. Call it in a snapshot.

    Citations and labels are read lazily, after the snapshot has ended.
    """
    rows = table.select_rows(review)
    if table.model is Citation:
        citations = rows.exclude(source__state=SourceState.IMPORTING)
        canonical_ids = np.sort(fetch_ids(citations.filter(duplicate_of=None)))
        copies = citations.exclude(duplicate_of=None).order_by("duplicate_of", "pk")
        canonical_by_copy = dict(copies.values_list("pk", "duplicate_of"))
        ordered_ids = chain(map(int, canonical_ids), canonical_by_copy)
        edits = FieldEdit.objects.filter(citation__review=review)
        edited_values = load_edited_values(set(edits.values_list("citation", flat=True)))
        return len(canonical_ids) + len(canonical_by_copy), iterate_citations(
            file, ordered_ids, canonical_by_copy, edited_values
        )
    if table.model is Label:
        last_id = rows.aggregate(last_id=Max("pk"))["last_id"] or 0
        revocable = rows.filter(origin__in=[Origin.IMPORTED, Origin.MOVED, Origin.ADJUDICATED])
        origins = dict(revocable.values_list("pk", "origin"))  # a later undo changes the column
        return rows.count(), (
            row | {"origin": origins.get(row["id"], row["origin"])}
            for row in iterate_rows(file, rows.filter(pk__lte=last_id))
        )
    if table.model is Source:
        rows = rows.exclude(state=SourceState.IMPORTING)
    loaded_rows = list(iterate_rows(file, rows))
    return len(loaded_rows), loaded_rows


def iterate_rows(file: ArchiveFile, rows: QuerySet[Any]) -> Iterator[Row]:
    keys = ["id", *(field.key for field in file.schema)]
    values = rows.order_by("pk").values_list("pk", *(field.name for field in file.schema))
    return (dict(zip(keys, row, strict=True)) for row in values.iterator())


def iterate_citations(
    file: ArchiveFile,
    ordered_ids: Iterable[int],
    canonical_by_copy: Mapping[int, int],
    edited_values: Mapping[int, Mapping[str, str]],
) -> Iterator[Row]:
    """Yield the citations `ordered_ids`, with `duplicate_of_id` taken from `canonical_by_copy`.

    It and `edited_values` were read in the snapshot, so no later merge or edit changes the archive.
    """
    for ids in iterate_batches(ordered_ids):
        rows = {row["id"]: row for row in iterate_rows(file, Citation.objects.filter(pk__in=ids))}
        imported_values = load_replaced_values(citation__in=ids)
        for pk in ids:
            row = rows[pk] | imported_values.get(pk, {})
            for name, text in edited_values.get(pk, {}).items():
                row[name] = parse_field_value(name, text)
            yield row | {"duplicate_of_id": canonical_by_copy.get(pk)}


def build_manifest(review: Review, row_counts: dict[str, int]) -> Row:
    return {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"CiteSift {version('citesift')}",
        "written_at": timezone.now(),
        "review": REVIEW_SCHEMA.dump_object(review),
        "people": [PERSON_SCHEMA.dump_object(person) for person in iterate_people(review)],
        "counts": row_counts,
    }


@dataclass(frozen=True)
class ArchivedPerson:
    """The exported fields of a user. They include no e-mail address, password or token."""

    id: int
    username: str
    name: str
    role: str = ""  # empty for a former member
    include_terms: str = ""
    exclude_terms: str = ""


def iterate_people(review: Review) -> Iterator[ArchivedPerson]:
    """Yield the members of `review`, and everyone whom an archived row refers to."""
    members = {member.user_id: member for member in review.memberships.all()}
    user_ids = set(members)
    for table, file in list_archived_tables():
        for field in file.schema:
            if file.references.get(field.key) == PEOPLE:
                user_ids.update(
                    table.select_rows(review).values_list(field.name, flat=True).distinct()
                )
    for user in User.objects.filter(pk__in=user_ids - {None}).order_by("pk"):
        member = members.get(user.pk)
        settings = (member.role, member.include_terms, member.exclude_terms) if member else ()
        yield ArchivedPerson(user.pk, user.username, str(user), *settings)
