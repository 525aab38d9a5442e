"""Parses EndNote XML, which Zotero and Mendeley also write, through the equivalent RIS tags."""

from typing import TextIO

from citesift.bibliography.formats.dialects import RIS
from citesift.bibliography.formats.fields import clean_paragraphs
from citesift.bibliography.formats.parse_result import ParseContext
from citesift.bibliography.formats.tagged import add_tagged_record
from citesift.bibliography.formats.tags import Tags
from citesift.bibliography.formats.xml_records import (
    Element,
    collect_texts,
    has_own_text,
    iterate_xml_records,
)
from citesift.bibliography.reference_types import REFERENCE_TYPES, infer_reference_type

_TAG_LIST = """
    rec-number:ID titles/title:TI titles/secondary-title:T2 titles/tertiary-title:T3
    titles/translated-title:TT titles/short-title:ST titles/alt-title:J2 periodical/full-title:JO
    periodical/abbr-1:JA contributors/authors/author:AU contributors/secondary-authors/author:A2
    contributors/tertiary-authors/author:A3 contributors/subsidiary-authors/author:A4
    auth-address:AD abstract:AB dates/year:PY dates/pub-dates/date:DA volume:VL number:IS issue:IS
    pages:SP section:M2 edition:ET keywords/keyword:KW urls/related-urls/url:UR
    urls/web-urls/url:UR urls/pdf-urls/url:L1 work-type:M3 notes:N1 research-notes:RN
    electronic-resource-num:DO accession-num:AN remote-database-name:DB
    remote-database-provider:DP language:LA isbn:SN publisher:PB pub-location:CY orig-pub:OP
    call-num:CN label:LB caption:CA access-date:Y2 num-vols:NV custom1:C1 custom2:C2 custom3:C3
    custom4:C4 custom5:C5 custom6:C6 custom7:C7 custom8:C8
"""
_TAG_BY_PATH = dict(pair.split(":") for pair in _TAG_LIST.split())
# They describe the library and its file, not the work.
_LIBRARY_PATHS = {"database", "source-app", "foreign-keys/key", "ref-type"}


def read_endnote(text: TextIO, root: str, context: ParseContext) -> None:
    context.formats.append("EndNote XML")
    for line_number, record in iterate_xml_records(text, root, "record", context):
        tags: Tags = {}
        extra_entries = []
        if type_name := next((child.get("name") for child in record.iterfind("ref-type")), None):
            reference_type = REFERENCE_TYPES.get(infer_reference_type(type_name))
            tags["TY"] = [reference_type.ris] if reference_type else []
        for path, _, value in collect_texts(record, _is_value):
            if path in _TAG_BY_PATH:
                tags.setdefault(_TAG_BY_PATH[path], []).append(clean_paragraphs(value))
            elif path not in _LIBRARY_PATHS:
                extra_entries.append((f"EndNote {path}", value))
        add_tagged_record(line_number, tags, RIS, context, extra_entries)


def _is_value(element: Element) -> bool:
    return element[0].tag == "style" or has_own_text(element)
