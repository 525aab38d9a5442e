"""Recognises the records that are trial registrations, and fills in their registry numbers."""

import re
from collections.abc import Sequence

from citesift.bibliography.formats.databases import CLINICAL_TRIALS
from citesift.bibliography.identifiers import NCT_ID, find_registry_ids
from citesift.bibliography.record import Record
from citesift.bibliography.reference_types import REGISTRATION

_CENTRAL_TYPE = re.compile(r"trial registry record", re.I)


def mark_registration(fields: dict[str, str], registry_id: str, other_ids: str = "") -> None:
    """Mark `fields` as the registration `registry_id`. `other_ids` is text with its other ids."""
    registry_id = registry_id.strip()
    registry_ids = [registry_id, *find_registry_ids(other_ids)]
    fields["reference_type"] = REGISTRATION
    fields["registry_ids"] = "; ".join(filter(None, dict.fromkeys(registry_ids)))
    if NCT_ID.fullmatch(registry_id):
        fields["nct_id"] = registry_id


def detect_registration(fields: dict[str, str]) -> None:
    """Mark `fields` as a registration if they have their own NCT number, or CENTRAL's type."""
    cited_ids = fields.get("registry_ids", "")
    if own_ids := NCT_ID.findall(fields.get("nct_id", "").upper()):
        mark_registration(fields, own_ids[0], cited_ids)
    elif _CENTRAL_TYPE.search(fields.get("publication_types", "")):
        # CENTRAL gives the number as the author, and the registry's page as the journal.
        own_ids = find_registry_ids(f"{fields.get('authors')} {fields.get('journal')} {cited_ids}")
        mark_registration(fields, own_ids[0] if own_ids else "", cited_ids)


def infer_register(records: Sequence[Record]) -> str | None:
    """Return the name of the register that `records` come from, or "" if it is not known.

    Returns None if they come from a database. CENTRAL is one, although it holds registrations.
    """
    if not all(
        (record.nct_id or record.reference_type == REGISTRATION)
        and not _CENTRAL_TYPE.search(record.publication_types)
        for record in records
    ):
        return None
    return CLINICAL_TRIALS if all(record.nct_id for record in records) else ""
