"""Registers the tag tables."""

from citesift.stored_formats import StoredField, StoredSchema
from screening.registries.tables import PEOPLE, ArchiveFile, register_table
from screening.tags.models import CitationTag, Tag

TAGS_FILE = ArchiveFile(
    "tags",
    StoredSchema("a tag", StoredField("name"), StoredField("color"), StoredField("shortcut_key")),
)
CITATION_TAGS_FILE = ArchiveFile(
    "citation_tags",
    StoredSchema(
        "a citation's tag",
        StoredField("citation_id"),
        StoredField("tag_id"),
        StoredField("stage"),
        StoredField("user_id"),
        StoredField("tool"),
        StoredField("created_at"),
    ),
    references={"citation_id": "citations", "tag_id": "tags", "user_id": PEOPLE},
)

register_table(Tag, archive_file=TAGS_FILE)
register_table(CitationTag, archive_file=CITATION_TAGS_FILE, author_field="user")
