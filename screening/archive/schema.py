"""Defines the manifest of an archive. Each feature's `registration` defines its own files.

A new field needs a default, and a new file needs nothing. Any other change needs a new VERSION.
"""

from citesift.limits import FIELD_LIMITS, MAX_STORED_REASON_LENGTH
from citesift.stored_formats import StoredField, StoredSchema

FORMAT, VERSION = "citesift-review", 2
MANIFEST_NAME = "manifest.json"
# The whole text of each value that exceeds its field's limit. It is written, and never read.
OVERSIZED_VALUES_NAME = "oversized_values.jsonl"
# Every version has these. Any other file is absent from the archives that predate it.
REQUIRED_FILE_NAMES = ("sources", "citations", "labels", "pairs", "events")

HEADER_SCHEMA = StoredSchema(
    "the manifest", StoredField("format", str), StoredField("version", int)
)
CONTENT_SCHEMA = StoredSchema(
    "the manifest",
    StoredField("review", dict),
    StoredField("people", list),
    StoredField("counts", dict),
)
REVIEW_SCHEMA = StoredSchema(
    "the review",
    StoredField("title"),
    StoredField("question"),
    StoredField("inclusion_criteria"),
    StoredField("exclusion_criteria"),
    StoredField("reason_list", list),
    StoredField("abstract_reviewers"),
    StoredField("full_text_reviewers"),
    StoredField("pilot_size"),
    StoredField("is_blinded"),
    StoredField("is_example"),
    StoredField("created_at"),
    StoredField("stopping_rule"),
    StoredField("target_recall"),
    StoredField("confidence"),
    StoredField("stopped_at"),
    StoredField("stop_figures", dict),
)
PERSON_SCHEMA = StoredSchema(
    "a person",
    StoredField("id", int),
    StoredField("username", str),
    StoredField("name", str),
    StoredField("role", str),
    StoredField("include_terms", str),
    StoredField("exclude_terms", str),
)
# In characters, by stored key. Only version 1 has `exclusion_reasons`.
REVIEW_LIMITS = FIELD_LIMITS["review"] | {"exclusion_reasons": MAX_STORED_REASON_LENGTH}
PERSON_LIMITS = FIELD_LIMITS["user"] | FIELD_LIMITS["membership"]
