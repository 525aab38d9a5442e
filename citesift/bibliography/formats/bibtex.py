"""Parses BibTeX and BibLaTeX entry by entry, so that a syntax error rejects only one entry.

bibtexparser 2.1 is not used because it loses records. It reports an entry with a repeated field or
citation key as a failed block (44 of 57 entries in one ScienceDirect export), and cannot parse an
entry with no key or with a doubled comma.
"""

import re
from collections.abc import Iterable, Iterator

from citesift.bibliography.authors import mark_group_name
from citesift.bibliography.extra_fields import BIBTEX_PREFIX
from citesift.bibliography.formats.exported_details import (
    BIBTEX_DETAIL_PREFIX,
    VERBATIM,
    add_exported_record,
    split_keyword_list,
)
from citesift.bibliography.formats.latex import convert_latex
from citesift.bibliography.formats.parse_result import ParseContext
from citesift.bibliography.formats.tags import (
    FieldMap,
    get_first_value,
    list_remaining_entries,
    take_first_value,
)
from citesift.bibliography.identifiers import find_linked_doi, find_noted_identifiers
from citesift.bibliography.reference_types import REFERENCE_TYPES, infer_reference_type

BIBTEX_FIELDS = FieldMap(
    {
        "title": "title",
        "abstract": "abstract",
        "authors": "author",
        "year": "year date earlyaccessdate early-access-date",
        "journal": "journal journaltitle booktitle",
        "volume": "volume",
        "issue": "number issue",
        "pages": "pages",
        "doi": "doi",
        "pmid": "pmid pubmed_id pubmed-id",
        "url": "url",
        "keywords": "keywords+keyword+author_keywords+keywords-plus",
        "publication_types": "type document_type",
        "notes": "note+annote+annotation+comment",
        "language": "language",
        "issn": "issn+eissn",
        "isbn": "isbn",
        "publisher": "publisher school institution",
        "pmcid": "pmcid pmc",
        "accession_number": "accession_number unique-id",
    }
)
ENTRY_TYPE_NAME = "entry type"  # of the extra field with a type that is not the usual one
_KEYWORD_NAMES = BIBTEX_FIELDS.choices["keywords"][0]
_ENTRY_START = re.compile(r"[\s\ufeff]*@([A-Za-z]+)\s*[{(]")
_CITATION_KEY = re.compile(r"([^,={}]*),")
_FIELD_NAME = re.compile(r"(?:[\s,]|%[^\n]*)*+([\w:.+-][\w:.+/ \xa0-]*+)\s*=\s*")
_ENTRY_END = re.compile(r"(?:[\s,]|%[^\n]*)*+[})]")
_UNQUOTED_VALUE = re.compile(r"[^\s,#{}()\"]*")
_CONCATENATION = re.compile(r"\s*#\s*")
_DELIMITER = re.compile(r'\\.|[{}"]', re.S)

_BRACED_NAME = re.compile(r"\{(?:[^{}]|\{[^{}]*\})*\}")
# An "and" inside braces is part of a group's name.
_AUTHOR_SEPARATOR = re.compile(rf"{_BRACED_NAME.pattern}| and ")

EntryValues = dict[str, list[str]]


class BibtexSyntaxError(Exception):
    """An entry is malformed. The message completes the sentence "The entry ..."."""


def read_bibtex(lines: Iterable[str], context: ParseContext) -> None:
    context.formats.append("BibTeX")
    macros: dict[str, str] = {}
    is_unclosed = False
    for line_number, entry in _split_entries(lines):
        offset, is_unclosed = 0, False
        while start := _ENTRY_START.match(entry, offset):
            entry_type, key = start[1].lower(), _CITATION_KEY.match(entry, start.end())
            if entry_type in ("comment", "preamble"):
                break
            try:
                values, offset = _parse_values(entry, (key or start).end(), macros)
            except BibtexSyntaxError as error:
                context.reject_record(
                    line_number, f"The entry “{entry[offset : offset + 50].strip()}…” {error}."
                )
                is_unclosed = entry.count("{") > entry.count("}")
                break
            if entry_type == "string":
                macros |= {name: texts[0][:1000] for name, texts in values.items()}
            else:
                _add_entry(line_number, entry_type, key[1] if key else "", values, context)
    context.is_truncated |= is_unclosed  # the last entry has an unclosed brace


