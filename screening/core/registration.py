"""Registers the audit events."""

from citesift.stored_formats import StoredField, StoredSchema
from screening.models import Event
from screening.registries.tables import PEOPLE, ArchiveFile, register_table

EVENTS_FILE = ArchiveFile(
    "events",
    StoredSchema(
        "an event",
        StoredField("actor_id"),
        StoredField("kind"),
        StoredField("text"),
        StoredField("records"),
        StoredField("created_at"),
    ),
    references={"actor_id": PEOPLE, "records": "citations"},
)

register_table(Event, archive_file=EVENTS_FILE)
