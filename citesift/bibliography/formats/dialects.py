"""Defines each tagged format as a `Dialect`: its syntax and its mapping from tags to fields."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from citesift.bibliography.authors import mark_group_name
from citesift.bibliography.extra_fields import RIS_PREFIX
from citesift.bibliography.formats.author_lists import normalize_author_list
from citesift.bibliography.formats.fields import format_page_range, split_abstract_sections
from citesift.bibliography.formats.markup import unescape_entities
from citesift.bibliography.formats.ris_fields import RIS_TAGS_BY_FIELD, finish_ris_fields
from citesift.bibliography.formats.source_lines import fill_from_source_line, parse_source_line
from citesift.bibliography.formats.tags import (
    FieldMap,
    Fields,
    Tags,
    get_first_value,
    join_values,
    take_first_value,
)
from citesift.bibliography.identifiers import (
    find_linked_doi,
    find_registry_ids,
    parse_accession_pmid,
    parse_doi,
)
from citesift.bibliography.reference_types import (
    JOURNAL_ARTICLE,
    parse_reference_type,
)

RETRACTED = "Retracted Publication"


@dataclass(frozen=True)
class Dialect:
    name: str
    signature: re.Pattern[str]  # matches near the start of a file in this format
    tag_line: re.Pattern[str]  # matches up to the value; group 1 is the tag
    fields: FieldMap
    finish_fields: Callable[[Tags, Fields], None]  # applies rules that `fields` cannot express
    extra_prefix: str  # precedes an unmapped tag in `Record.extra_fields`
    start_tag: str = ""  # occurs once in each record
    end_tag: str = ""
    divider: re.Pattern[str] | None = None  # a line that separates records
    is_wrapped: bool = False  # line breaks inside a value are only line wrapping
    # Tags with one list item on each line. A line break in any other tag's value is kept or joined.
    list_tags: frozenset[str] = frozenset()


def _finish_medline(tags: Tags, fields: Fields) -> None:
    identifiers = [*tags.get("LID", ()), *tags.get("AID", ())]
    fields["doi"] = next((value for value in identifiers if "[doi]" in value), "")
    for tag in tags.keys() & {"LID", "AID"}:
        tags[tag] = [value for value in tags[tag] if value != fields["doi"]]
    if "FAU" in tags:
        tags.pop("AU", None)  # the same names, abbreviated
    fields["authors"] = _take_authors(tags, "FAU AU", "CN")
    fields["abstract"] = split_abstract_sections(fields["abstract"])
    fields["registry_ids"] = "; ".join(find_registry_ids(join_values(tags, "SI")))
    if "RIN" in tags and RETRACTED not in fields["publication_types"]:
        fields["publication_types"] = f"{fields['publication_types']}; {RETRACTED}".lstrip("; ")
    if "BTI" not in tags:
        fields["reference_type"] = JOURNAL_ARTICLE
        return
    book_title = take_first_value(tags, "BTI")
    fields["reference_type"] = "book-chapter" if fields["title"] else "book"
    fields["title"] = fields["title"] or book_title
    fields["journal"] = fields["journal"] or book_title


def _take_authors(tags: Tags, person_tags: str, group_tag: str) -> str:
    people = next((tags.pop(tag) for tag in person_tags.split() if tag in tags), [])
    return "; ".join([*people, *map(mark_group_name, tags.pop(group_tag, ()))])


def _finish_ovid(tags: Tags, fields: Fields) -> None:
    source_line = get_first_value(tags, "SO")
    if not fields["journal"] and not parse_source_line(source_line):
        source_line = source_line.partition(". ")[0]
    fill_from_source_line(fields, source_line)
    fields["year"] = fields["year"] or "".join(
        re.findall(r", (\d{4})\b", get_first_value(tags, "SO"))[-1:]
    )
    fields["pmid"] = take_first_value(tags, "PM").partition(" ")[0] or parse_accession_pmid(
        fields["accession_number"], get_first_value(tags, "DB ST"), ""
    )
    fields["reference_type"] = parse_reference_type(fields["publication_types"].partition(";")[0])
    fields["registry_ids"] = "; ".join(find_registry_ids(join_values(tags, "CN SA SL")))


def _finish_wos(tags: Tags, fields: Fields) -> None:
    fields["pages"] = format_page_range(take_first_value(tags, "BP"), take_first_value(tags, "EP"))
    if "AF" in tags:
        tags.pop("AU", None)  # the same names, abbreviated
    fields["authors"] = _take_authors(tags, "AF AU", "CA")


def _finish_endnote(tags: Tags, fields: Fields) -> None:
    links = f"{fields['url']} {join_values(tags, 'U')}"
    has_doi = parse_doi(get_first_value(tags, "R"))
    fields["doi"] = take_first_value(tags, "R") if has_doi else find_linked_doi(links)
    fields["pmid"] = parse_accession_pmid(
        fields["accession_number"], join_values(tags, "W ~"), links
    )
    if get_first_value(tags, "2").startswith("PMC"):
        fields["pmcid"] = take_first_value(tags, "2")


def _finish_refworks(tags: Tags, fields: Fields) -> None:
    fields["authors"] = normalize_author_list(fields["authors"])
    fields["keywords"] = re.sub(r" *[;；] *", "; ", unescape_entities(fields["keywords"])).rstrip(
        "; "
    )
    fields["pages"] = format_page_range(take_first_value(tags, "SP"), take_first_value(tags, "OP"))
    links = f"{fields['url']} {join_values(tags, 'UL LK')}"
    fields["doi"] = fields["doi"] or find_linked_doi(links)
    fields["pmid"] = fields["pmid"] or parse_accession_pmid(
        fields["accession_number"], join_values(tags, "DB"), links
    )


RIS = Dialect(
    name="RIS",
    signature=re.compile(r"^[ \t]*(TY|ER)[ \t\xa0]{0,4}[-–—](\s|$)", re.M),
    tag_line=re.compile(r"([A-Z][A-Z0-9])(?:  -|[ \t\xa0]{0,4}[-–—](?=\s|$))"),
    start_tag="TY",
    end_tag="ER",
    fields=FieldMap(RIS_TAGS_BY_FIELD),
    finish_fields=finish_ris_fields,
    extra_prefix=RIS_PREFIX,
    list_tags=frozenset({"AU", "A1", "KW", "M3"}),
)
MEDLINE = Dialect(
    name="MEDLINE",
    signature=re.compile(r"^PMID- ?\d", re.M),
    tag_line=re.compile(r"(?=[A-Z ]{4}-)([A-Z]{2,4}) *-"),
    start_tag="PMID",
    is_wrapped=True,
    fields=FieldMap(
        {
            "title": "TI TT",
            "abstract": "AB OAB",
            "year": "DP",
            "journal": "JT TA",
            "volume": "VI",
            "issue": "IP",
            "pages": "PG",
            "pmid": "PMID",
            "keywords": "MH+OT",
            "publication_types": "PT",
            "language": "LA",
            "issn": "IS+ISBN",
            "publisher": "PB",
            "pmcid": "PMC",
        }
    ),
    extra_prefix="MEDLINE ",
    finish_fields=_finish_medline,
)
OVID = Dialect(
    name="Ovid tagged",
    signature=re.compile(r"^<\d+\.? ?>\s*\n[A-Z]{2} {1,2}- (?<!TY  - )", re.M),
    tag_line=re.compile(r"([A-Z][A-Z0-9])  -"),
    divider=re.compile(r"<\d+\.? ?>\s*$"),
    fields=FieldMap(
        {
            "title": "TI OT",
            "abstract": "AB",
            "authors": "FA AU",
            "year": "YR DP",
            "journal": "JN",
            "volume": "VO",
            "issue": "IP",
            "pages": "PG",
            "doi": "DO DI",
            "url": "UR",
            "keywords": "MH+SH+KW+KF",
            "publication_types": "PT",
            "language": "LG",
            "issn": "IS+IB",
            "publisher": "PB",
            "accession_number": "UI",
        }
    ),
    extra_prefix="Ovid ",
    list_tags=frozenset({"FA", "AU", "MH", "SH", "KW", "KF", "PT"}),
    finish_fields=_finish_ovid,
)
WEB_OF_SCIENCE = Dialect(
    name="Web of Science plain text",
    signature=re.compile(r"^PT [A-Z] *\n[A-Z][A-Z0-9] \S", re.M),
    tag_line=re.compile(r"(?!FN |VR |EF\s*$)([A-Z][A-Z0-9])(?= |$)"),
    start_tag="PT",
    end_tag="ER",
    is_wrapped=True,
    fields=FieldMap(
        {
            "title": "TI",
            "abstract": "AB",
            "year": "PY EA PD",
            "journal": "SO",
            "volume": "VL",
            "issue": "IS",
            "doi": "DI",
            "pmid": "PM",
            "keywords": "DE+ID",
            "publication_types": "DT",
            "reference_type": "PT",
            "language": "LA",
            "issn": "SN+EI+BN",
            "publisher": "PU",
            "accession_number": "UT",
        }
    ),
    extra_prefix="Web of Science ",
    list_tags=frozenset({"AF", "AU", "CA", "CR"}),
    finish_fields=_finish_wos,
)
ENDNOTE = Dialect(
    name="EndNote tagged",
    signature=re.compile(r"^%[0TA] .*\n%[A-Z0-9] ", re.M),
    tag_line=re.compile(r"%(\S)(?= |$)"),
    start_tag="0",
    divider=re.compile(r"\s*$"),
    fields=FieldMap(
        {
            "title": "T",
            "abstract": "X",
            "authors": "A",
            "year": "D 8",
            "journal": "J B",
            "volume": "V",
            "issue": "N",
            "pages": "P",
            "url": "U",
            "keywords": "K",
            "publication_types": "9",
            "notes": "Z+<",
            "reference_type": "0",
            "language": "G",
            "issn": "@",
            "publisher": "I",
            "accession_number": "M",
        }
    ),
    extra_prefix="EndNote %",
    list_tags=frozenset({"A", "K", "9", "U"}),
    finish_fields=_finish_endnote,
)
# A tag is followed only by a space, so only documented tags count, and a type is capitalised.
_REFWORKS_TYPE = r"RT(?=[ \t\xa0]+[A-Z][A-Za-z]+(?:[ \xa0,/]+\(?[A-Za-z]+\)?){0,3}[ \t\xa0]*$)"
REFWORKS = Dialect(
    name="RefWorks tagged",
    signature=re.compile(rf"^{_REFWORKS_TYPE}.*\n+[A-Z][A-Z0-9]\s", re.M),
    tag_line=re.compile(
        rf"({_REFWORKS_TYPE}|A[1-6BDNV]|T[1-3]|U[1-9L]|U1[0-5]|K1|S[FLNPRT]|I[DPS]|J[FO]|YR|FD|"
        r"VO|vo|O[LPT]|NO|ED|P[BP]|PMC?ID|L[AKL]|C[LNR]|D[BOS]|RD|W[TVP])(?=\s|$)"
    ),
    start_tag="RT",
    fields=FieldMap(
        {
            "id": "ID",
            "title": "T1 OT ST",
            "abstract": "AB",
            "authors": "A1",
            "year": "YR FD",
            "journal": "JF JO T2",
            "volume": "VO vo",  # CNKI writes it in lower case
            "issue": "IS",
            "doi": "DO",
            "pmid": "PMID",
            "url": "UL LK",
            "keywords": "K1",
            "notes": "NO",
            "reference_type": "RT",
            "language": "LA",
            "issn": "SN",
            "publisher": "PB",
            "pmcid": "PMCID",
            "accession_number": "AN",
        }
    ),
    extra_prefix="RefWorks ",
    list_tags=frozenset({"A1", "K1"}),
    finish_fields=_finish_refworks,
)
DIALECTS = (RIS, MEDLINE, OVID, WEB_OF_SCIENCE, ENDNOTE, REFWORKS)
