"""Registers the edits, the values that they replace, and typed records as a source type."""

from citesift.stored_formats import StoredField, StoredSchema
from screening.editing.overlay import suspend_edits
from screening.models import SourceKind
from screening.models.edit import FieldEdit, ReplacedValue
from screening.registries.regrouping import register_regroup_wrapper
from screening.registries.source_types import PrismaBox, SourceType, register_source_type
from screening.registries.tables import PEOPLE, ArchiveFile, register_table

EDITS_FILE = ArchiveFile(
    "edits",
    StoredSchema(
        "an edit",
        StoredField("citation_id"),
        StoredField("editor_id"),
        StoredField("field_name"),
        StoredField("old_value"),
        StoredField("new_value"),
        StoredField("created_at"),
    ),
    references={"citation_id": "citations", "editor_id": PEOPLE},
)
REPLACED_VALUES_FILE = ArchiveFile(
    "replaced_values",
    StoredSchema(
        "a replaced value",
        StoredField("citation_id"),
        StoredField("field_name"),
        StoredField("value"),
    ),
    references={"citation_id": "citations"},
)

register_table(FieldEdit, review_lookup="citation__review", archive_file=EDITS_FILE)
register_table(ReplacedValue, review_lookup="citation__review", archive_file=REPLACED_VALUES_FILE)
register_regroup_wrapper(suspend_edits)
register_source_type(
    SourceType(SourceKind.TYPED.value, "Typed in", job_type=None, prisma_box=PrismaBox.OTHER)
)
