"""Validates and builds PubMed queries.

PubMed evaluates operators left to right, so a user's query is always put in parentheses.
"""

import re
from collections.abc import Iterable
from datetime import date

from citesift.clients.errors import InvalidRequestError
from citesift.text import NUL

TRIAL_FILTER = '"Clinical Trial"[pt]'
MAX_QUERY_CHARACTERS = 100_000
MAX_WILDCARDS = 256
TOO_MANY_WILDCARDS = (
    f"The query has too many wildcards (*). PubMed allows {MAX_WILDCARDS} in one search. "
    "Write some of the words out, or split the search."
)
# Replaces the curly quotation marks, and deletes the invisible characters, of word processors.
TYPOGRAPHY_TRANSLATION = str.maketrans("“”„‘’", '"""\'\'', "\u200b\ufeff\u00ad" + NUL)


def clean_query(text: str) -> str:
    """Return `text` on one line. Rejects syntax that would change meaning in a longer query."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InvalidRequestError(
            f"The query is over {MAX_QUERY_CHARACTERS:,} characters long. Split it."
        )
    query = " ".join(text.translate(TYPOGRAPHY_TRANSLATION).split())
    if not query:
        raise InvalidRequestError("The query is empty. Type a PubMed search.")
    if query.count("*") > MAX_WILDCARDS:
        raise InvalidRequestError(TOO_MANY_WILDCARDS)
    if query.count('"') % 2:
        raise InvalidRequestError(
            "A quotation mark in the query has no partner. Add or remove one."
        )
    unquoted = re.sub(r'"[^"]*"', '""', query)
    if not is_balanced(unquoted):
        raise InvalidRequestError(
            "A parenthesis or bracket in the query has no partner. Add or remove one."
        )
    if history_reference := re.search(r"(?<!\w)#\d+", unquoted):
        raise InvalidRequestError(
            f"{history_reference[0]} refers to your search history on PubMed's site, which is "
            "not available here. Write that search out in its place, in parentheses."
        )
    if re.search(r"(?:^|\()\s*(?:AND|OR|NOT)\b|\b(?:AND|OR|NOT)\s*(?:\)|$)", unquoted):
        raise InvalidRequestError(
            "An AND, OR or NOT in the query lacks a term on one side. Remove it."
        )
    return query


def is_balanced(text: str) -> bool:
    expected_brackets = []
    for bracket in re.findall(r"[()\[\]]", text):
        if bracket in "([":
            expected_brackets.append(")" if bracket == "(" else "]")
        elif not expected_brackets or expected_brackets.pop() != bracket:
            return False
    return not expected_brackets


def build_range_query(query: str, low: int, high: int) -> str:
    return f"({query}) AND {low}:{high}[UID]"


def build_pmid_query(pmids: Iterable[str]) -> str:
    return " OR ".join(f"{pmid}[UID]" for pmid in pmids)


def build_negative_query(
    query: str, pool_filter: str = TRIAL_FILTER, end_date: date | None = None
) -> str:
    """Return a query for the hits of `pool_filter` that `query` does not find, to `end_date`."""
    filter_query = clean_query(pool_filter)
    if filter_query != TRIAL_FILTER:
        filter_query = f"({filter_query})"
    candidates = f"{filter_query} NOT ({clean_query(query)})"
    return f"{candidates} AND 1700/01/01:{end_date:%Y/%m/%d}[dp]" if end_date else candidates
