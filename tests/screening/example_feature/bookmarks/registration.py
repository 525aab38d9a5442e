from screening.bookmarks.actions import recompute_bookmark_counts
from screening.bookmarks.job_types import IMPORT_SAMPLE
from screening.bookmarks.models import Bookmark, BookmarkCount

from citesift.stored_formats import StoredField, StoredSchema
from screening.registries.pages import Tab, register_tab
from screening.registries.source_types import SourceType, register_source_type
from screening.registries.tables import PEOPLE, ArchiveFile, register_table

BOOKMARKS_FILE = ArchiveFile(
    "bookmarks",
    StoredSchema(
        "a bookmark", StoredField("citation_id"), StoredField("user_id"), StoredField("note")
    ),
    references={"citation_id": "citations", "user_id": PEOPLE},
)

register_table(Bookmark, review_lookup="citation__review", archive_file=BOOKMARKS_FILE)
register_table(
    BookmarkCount, review_lookup="citation__review", on_regroup=recompute_bookmark_counts
)
register_source_type(SourceType("sample", "Sample import", IMPORT_SAMPLE))
register_tab(Tab(75, "Bookmarks", "screening:bookmarks"))
