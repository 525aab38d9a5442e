"""Maps RIS tags to record fields. Databases disagree on where identifiers go."""

import re
from operator import itemgetter

from citesift.bibliography.authors import normalize_group_markers
from citesift.bibliography.formats.exported_details import (
    RIS_DETAIL_HEADINGS,
    RIS_EXTRA_FIELDS_HEADING,
)
from citesift.bibliography.formats.fields import format_page_range, parse_year
from citesift.bibliography.formats.registrations import detect_registration
from citesift.bibliography.formats.tags import (
    Fields,
    Tags,
    get_first_value,
    join_values,
    take_first_value,
    take_match,
)
from citesift.bibliography.identifiers import (
    find_linked_doi,
    find_noted_identifiers,
    find_registry_ids,
    parse_accession_pmid,
    parse_doi,
    parse_pmid,
)
from citesift.bibliography.reference_types import REFERENCE_TYPES, infer_reference_type

RIS_TAGS_BY_FIELD = {
    "id": "ID",
    "title": "TI T1 CT TT ST",
    "abstract": "AB N2",
    "authors": "AU+A1",
    "year": "PY Y1 DA YR",
    "journal": "JF T2 JO JA J2 J1 BT",
    "volume": "VL",
    "issue": "IS",
    "doi": "DO DI",
    "url": "UR L2",
    "keywords": "KW",
    "publication_types": "M3",
    "notes": "N1+RN",
    "language": "LA",
    "issn": "SN+BN",
    "publisher": "PB PU",
    "accession_number": "AN",
}
_CUSTOM_TAGS = "U1 U2 U3 U4 U5 C1 C2 C3 C4 C5 C6 C7 C8 M1"
_CUSTOM_TAG_SET = frozenset(_CUSTOM_TAGS.split())
_IDENTIFIER_TAGS = _CUSTOM_TAG_SET | {"PM", "L1", "L3", "L4"}
_get_identifier_sources = itemgetter("url", "accession_number", "publication_types", "notes")
_LABELLED_PMID = re.compile(r"\d{1,9} ?\[pmid\]|(?:pmid|pubmed(?: id)?):? ?\d{1,9}", re.I)
_BRACKETED_PMID = re.compile(r"\b(\d{1,9}) ?\[pmid\]", re.I)
_LABELLED_PMCID = re.compile(r"(?:pmcid:? ?)?PMC\d{1,9}(?: ?\[pmcid\])?", re.I)
_EMBASE_ACCESSION = re.compile(r"L\d{6,}")
_NOTED_PMID = re.compile(r"\bPMID: NLM(\d{1,9})\b")  # CINAHL's, for the record itself
# Ovid MEDLINE writes NLM's id of the journal if there is no issue: "101563288" or "a5o, 0370625".
_NLM_JOURNAL_ID = re.compile(r"(?:\w{3}, )?(?:\d{9}|\d{7}R?)")
_UNMISTAKABLE_NLM_JOURNAL_ID = re.compile(r"\w{3}, \d{7}R?|(?:\w{3}, )?10\d{7}|0\d{6}|\d{7}R")
_DETAIL_BY_HEADING = {heading: name for name, heading in RIS_DETAIL_HEADINGS.items()}


def take_ris_details(tags: Tags) -> Fields:
    """Remove the details that CiteSift's own export writes from `tags`, and return them."""
    details: Fields = {}
    entries = [(tag, value) for tag in ("M2", "U5") for value in tags.get(tag, ())]
    for tag, value in entries:
        lines = [line.strip().partition(": ") for line in value.split("\n")]
        if all(heading in _DETAIL_BY_HEADING for heading, _, _ in lines):
            details |= {_DETAIL_BY_HEADING[heading]: text for heading, _, text in lines}
            tags[tag].remove(value)
    for note in list(tags.get("N1", ())):
        if note.startswith(RIS_EXTRA_FIELDS_HEADING):
            details["extra_fields"] = "\n".join(map(str.strip, note.split("\n")[1:]))
            tags["N1"].remove(note)
    return details


