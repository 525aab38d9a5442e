"""The values that CiteSift's RIS, BibTeX and CSL-JSON exports store outside standard fields.

A detail is a field that the format lacks, or the exact text of one that it would alter.
"""

from collections.abc import Mapping

from citesift.bibliography.extra_fields import ExtraEntries
from citesift.bibliography.formats.fields import CLEANERS, remove_surrogates
from citesift.bibliography.formats.parse_result import DECISION_FIELDS, ParseContext
from citesift.bibliography.formats.ris_decisions import clean_exported_notes, extract_decisions

VERBATIM = "verbatim"  # a detail that says that the record's text has no markup or line wrapping
BIBTEX_DETAIL_PREFIX = "citesift-"
CSL_DETAIL_KEY = "citesift"  # in an item's `custom` object
UNKNOWN_TYPE = "unknown"  # RIS needs a type, and has JOUR for a record without one
# RIS has each detail as a line "heading: value" in M2 or U5.
RIS_DETAIL_HEADINGS = {
    "pmid": "PMID",
    "pmcid": "PMCID",
    "nct_id": "NCT number",
    "registry_ids": "Registry numbers",
    "publication_types": "Publication types",
    "reference_type": "Reference type",
    "authors": "Authors as imported",
    VERBATIM: "Plain text",
}
RIS_EXTRA_FIELDS_HEADING = "Other fields in the imported file:"  # the first line of an N1 note

_DETAIL_FIELDS = CLEANERS.keys() - DECISION_FIELDS


def add_exported_record(
    line_number: int,
    fields: dict[str, str],
    details: Mapping[str, object],
    extra_entries: ExtraEntries,
    context: ParseContext,
    database_field: str = "",
) -> None:
    """Add a BibTeX or CSL record, with the `details` and decisions of CiteSift's export, if any."""
    notes = clean_exported_notes(fields["notes"].split("\n"), fields["keywords"].split("; "))
    fields["notes"] = "\n".join(notes)
    if label := extract_decisions(fields, notes):
        context.label_column = context.label_column or "CiteSift decisions"
    for name, value in details.items():
        if name in _DETAIL_FIELDS and isinstance(value, str):
            fields[name] = remove_surrogates(value)
    context.add_record(
        line_number,
        fields,
        label,
        links=fields.get("accession_number", ""),
        database_field=database_field,
        extra_entries=extra_entries,
        is_verbatim=VERBATIM in details,
    )


def split_keyword_list(keywords: str) -> str:
    """Return BibTeX's or CSL's `keywords` separated by "; ". Commas separate only if none does."""
    return keywords.rstrip().removesuffix(";") if ";" in keywords else keywords.replace(", ", "; ")


def format_keyword_list(keywords: list[str]) -> str:
    """Return the text from which `split_keyword_list` recovers `keywords`."""
    text = "; ".join(keywords)
    return f"{text};" if split_keyword_list(text) != text else text
