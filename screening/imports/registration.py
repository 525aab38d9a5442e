"""Registers imports, their citations, uploaded files as a source type, and the Imports tab."""

from citesift.stored_formats import StoredField, StoredSchema
from screening.imports.actions import cancel_imports
from screening.imports.job_types import READ_FILE
from screening.imports.moves.models import MovedVoter
from screening.models import (
    Citation,
    Source,
    SourceKind,
)
from screening.registries.pages import Tab, register_tab
from screening.registries.source_types import SourceType, register_source_type
from screening.registries.tables import PEOPLE, ArchiveFile, register_table

SOURCES_FILE = ArchiveFile(
    "sources",
    StoredSchema(
        "an import",
        StoredField("added_by_id"),
        StoredField("kind"),
        StoredField("state"),
        StoredField("name"),
        StoredField("database"),
        StoredField("is_register"),
        StoredField("query"),
        StoredField("options"),
        StoredField("details"),
        StoredField("problems"),
        StoredField("imported"),
        StoredField("rejected"),
        StoredField("without_abstract"),
        StoredField("decisions"),
        StoredField("is_same_search", default=False),
        StoredField("move", default={}),
        StoredField("created_at"),
        StoredField("ranked_at"),
    ),
    references={"added_by_id": PEOPLE},
)
CITATIONS_FILE = ArchiveFile(
    "citations",
    StoredSchema(
        "a citation",
        StoredField("source_id"),
        StoredField("duplicate_of_id"),
        StoredField("original_id"),
        StoredField("title"),
        StoredField("abstract"),
        StoredField("authors"),
        StoredField("year"),
        StoredField("journal"),
        StoredField("volume"),
        StoredField("issue"),
        StoredField("pages"),
        StoredField("doi"),
        StoredField("pmid"),
        StoredField("nct_id"),
        StoredField("url"),
        StoredField("keywords"),
        StoredField("publication_types"),
        StoredField("notes"),
        StoredField("reference_type", default=""),
        StoredField("language", default=""),
        StoredField("issn", default=""),
        StoredField("isbn", default=""),
        StoredField("publisher", default=""),
        StoredField("pmcid", default=""),
        StoredField("accession_number", default=""),
        StoredField("registry_ids", default=""),
        StoredField("extra_fields", default=""),
        StoredField("file_label"),
        StoredField("file_reason", default=""),
        StoredField("file_full_text_label", default=""),
        StoredField("file_full_text_reason", default=""),
        StoredField("file_history", default=""),
        StoredField("in_pilot"),
        StoredField("pilot_vote_count", default=None),
        StoredField("borrowed"),
    ),
    references={"source_id": "sources", "duplicate_of_id": "citations"},
)
MOVED_VOTERS_FILE = ArchiveFile(
    "moved_voters",
    StoredSchema(
        "a name in an imported file",
        StoredField("source_id"),
        StoredField("name"),
        StoredField("user_id"),
    ),
    references={"source_id": "sources", "user_id": PEOPLE},
)

register_table(Source, archive_file=SOURCES_FILE, before_delete=cancel_imports)
register_table(Citation, archive_file=CITATIONS_FILE)
register_table(MovedVoter, archive_file=MOVED_VOTERS_FILE, author_field="user")
register_source_type(SourceType(SourceKind.FILE.value, "File", READ_FILE))
register_tab(Tab(20, "Imports", "screening:sources", other_path="/searches/"))
