"""The tables with a key to a review or citation: how each is deleted, merged and archived."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Any

from django.db.models import Model, QuerySet

from citesift.db.operations import delete_rows
from citesift.stored_formats import StoredSchema

PEOPLE = "people"  # the name under which an archive's rows refer to users


@dataclass(frozen=True)
class ArchiveFile:
    name: str  # the archive holds `<name>.jsonl`
    schema: StoredSchema  # a row without its `id`. The model's fields check the types
    # Maps the key of an id, or of a list of ids, to the name of the file that defines those ids.
    references: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ReviewTable:
    model: type[Model]
    review_lookup: str = "review"
    archive_file: ArchiveFile | None = None  # None: derived, or bound to this site
    # A row stays on the copy that it was made for. A table that is derived per record recomputes
    # itself here, given the review and the ids of all citations whose group has changed. It is
    # also called with every group after an archive is restored.
    on_regroup: Callable[[Any, list[int]], None] | None = None
    # Receives the review before any row is deleted, to cancel jobs and delete files.
    before_delete: Callable[[Any], None] | None = None
    # The key to a user that passes from a placeholder to whoever accepts its invitation.
    author_field: str = ""
    outlives_review: bool = False  # its key to the review is set to NULL instead

    def select_rows(self, review: Model) -> QuerySet[Any]:
        return self.model._default_manager.filter(**{self.review_lookup: review})


REVIEW_TABLES: dict[type[Model], ReviewTable] = {}


def register_table(model: type[Model], **options: Any) -> None:
    """`options` are the fields of ReviewTable."""
    REVIEW_TABLES[model] = ReviewTable(model, **options)


def list_tables() -> list[ReviewTable]:
    """Return the registered tables, each after those that it has a foreign key to."""
    dependencies = {model: list_referenced_models(model) for model in REVIEW_TABLES}
    order = TopologicalSorter(dependencies).static_order()
    return [REVIEW_TABLES[model] for model in order if model in REVIEW_TABLES]


def delete_review_rows(review: Model, *, skipped_models: Collection[type[Model]] = ()) -> None:
    """Delete the rows of `review` from every table that it owns, referring tables first."""
    for table in reversed(list_tables()):
        if not table.outlives_review and table.model not in skipped_models:
            delete_rows(table.select_rows(review))


def list_referenced_models(model: type[Model]) -> Iterable[Any]:
    targets = [field.related_model for field in model._meta.concrete_fields]
    return [target for target in targets if target in REVIEW_TABLES and target is not model]


def list_archived_tables() -> list[tuple[ReviewTable, ArchiveFile]]:
    """Return the archived tables with their files, each after those that it refers to."""
    by_name = {
        file.name: (table, file) for table in REVIEW_TABLES.values() if (file := table.archive_file)
    }
    dependencies = {
        name: sorted(set(file.references.values()) - {name, PEOPLE})
        for name, (_, file) in by_name.items()
    }
    return [by_name[name] for name in TopologicalSorter(dependencies).static_order()]
