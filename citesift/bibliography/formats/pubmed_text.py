"""Parses PubMed's “Summary (text)” format, and recognises “Abstract (text)” to refuse it."""

import re
from collections.abc import Iterable, Iterator

from citesift.bibliography.formats.author_lists import normalize_author_list
from citesift.bibliography.formats.parse_result import ParseContext, ParseError
from citesift.bibliography.formats.source_lines import parse_source_line
from citesift.bibliography.reference_types import JOURNAL_ARTICLE

_ADVICE = "In PubMed, choose Save and the format “PubMed”"
_ENTRY_START = re.compile(r"[\s\ufeff]*\d+:\s")
_FIRST_ENTRY = re.compile(r"^[ \t]*\d+([:.])\s\S", re.M)
_PMID = re.compile(r"\bPMID:\s+(\d+)")
_AUTHORS = re.compile(r"(?:[^.,;]{1,60} [A-Z]{1,4}(?: Jr| Sr| \d\w\w)?[,;.])(?:(?<!\.)[^.]*\.)? ")
# PubMed abbreviates journals without full stops, so the journal is the sentence before the date.
_SOURCE = re.compile(r"(?<=[.?!] )[^.?!]{1,200}\. (?:1[89]|20)\d\d(?: [A-Z][\w -]{2,20})?[;:.]")
_DOI = re.compile(r"\bdoi: (10\.\S+)")
_PMCID = re.compile(r"\bPMCID: (PMC\d+)")
_LINKED_NOTICE = re.compile(r" (?:Erratum|Retraction|Update|Comment) (?:in|of|for|on): ")


def is_pubmed_text(head: str) -> bool:
    return bool(_FIRST_ENTRY.search(head, 0, 500) and _PMID.search(head))


def read_pubmed_text(lines: Iterable[str], head: str, context: ParseContext) -> None:
    first_entry = _FIRST_ENTRY.search(head)
    if first_entry and first_entry[1] == ".":
        raise ParseError(
            f"This is a numbered list, such as PubMed's “Abstract (text)”, whose fields cannot be "
            f"told apart. {_ADVICE}."
        )
    context.formats.append("PubMed summary")
    context.add_warning(None, f"This format has no abstracts. {_ADVICE} to get them.")
    is_complete = True
    for line_number, entry in _split_entries(lines):
        pmids = _PMID.findall(entry)
        if is_complete := bool(pmids):
            context.add_record(line_number, _parse_entry(entry) | {"pmid": pmids[-1]})
        else:
            context.reject_record(line_number, f"The entry “{entry[:50]}…” has no PMID.")
    context.is_truncated |= not is_complete


def _split_entries(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield the first line number and the unwrapped text of each entry, without its number."""
    start_line, words, can_start = 0, list[str](), True
    for line_number, line in enumerate(lines, 1):
        if can_start and (start := _ENTRY_START.match(line)):
            if start_line:
                yield start_line, " ".join(words)
            start_line, words, line = line_number, [], line[start.end() :]
        words += line.split()
        # A wrapped title may continue with "2: a trial".
        can_start = not start_line or not line.strip() or "PMID:" in words[-4:]
    if start_line:
        yield start_line, " ".join(words)


def _parse_entry(entry: str) -> dict[str, str]:
    fields = {"reference_type": JOURNAL_ARTICLE, "pmcid": "".join(_PMCID.findall(entry)[-1:])}
    citation = _LINKED_NOTICE.split(entry[: entry.index("PMID:")])[0]
    if authors := _AUTHORS.match(citation):
        names = authors[0].rstrip(". ").split("; ")  # a group follows the people after a semicolon
        fields["authors"] = "; ".join(map(normalize_author_list, names))
        citation = citation[authors.end() :]
    fields["doi"] = "".join(_DOI.findall(citation)[:1])
    sources = list(_SOURCE.finditer(citation))
    if not sources:
        return fields | {"title": citation}
    source_offset = sources[-1].start()
    fields["title"] = citation[:source_offset]
    return fields | parse_source_line(citation[source_offset:])
