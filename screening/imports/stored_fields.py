"""Defines the stored formats of an upload's `Source.options` and of `Source.problems`."""

from citesift.bibliography.readers import ReadOptions
from citesift.stored_formats import StoredField, StoredSchema
from screening.models import Source

READ_OPTIONS_SCHEMA = StoredSchema(
    "the options of an import",
    StoredField("encoding", str, default=""),
    StoredField("title_column", str, default=""),
    StoredField("label_column", str, default=""),
    StoredField("column_fields", dict, default={}),
)
PROBLEM_SCHEMA = StoredSchema(
    "a problem of an import",
    StoredField("line", int | None),
    StoredField("reason", str),
    StoredField("rejected", bool),
)


def load_read_options(source: Source) -> ReadOptions:
    return ReadOptions(**READ_OPTIONS_SCHEMA.load_values(source.options))
