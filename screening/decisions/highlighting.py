"""Splits an abstract into sections, and highlights a reviewer's terms."""

import re
from functools import lru_cache

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

HEADING_FIRST_WORDS = (
    "abstract|aims?|background|conclusions?|context|data|design|discussion|eligibility|evidence|"
    "exposures?|findings|funding|hypothesis|implications|importance|interpretation|interventions?|"
    "introduction|limitations|main|materials?|measurements|measures|methodology|methods?|"
    "objectives?|outcomes?|participants|patients|population|primary|purpose|rationale|results?|"
    "search|selection|settings?|significance|study|subjects|summary|trial|authors|clinical"
)
HEADING_PATTERN = re.compile(
    rf"""
    (?: ^[ \t]* (?P<own_line> [A-Z][A-Z ,&/'()-]{{3,60}} )   # any capitals that open a line
      | (?:^|(?<=[.!?)\]%]))[ \t]{{0,3}}                     # or a usual one that opens a sentence
        (?P<usual> (?=[A-Z])(?i:{HEADING_FIRST_WORDS})
                   (?:[ ,/&'()-]{{1,3}}[A-Za-z]{{1,14}}){{0,4}} \)? )
    ) :(?=\s|[A-Z])\s*
    """,
    re.VERBOSE | re.MULTILINE,
)
MAX_TERMS = 300


def split_sections(abstract: str) -> list[tuple[str, str]]:
    """Return (heading, text) pairs. Text before the first heading has an empty heading."""
    sections, heading, start = [], "", 0
    for match in HEADING_PATTERN.finditer(abstract) if ":" in abstract else ():
        sections.append((heading, abstract[start : match.start()].strip()))
        heading, start = match["own_line"] or match["usual"], match.end()
    sections.append((heading, abstract[start:].strip()))
    return [section for section in sections if any(section)]


@lru_cache(maxsize=256)
def compile_term_pattern(include_terms: str, exclude_terms: str) -> re.Pattern[str] | None:
    """Compile a pattern for whole words and phrases, in which * matches any word characters.

    Where terms overlap, the longest one matches. Returns None if there are no terms.
    """
    terms = [
        (term.strip(' \t\r"“”'), kind)
        for text, kind in ((include_terms, "i"), (exclude_terms, "e"))
        for term in re.split(r"[,;\n]", text)[:MAX_TERMS]
        if re.search(r"\w", term)
    ]
    terms.sort(key=lambda entry: -len(entry[0]))
    alternatives = [
        f"(?P<{kind}{index}>{build_term_regex(term)})" for index, (term, kind) in enumerate(terms)
    ]
    return (
        re.compile(rf"(?<!\w)(?:{'|'.join(alternatives)})(?!\w)", re.IGNORECASE) if terms else None
    )


def build_term_regex(term: str) -> str:
    def build_word_regex(word: str) -> str:
        # At most two wildcards a word, each of bounded length, so that matching stays quick.
        return r"\w{0,30}".join(map(re.escape, re.split(r"\*+", word, maxsplit=2)))

    return r"[\s‐-]+".join(map(build_word_regex, re.split(r"[\s-]+", term.strip("-"))))


def highlight_terms(text: str, include_terms: str, exclude_terms: str) -> SafeString:
    pattern = compile_term_pattern(include_terms, exclude_terms)
    fragments, start = [], 0
    for match in pattern.finditer(text) if pattern else ():
        kind = "include" if str(match.lastgroup).startswith("i") else "exclude"
        fragments += [escape(text[start : match.start()]), f'<mark class="{kind}">']
        fragments += [escape(match[0]), "</mark>"]
        start = match.end()
    return mark_safe("".join([*fragments, escape(text[start:])]))