def _split_entries(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield (line number, text) from each line that starts an entry up to the next such line."""
    start_line, parts = 0, list[str]()
    for line_number, line in enumerate(lines, 1):
        # Concatenated exports have "}@article{" on one line.
        closing = "}" if line.startswith("}") else ""
        if "@" in line and _ENTRY_START.match(line, len(closing)):
            yield start_line, "".join(parts) + closing
            start_line, parts = line_number, [line.removeprefix(closing)]
        elif parts:
            parts.append(line)
    yield start_line, "".join(parts)


def _parse_values(entry: str, offset: int, macros: dict[str, str]) -> tuple[EntryValues, int]:
    """Parse the fields of `entry` from `offset`. Return their values and the end offset."""
    values: EntryValues = {}
    while name := _FIELD_NAME.match(entry, offset):
        operand, offset = _parse_operand(entry, name.end(), macros)
        operands = [operand]
        while concatenation := _CONCATENATION.match(entry, offset):
            operand, offset = _parse_operand(entry, concatenation.end(), macros)
            operands.append(operand)
        values.setdefault("-".join(name[1].lower().split()), []).append("".join(operands))
    if not (end := _ENTRY_END.match(entry, offset)):
        raise BibtexSyntaxError("is cut short, or has a brace or comma out of place")
    return values, end.end()


def _parse_operand(entry: str, offset: int, macros: dict[str, str]) -> tuple[str, int]:
    """Parse one operand of "#" (braced, quoted, number or macro). Return it and the end offset."""
    opening = entry[offset : offset + 1]
    if opening not in ("{", '"'):
        word = unquoted[0] if (unquoted := _UNQUOTED_VALUE.match(entry, offset)) else ""
        return macros.get(word.lower(), word), offset + len(word)
    closing, depth = "}" if opening == "{" else '"', 0
    for delimiter in _DELIMITER.finditer(entry, offset + 1):
        if delimiter[0] == closing and not depth:
            return entry[offset + 1 : delimiter.start()], delimiter.end()
        depth += (delimiter[0] == "{") - (delimiter[0] == "}")
    raise BibtexSyntaxError("is cut short, or has a brace that is never closed")


def _add_entry(
    line_number: int, entry_type: str, key: str, values: EntryValues, context: ParseContext
) -> None:
    details = {
        name.removeprefix(BIBTEX_DETAIL_PREFIX): convert_latex(values.pop(name)[0])
        for name in list(values)
        if name.startswith(BIBTEX_DETAIL_PREFIX)
    }
    tags = {
        name: [_convert_value(name, text).strip() for text in texts if text.strip()]
        for name, texts in values.items()
    }
    if not tags.get("title") and tags.get("booktitle"):
        tags["title"] = tags["booktitle"][:1]
    database_field = get_first_value(tags, "source")
    fields = BIBTEX_FIELDS.take_fields(tags)
    if VERBATIM not in details:
        # A single line break after at most 100 characters is line wrapping, not a paragraph break.
        fields["abstract"] = re.sub(r"(?m)^(.{1,100})\n(?!\n)[ \t]*", r"\1 ", fields["abstract"])
    if get_first_value(tags, "eprinttype").lower() == "pubmed" and not fields["pmid"]:
        fields["pmid"] = take_first_value(tags, "eprint")
    for name, identifier in find_noted_identifiers(fields["notes"]).items():
        fields[name] = fields[name] or identifier
    fields["doi"] = fields["doi"] or find_linked_doi(fields["url"])
    fields["id"], fields["reference_type"] = key, infer_reference_type(entry_type)
    if entry_type != REFERENCE_TYPES[fields["reference_type"]].bibtex:
        tags[ENTRY_TYPE_NAME] = [entry_type]
    add_exported_record(
        line_number,
        fields,
        details,
        list_remaining_entries(tags, BIBTEX_PREFIX),
        context,
        database_field=database_field,
    )


def _convert_value(name: str, latex: str) -> str:
    """Convert the value of the field `name` to the form that `Record` specifies."""
    if name in ("doi", "url"):
        return re.sub(r"\\url|[\\{}]", "", latex)
    if name == "author":
        names = _AUTHOR_SEPARATOR.sub(_replace_author_separator, " ".join(latex.split()))
        return "; ".join(map(_convert_author, names.split("\n")))
    text = convert_latex(latex)
    if name == "pages":
        return normalize_page_dashes(text)
    return split_keyword_list(text) if name in _KEYWORD_NAMES else text


def normalize_page_dashes(pages: str) -> str:
    return re.sub(r" ?[–—-] ?", "-", pages)


def _convert_author(latex: str) -> str:
    name = convert_latex(latex)
    return mark_group_name(name) if _BRACED_NAME.fullmatch(latex) else name


def _replace_author_separator(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith("{") else "\n"
