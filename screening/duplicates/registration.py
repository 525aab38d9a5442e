"""Registers the candidate pairs and the Duplicates tab."""

from citesift.stored_formats import StoredField, StoredSchema
from screening.models import (
    Pair,
    Role,
)
from screening.registries.pages import Tab, register_tab
from screening.registries.tables import PEOPLE, ArchiveFile, register_table

PAIRS_FILE = ArchiveFile(
    "pairs",
    StoredSchema(
        "a pair",
        StoredField("first_id"),
        StoredField("second_id"),
        StoredField("state"),
        StoredField("reason"),
        StoredField("one_side"),
        StoredField("chosen_by_id", default=None),
        StoredField("chosen_at", default=None),
    ),
    references={
        "first_id": "citations",
        "second_id": "citations",
        "one_side": "citations",
        "chosen_by_id": PEOPLE,
    },
)

register_table(Pair, archive_file=PAIRS_FILE)
register_tab(Tab(30, "Duplicates", "screening:duplicates", Role.REVIEWER))
