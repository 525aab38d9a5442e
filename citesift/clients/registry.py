"""Searches ClinicalTrials.gov through its API v2, one page for each request."""

import json
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from citesift.bibliography.formats.registry import parse_study
from citesift.bibliography.readers import MAX_RECORDS, ParseError
from citesift.bibliography.record import Record
from citesift.clients.connection import ApiClient
from citesift.clients.errors import IncompleteResultError, InvalidRequestError, RequestAttemptError
from citesift.clients.retries import Attempt, call_with_retries
from citesift.clients.transport import TRUNCATED_RESPONSE, build_url, send_request

SERVICE_NAME = "ClinicalTrials.gov"
INTERVAL_SECONDS = 1.0  # between requests; the registry publishes no rate limit
PAGE_SIZE = 1_000  # the registry's maximum
MAX_IDLE_PAGES = 20  # more consecutive pages without a new study mean that the tokens form a cycle
FIELDS = ",".join(
    f"protocolSection.{name}Module"
    for name in ("identification", "status", "description", "conditions")
)


@dataclass(frozen=True)
class RegistryQuery:
    term: str = ""
    condition: str = ""
    intervention: str = ""


@dataclass(frozen=True)
class PagingState:
    """The position in a search's pages. The default value is the position before the first."""

    total_count: int | None = None  # known after the first page
    page_token: str = ""
    seen_nct_ids: list[str] = field(default_factory=list)
    idle_page_count: int = 0  # consecutive pages without a new study

    @property
    def is_complete(self) -> bool:
        return self.total_count is not None and not self.page_token


@dataclass(frozen=True)
class StudyPage:
    records: list[Record]
    next_page_token: str
    total_count: int | None  # only on the first page


def count_studies(client: ApiClient, query: RegistryQuery) -> int:
    """Count the studies with one request and a short timeout, for interactive use."""
    page = _fetch_page(client.copy_with_short_timeout(), query, page_size=1, page_token="")
    return page.total_count or 0


def fetch_next_page(
    client: ApiClient, query: RegistryQuery, paging: PagingState
) -> tuple[list[Record], PagingState]:
    """Return the next page's studies that are not in `paging.seen_nct_ids`, and the new state.

    Raises IncompleteResultError if the pages end before `total_count` studies, or form a cycle.
    """
    page = _fetch_page(client, query, page_size=PAGE_SIZE, page_token=paging.page_token)
    total_count = paging.total_count or page.total_count or 0
    if total_count > MAX_RECORDS:
        raise InvalidRequestError(
            f"The search finds {total_count:,} studies, and a review can hold {MAX_RECORDS:,}. "
            "Narrow it."
        )
    seen_ids = set(paging.seen_nct_ids)
    new_records = {
        record.nct_id: record for record in page.records if record.nct_id not in seen_ids
    }
    next_paging = PagingState(
        total_count=total_count,
        page_token=page.next_page_token,
        seen_nct_ids=[*paging.seen_nct_ids, *new_records],
        idle_page_count=0 if new_records else paging.idle_page_count + 1,
    )
    seen_count = len(next_paging.seen_nct_ids)
    has_ended_early = next_paging.is_complete and seen_count < total_count
    if has_ended_early or next_paging.idle_page_count > MAX_IDLE_PAGES:
        raise IncompleteResultError(
            f"{SERVICE_NAME} counted {total_count:,} studies, but its pages gave {seen_count:,} "
            "and no proper end. It may be updating its records. Start the import again later."
        )
    return list(new_records.values()), next_paging


def parse_page(body: bytes) -> StudyPage:
    try:
        page: dict[str, Any] = json.loads(body)
        records = [parse_study(study) for study in page["studies"]]
        total_count = int(page["totalCount"]) if "totalCount" in page else None
    except (ValueError, KeyError, TypeError, AttributeError, ParseError):
        raise RequestAttemptError(TRUNCATED_RESPONSE) from None
    if not all(record.nct_id for record in records):
        raise RequestAttemptError("it sent a study without an NCT number")
    return StudyPage(records, page.get("nextPageToken") or "", total_count)


def _fetch_page(
    client: ApiClient, query: RegistryQuery, *, page_size: int, page_token: str
) -> StudyPage:
    terms = {"term": query.term, "cond": query.condition, "intr": query.intervention}
    parameters = {f"query.{key}": " ".join(text.split()) for key, text in terms.items()}
    parameters = {key: text for key, text in parameters.items() if text}
    if not parameters:
        raise InvalidRequestError(
            "The search is empty. Give a condition, an intervention or other terms."
        )
    parameters |= {"fields": FIELDS, "pageSize": str(page_size)}
    parameters |= {"pageToken": page_token} if page_token else {"countTotal": "true"}
    url = f"{build_url(client.settings.registry_url, 'studies')}?{urlencode(parameters)}"

    def request_page(attempt: Attempt) -> StudyPage:
        client.rate_limiter("registry", INTERVAL_SECONDS)
        page = parse_page(send_request(attempt, url))
        if page.total_count is None and not page_token:
            raise RequestAttemptError("its reply has no count")
        return page

    return call_with_retries(SERVICE_NAME, client, request_page)
