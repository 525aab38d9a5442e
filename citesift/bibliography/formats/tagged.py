"""Parses RIS, MEDLINE and the other formats in which a tag precedes each value."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from citesift.bibliography.extra_fields import ExtraEntries
from citesift.bibliography.formats.dialects import ENDNOTE, MEDLINE, RIS, Dialect
from citesift.bibliography.formats.exported_details import VERBATIM
from citesift.bibliography.formats.parse_result import ParseContext
from citesift.bibliography.formats.ris_decisions import clean_exported_notes, extract_decisions
from citesift.bibliography.formats.ris_fields import take_ris_details
from citesift.bibliography.formats.tags import (
    Tags,
    join_values,
    list_remaining_entries,
)

TRUNCATION_WARNING = (
    "The file seems to stop in the middle of this record, so later ones may be missing. "
    "Compare the number imported with the database's count."
)
# In a record whose tags are spaced properly, "CI - 1.2 to 1.9" is text, but these are still tags.
_RIS_TAGS = {"TY", "ER", "SP", "EP", *RIS.fields.field_by_tag} - {
    *("AN", "BN", "LA", "PB", "PU", "SN")  # these are also common abbreviations
}
_RECORD_START = re.compile(r"[\s\ufeff]*TY\s*[-–—]\s*[A-Z]*\s*$")
_DETAIL_TAGS = frozenset({"M2", "U5", "N1"})
_INNER_RIS_PREFIXES = frozenset(
    f"{tag}  - " for tag in _RIS_TAGS - {"TY", "ER"} | {"AD", "SN", "LA", "PB"}
)
_TEXT_TAGS = frozenset({"AB", "N2", "N1", "RN", "NO", "X", "Z", "<"})  # abstracts and notes


def read_tagged(lines: Iterable[str], dialect: Dialect, context: ParseContext) -> None:
    context.formats.append(dialect.name)
    tag_names: set[str] = set()
    was_closed = True
    for line_number, entries, is_closed, is_last in _split_records(lines, dialect):
        tags = _collect_tags(entries, dialect)
        previous_tag_names, tag_names = tag_names, set(tags)
        if dialect.end_tag and not is_closed:
            context.add_warning(
                line_number, "The record has no closing ER line. Check that it is whole."
            )
            # Some exports have no ER tags at all, which is no truncation.
            context.is_truncated |= is_last and (was_closed or not entries[-1][-1].endswith("\n"))
        elif is_last and _is_truncated(entries[-1], tag_names, previous_tag_names, dialect):
            context.add_warning(line_number, TRUNCATION_WARNING)
            context.is_truncated = True
        was_closed = is_closed
        add_tagged_record(line_number, tags, dialect, context)


def add_tagged_record(
    line_number: int,
    tags: Tags,
    dialect: Dialect,
    context: ParseContext,
    extra_entries: ExtraEntries | None = None,
) -> None:
    """Map `tags` to a record. `extra_entries` are further values, which have no tag."""
    details = take_ris_details(tags) if dialect is RIS and not _DETAIL_TAGS.isdisjoint(tags) else {}
    is_verbatim = bool(details.pop(VERBATIM, ""))
    if dialect is RIS and "N1" in tags:
        tags["N1"] = clean_exported_notes(tags["N1"], tags.get("KW", []))
    notes = tags.get("N1", [])
    for tag in _TEXT_TAGS.intersection(tags):
        if not is_verbatim and "\n" in "".join(tags[tag]):
            tags[tag] = list(map(_unwrap_lines, tags[tag]))
    links = join_values(tags, "UR L2 AN U M")
    database_field = "; ".join(tags.get("DB") or tags.get("~", ()))
    fields = dialect.fields.take_fields(tags)
    for title in tags.get(dialect.fields.choices["title"][0][0], ()):
        context.add_warning(
            line_number, f"The record has a second title, “{title[:80]}”, kept under other fields."
        )
    dialect.finish_fields(tags, fields)
    label = extract_decisions(fields, notes)
    if label is not None:
        tags.pop("LB", None)  # it repeats the decision
    if label:
        context.label_column = context.label_column or "CiteSift decisions"
    context.add_record(
        line_number,
        fields | details,
        label,
        links=links,
        database_field=database_field,
        extra_entries=list_remaining_entries(tags, dialect.extra_prefix) + (extra_entries or []),
        is_verbatim=is_verbatim,
    )


def has_wrapped_lines(text: str) -> bool:
    """Return whether the line breaks of `text` look like line wrapping, not like paragraphs."""
    lines = [line.strip() for line in text.split("\n")[:-1]]
    return (
        len(lines) > 1
        and all(50 < len(line) <= 100 for line in lines)
        and any(re.search(r"[\w,]$", line) for line in lines)
    )


def _collect_tags(entries: list[list[str]], dialect: Dialect) -> Tags:
    tags: Tags = {}
    for entry in entries:
        tag, values = entry[0], tags.setdefault(entry[0], [])
        if len(entry) == 2:
            if value := entry[1].strip():
                values.append(value)
        elif tag in dialect.list_tags:
            values += filter(None, map(str.strip, entry[1:]))
        elif value := (" " if dialect.is_wrapped else "\n").join(map(str.strip, entry[1:])).strip():
            values.append(value)
    return tags


def _unwrap_lines(text: str) -> str:
    """Replace the line breaks of line wrapping with spaces, and keep those between paragraphs."""
    return text.replace("\n", " ") if has_wrapped_lines(text) else text


def _is_truncated(
    entry: list[str], tags: set[str], previous_tags: set[str], dialect: Dialect
) -> bool:
    """Return whether the last record of a format without an end tag is incomplete.

    Complete exports end with a line break, and a MEDLINE article ends with an SO tag.
    """
    if dialect is MEDLINE and "SO" in tags:
        return False
    lacks_source = dialect is MEDLINE and "SO" in previous_tags and "BTI" not in tags
    return lacks_source or not entry[-1].endswith("\n")


def _split_records(
    lines: Iterable[str], dialect: Dialect
) -> Iterator[tuple[int, list[list[str]], bool, bool]]:
    """Yield (first line number, entries as [tag, *lines], is closed, is last) for each record."""
    match_tag, divider = dialect.tag_line.match, dialect.divider
    start_tag, end_tag = dialect.start_tag, dialect.end_tag
    is_ris = dialect is RIS
    entries: list[list[str]] = []
    start_line = indent = 0
    has_start_tag = after_divider = has_standard_spacing = False
    line_pairs = pairwise(chain(lines, [""]))
    for line_number, (line, next_line) in enumerate(line_pairs, 1):
        if entries and is_ris and line[:6] in _INNER_RIS_PREFIXES and "\ufeff" not in line:
            entries.append([line[:2], line[6:]])  # the usual line, which needs no other check
            continue
        if not entries:  # a record pasted from a mail or a page may be indented as a whole
            indent = len(line) - len(line.lstrip(" \t")) if dialect is RIS else 0
        if "\ufeff" in line:  # a byte-order mark between concatenated files
            line = line.replace("\ufeff", "")
        tag_match = (
            match_tag(line, indent) if indent and line[:indent].isspace() else match_tag(line)
        )
        if (
            tag_match
            and has_standard_spacing
            and entries
            and tag_match[0][-3:] != "  -"
            and tag_match[1] not in _RIS_TAGS
        ):
            tag_match = None
        if is_ris and tag_match and entries and tag_match[1] in ("ER", "TY") and line != "ER  - \n":
            is_regular = tag_match[0].endswith("  -") or not has_standard_spacing
            if _is_text_line(tag_match[1], line[tag_match.end() :].strip(), is_regular, next_line):
                tag_match = None
        if not tag_match:
            is_divider = bool(divider and divider.match(line))
            # EndNote's divider is a blank line, which may also separate an abstract's paragraphs.
            after_divider = is_divider or (after_divider and dialect is not ENDNOTE)
            if (
                entries
                and not after_divider
                and not (dialect is MEDLINE and _is_between_records(entries, line))
            ):
                entries[-1].append(line)
            continue
        tag = tag_match[1]
        if entries and (tag == end_tag or after_divider or (tag == start_tag and has_start_tag)):
            yield start_line, entries, tag == end_tag, False
            entries = []
        if not entries:
            start_line, has_start_tag, after_divider = line_number, False, False
            has_standard_spacing = dialect is RIS and tag_match[0].endswith("  -")
        if tag != end_tag:
            has_start_tag = has_start_tag or tag == start_tag
            entries.append([tag, line[tag_match.end() :]])
    if entries:
        yield start_line, entries, False, True


def _is_text_line(tag: str, value: str, is_regular: bool, next_line: str) -> bool:
    """Return whether a line with the `tag` ER or TY is part of a value, as "ER - positive" is.

    `is_regular` says whether the tag is spaced like the first of its record.
    """
    if tag == "TY":
        return not is_regular and not re.fullmatch(r"[A-Z]*", value)
    if (is_regular and not value) or _RECORD_START.match(value) or _RECORD_START.match(next_line):
        return False
    return bool(next_line.strip() or (value and not is_regular))


def _is_between_records(entries: list[list[str]], line: str) -> bool:
    """Return whether `line` is unindented and follows the blank line that ends a MEDLINE record."""
    return len(entries[-1]) > 2 and entries[-1][-1].isspace() and not line.startswith(" ")
