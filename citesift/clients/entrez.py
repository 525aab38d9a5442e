"""Calls ESearch and EFetch through Bio.Entrez, with our transport, rate limit and retries."""

import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from email import message_from_string
from io import BytesIO
from typing import Any
from urllib.parse import urlsplit
from urllib.request import Request
from urllib.response import addinfourl

from Bio import Entrez
from lxml import etree

from citesift.bibliography.formats.pubmed_xml import parse_articles
from citesift.bibliography.readers import ParseError
from citesift.bibliography.record import Record
from citesift.clients.connection import ApiClient
from citesift.clients.errors import InvalidRequestError, RequestAttemptError
from citesift.clients.queries import TOO_MANY_WILDCARDS
from citesift.clients.retries import Attempt, Result, call_with_retries
from citesift.clients.transport import (
    TRUNCATED_RESPONSE,
    build_url,
    extract_error_message,
    send_request,
)

SERVICE_NAME = "PubMed"
MAX_IDS = 9_999  # the most ids that ESearch lists for one query, even with paging
# NCBI allows 3 requests a second, or 10 with a key; the margin absorbs network jitter.
INTERVAL_SECONDS, INTERVAL_WITH_KEY_SECONDS = 0.35, 0.11
# Other errors, such as "Search Backend failed" and the rate limit, are transient.
PERMANENT_ERROR = re.compile(r"invalid|empty|syntax|cannot be larger", re.IGNORECASE)
# EFetch reports its backend's timeouts and failures under HTTP 400 or 200.
BACKEND_FAILURE = re.compile(rb"Empty Response|Status: Timeout|proxy_stream\(\)", re.IGNORECASE)
# The same message calls the search "temporarily unavailable", but no retry can succeed.
WILDCARD_ERROR = re.compile(rb"number of wildcards", re.IGNORECASE)
WARNING_TEMPLATES = {
    "PhraseNotFound": "PubMed found nothing for {} and searched without it.",
    "FieldNotFound": "PubMed does not know the field {} and ignored it.",
    "QuotedPhraseNotFound": "PubMed does not know the phrase {} and did not search for it as one.",
    "PhraseIgnored": "PubMed ignored {}.",
    "OutputMessage": "PubMed says: {}",
}

# Passes the current attempt through Bio.Entrez to `_send_entrez_request`.
_attempt: ContextVar[Attempt] = ContextVar("attempt")


@dataclass(frozen=True)
class SearchResponse:
    count: int
    pmids: list[str]
    translation: str
    warnings: list[str]


def call_esearch(
    client: ApiClient, query: str, *, start: int = 0, max_ids: int = 0
) -> SearchResponse:
    """Return the hit count of `query`, and up to `max_ids` PMIDs from the 0-based `start`."""
    return _call_utility(
        client, Entrez.esearch, parse_search, term=query, retstart=start, retmax=max_ids
    )


def call_efetch(
    client: ApiClient, pmids: Sequence[str], *, retry_if_empty: bool = False
) -> list[Record]:
    def parse_records(body: bytes) -> list[Record]:
        records = _parse_fetch(body)
        if retry_if_empty and not records:
            raise RequestAttemptError("its reply held no records")
        return records

    return _call_utility(client, Entrez.efetch, parse_records, id=",".join(pmids), retmode="xml")


def parse_search(body: bytes) -> SearchResponse:
    # Entrez.read is not used, because it downloads DTDs while it parses.
    try:
        root = etree.fromstring(body, etree.XMLParser(resolve_entities=False, load_dtd=False))
    except etree.XMLSyntaxError:
        raise RequestAttemptError(TRUNCATED_RESPONSE) from None
    count = root.findtext("Count", "").strip()
    pmids = [(element.text or "").strip() for element in root.iterfind("IdList/Id")]
    if not count.isdecimal() or not all(map(str.isdecimal, pmids)):
        raise RequestAttemptError("its reply is not a search result")
    warnings = [
        WARNING_TEMPLATES.get(element.tag, WARNING_TEMPLATES["OutputMessage"]).format(element.text)
        for element in root.xpath("ErrorList/*|WarningList/*")
        if element.text and element.text != "No items found."
    ]
    translation = root.findtext("QueryTranslation", "")
    return SearchResponse(int(count), pmids, translation, list(dict.fromkeys(warnings)))


def _parse_fetch(body: bytes) -> list[Record]:
    try:
        return parse_articles(BytesIO(body))
    except ParseError:
        raise RequestAttemptError(TRUNCATED_RESPONSE) from None


def _call_utility(
    client: ApiClient, utility: Callable, parse_body: Callable[[bytes], Result], **parameters: Any
) -> Result:
    settings = client.settings
    # Passed with each call, since Biopython's own settings are shared by all threads.
    # An `api_key` of "" would make Biopython select the faster rate.
    identification = {
        "tool": "citesift",
        "email": settings.email,
        "api_key": settings.api_key.strip() or None,
    }

    def make_request(attempt: Attempt) -> Result:
        token = _attempt.set(attempt)
        try:
            body = utility(db="pubmed", **identification, **parameters).read()
        except RequestAttemptError as error:
            raise _classify_error(error) from None
        finally:
            _attempt.reset(token)
        if message := extract_error_message(body):
            is_permanent = bool(PERMANENT_ERROR.search(message))
            raise _classify_error(
                RequestAttemptError(f'it says "{message}"', is_permanent=is_permanent, body=body)
            )
        return parse_body(body)

    return call_with_retries(SERVICE_NAME, client, make_request)


def _classify_error(error: RequestAttemptError) -> Exception:
    """Return the exception to raise. For two errors, PubMed's status and wording mislead."""
    if WILDCARD_ERROR.search(error.body):
        return InvalidRequestError(TOO_MANY_WILDCARDS)
    if BACKEND_FAILURE.search(error.body):
        return RequestAttemptError("its own server timed out or failed")
    return error


def _send_entrez_request(request: Request) -> addinfourl:
    """Send Biopython's `request` to `eutils_url` as a POST, which keeps the key out of URLs."""
    # Disables Biopython's rate limiter, which is per process and not thread-safe.
    Entrez._open.previous = 0
    attempt = _attempt.get()
    client = attempt.client
    settings, url_parts = client.settings, urlsplit(request.full_url)
    url = build_url(settings.eutils_url, url_parts.path.rpartition("/")[2])
    client.rate_limiter(
        "pubmed", INTERVAL_WITH_KEY_SECONDS if settings.api_key.strip() else INTERVAL_SECONDS
    )
    form_body = request.data if isinstance(request.data, bytes) else url_parts.query.encode()
    body = send_request(attempt, url, form_body)
    return addinfourl(BytesIO(body), message_from_string("Content-Type: text/xml"), url)


Entrez.urlopen = _send_entrez_request  # type: ignore[assignment]
Entrez.max_tries = 1  # Biopython would retry without a delay