def finish_ris_fields(tags: Tags, fields: Fields) -> None:
    type_tag = take_first_value(tags, "TY")
    fields["reference_type"] = reference_type = infer_reference_type(type_tag)
    if type_tag and type_tag != REFERENCE_TYPES[reference_type].ris:
        tags["TY"].append(type_tag)
    if not fields["title"] and type_tag in ("BOOK", "EDBOOK"):
        book_title = take_first_value(tags, "BT")
        fields["title"] = book_title or fields["journal"]
        fields["journal"] = fields["journal"] if book_title else ""
    if tags.get("PY") and not tags.get("DA"):
        tags["DA"] = tags.pop("PY")  # a full date, which an export can write back only as DA
    fields["authors"] = normalize_group_markers(fields["authors"])
    if (
        "C6" in tags
        and not parse_year(fields["year"])
        and fields["accession_number"].startswith("WOS:")
    ):
        fields["year"] = get_first_value(tags, "C6")  # the date of early access
    if "SP" in tags or "EP" in tags:
        fields["pages"] = format_page_range(
            take_first_value(tags, "SP"), take_first_value(tags, "EP")
        )
    if "\n" in fields["url"]:  # EndNote lists further links on lines of their own
        fields["url"], *other_urls = filter(None, map(str.strip, fields["url"].split("\n")))
        tags.setdefault("UR", []).extend(other_urls)
    if any(_get_identifier_sources(fields)) or not _IDENTIFIER_TAGS.isdisjoint(tags):
        _fill_identifiers(tags, fields)
    if len(fields["issue"]) > 6:
        is_from_ovid = "ovid" in f"{fields['url']} {join_values(tags, 'DB DP UR L2')}".lower()
        pattern = _NLM_JOURNAL_ID if is_from_ovid else _UNMISTAKABLE_NLM_JOURNAL_ID
        if pattern.fullmatch(fields["issue"]):
            tags.setdefault("IS", []).append(fields.pop("issue"))


def _fill_identifiers(tags: Tags, fields: Fields) -> None:
    links = f"{fields['url']} {join_values(tags, 'UR L2 L3')}"
    database = join_values(tags, "DB DP")
    _fill_doi(tags, fields, links)
    _fill_pmid(tags, fields, links, database)
    if not _CUSTOM_TAG_SET.isdisjoint(tags):
        fields["pmcid"] = take_match(tags, _CUSTOM_TAGS, _LABELLED_PMCID)
        fields["registry_ids"] = "; ".join(find_registry_ids(join_values(tags, "C3")))
        if not fields["accession_number"]:
            fields["accession_number"] = take_match(tags, "U2", _EMBASE_ACCESSION)
    for name, identifier in find_noted_identifiers(fields["notes"]).items():
        fields[name] = fields.get(name) or identifier
    if "clinicaltrials.gov" in database.lower():
        fields["nct_id"] = fields["accession_number"]
    detect_registration(fields)


def _fill_doi(tags: Tags, fields: Fields, links: str) -> None:
    if "10." in fields["publication_types"] and (doi := parse_doi(fields["publication_types"])):
        other_types = (
            name for name in fields["publication_types"].split("; ") if "10." not in name
        )
        fields["doi"], fields["publication_types"] = fields["doi"] or doi, "; ".join(other_types)
    if not fields["doi"]:
        fields["doi"] = find_linked_doi(f"{links} {join_values(tags, 'L1 L4')}")


def _fill_pmid(tags: Tags, fields: Fields, links: str, database: str) -> None:
    accession = fields["accession_number"]
    pmid_tags = "PM C5" if "Embase" in database else "PM C2" if "Scopus" in database else "PM"
    pmid = take_first_value(tags, pmid_tags) if parse_pmid(get_first_value(tags, pmid_tags)) else ""
    if not pmid and not _CUSTOM_TAG_SET.isdisjoint(tags):
        pmid = re.sub(r"\D", "", take_match(tags, _CUSTOM_TAGS, _LABELLED_PMID))
        pmid = pmid or "".join(_BRACKETED_PMID.findall(join_values(tags, _CUSTOM_TAGS))[:1])
    fields["pmid"] = (
        pmid
        or parse_accession_pmid(accession, database, f"{links} {join_values(tags, 'C3')}")
        or "".join(_NOTED_PMID.findall(fields["notes"])[:1])
    )
    if accession == fields["pmid"]:
        fields["accession_number"] = ""
