"""Parses the XML in which EBSCOhost delivers a whole search of CINAHL, PsycINFO or ERIC."""

from typing import TextIO

from citesift.bibliography.formats.fields import format_page_range
from citesift.bibliography.formats.parse_result import ParseContext
from citesift.bibliography.formats.tags import (
    FieldMap,
    Fields,
    Tags,
    get_first_value,
    list_remaining_entries,
    take_first_value,
)
from citesift.bibliography.formats.xml_records import (
    Element,
    collect_texts,
    has_own_text,
    iterate_xml_records,
)
from citesift.bibliography.identifiers import find_linked_doi, parse_accession_pmid
from citesift.bibliography.reference_types import parse_reference_type

# A tag is an element's name, followed for an identifier by its `type`.
_FIELDS = FieldMap(
    {
        "title": "atl",
        "abstract": "ab",
        "authors": "au",
        "year": "dt-year dt",
        "journal": "jtl btl",
        "volume": "vid",
        "issue": "iid",
        "pages": "pages",
        "doi": "ui-doi",
        "pmid": "ui-pmid",
        "url": "plink url",
        "keywords": "subj+su+keyword",
        "publication_types": "doctype",
        "language": "language",
        "issn": "issn+jid-issn+isbn",
        "publisher": "pub dissinst",
        "accession_number": "ui",
    }
)


def read_ebsco(text: TextIO, root: str, context: ParseContext) -> None:
    context.formats.append("EBSCO XML")
    for line_number, record in iterate_xml_records(text, root, "rec", context):
        header = record.find("{*}header")
        attributes = {} if header is None else dict(header.attrib)
        database = str(attributes.get("longDbName") or attributes.get("shortDbName", ""))
        tags = _collect_tags(record)
        fields = _FIELDS.take_fields(tags)
        fields["accession_number"] = str(attributes.get("uiTerm") or fields["accession_number"])
        _finish_fields(tags, fields, database)
        context.add_record(
            line_number,
            fields,
            database_field=database,
            extra_entries=[("Database", database), *list_remaining_entries(tags, "EBSCO ")],
        )


def _collect_tags(record: Element) -> Tags:
    tags: Tags = {}
    for path, element, value in collect_texts(record, has_own_text):
        tag = path.rpartition("/")[2]
        if tag in ("ui", "jid") and element.get("type"):
            tag = f"{tag}-{element.get('type', '').lower()}"
        elif tag == "au" and "bkinfo/" in path:
            tag = "book-au"
        tags.setdefault(tag, []).append(value)
    tags["dt-year"] = [year for date in record.iter("{*}dt") if (year := date.get("year"))][:1]
    return tags


def _finish_fields(tags: Tags, fields: Fields, database: str) -> None:
    if not fields["title"]:  # a whole book
        fields["title"] = take_first_value(tags, "btl") or fields["journal"]
    fields["authors"] = fields["authors"] or "; ".join(tags.pop("book-au", ()))
    first_page, page_count = take_first_value(tags, "ppf"), get_first_value(tags, "ppct")
    last_page = take_first_value(tags, "ppl")
    if not last_page and all(map(_is_page_number, (first_page, page_count))):
        last_page = str(int(first_page) + max(int(page_count) - 1, 0))
    fields["pages"] = fields["pages"] or format_page_range(first_page, last_page)
    fields["doi"] = fields["doi"] or find_linked_doi(fields["url"])
    fields["pmid"] = fields["pmid"].removeprefix("NLM") or parse_accession_pmid(
        fields["accession_number"], database, ""
    )
    other_ids = [*tags.get("ui-pmcid", ()), *tags.get("ui-other", ())]
    fields["pmcid"] = next((value for value in other_ids if value.startswith("PMC")), "")
    type_names = [*fields["publication_types"].split("; "), *tags.get("pubtype", ())]
    fields["reference_type"] = next(filter(None, map(parse_reference_type, type_names)), "")


def _is_page_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 10
