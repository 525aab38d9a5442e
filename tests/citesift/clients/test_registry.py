import json
from dataclasses import asdict, replace

import pytest

from citesift.clients.errors import (
    IncompleteResultError,
    InvalidRequestError,
    RequestRejectedError,
    ServiceUnavailableError,
)
from citesift.clients.registry import PagingState, RegistryQuery, count_studies, fetch_next_page
from tests.fakes.registry import FakeRegistry, build_study
from tests.fakes.server import FAULTS, FakeResponse

GOUT = RegistryQuery(condition="gout")
NCT_IDS = [f"NCT{number:08}" for number in range(1, 26)]


@pytest.fixture
def registry():
    studies = [build_study(number, "Cherry juice", condition="Gout") for number in range(1, 26)]
    with FakeRegistry([*studies, build_study(99, "Asthma")], page_cap=10) as server:
        yield server


def import_all(client):
    """Return the NCT numbers of all pages, with the state serialized between them."""
    nct_ids, paging = [], PagingState()
    while not paging.is_complete:
        records, paging = fetch_next_page(client, GOUT, paging)
        nct_ids += [record.nct_id for record in records]
        paging = PagingState(**json.loads(json.dumps(asdict(paging))))
    return nct_ids


def create_page_response(studies, **fields):
    return FakeResponse(json.dumps({"studies": studies, **fields}), 200, "application/json")


def test_counts_by_condition_intervention_and_term(registry):
    assert (
        count_studies(registry.create_client(), RegistryQuery("juice", " gout\n", "cherry")) == 25
    )
    parameters = registry.requests[0].parameters
    assert [parameters[f"query.{key}"] for key in ("term", "cond", "intr")] == [
        "juice",
        "gout",
        "cherry",
    ]
    assert count_studies(registry.create_client(), RegistryQuery("fleegle")) == 0


def test_pages_through_every_study_at_one_request_a_second(registry):
    limiter_calls = []
    client = replace(
        registry.create_client(api_key="secret"),
        rate_limiter=lambda *arguments: limiter_calls.append(arguments),
    )
    assert import_all(client) == NCT_IDS
    assert limiter_calls == [("registry", 1)] * 3
    assert "secret" not in str(registry.requests)


def test_an_empty_page_and_a_repeated_study_lose_and_double_nothing(registry):
    registry.inject_fault(create_page_response([], nextPageToken="after-8"), after=1)
    assert import_all(registry.create_client()) == NCT_IDS


@pytest.mark.parametrize(
    "response", [create_page_response([]), create_page_response([], nextPageToken="after-10")]
)
def test_pages_that_end_early_or_never_are_an_error(registry, response):
    registry.inject_fault(response, after=1, times=50)
    with pytest.raises(IncompleteResultError, match="counted 25 studies, but its pages gave 10"):
        import_all(registry.create_client())


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_retried_and_then_reported(registry, fault):
    timeout = 0.3 if fault in ("hang", "trickle") else 20
    registry.inject_fault(fault, after=1)
    assert import_all(registry.create_client(timeout_seconds=timeout)) == NCT_IDS
    registry.inject_fault(fault)
    with pytest.raises(ServiceUnavailableError, match=r"ClinicalTrials\.gov"):
        import_all(registry.create_client(timeout_seconds=timeout, retry_delays_seconds=()))


def test_a_rejection_shows_the_registrys_message(registry):
    with pytest.raises(RequestRejectedError, match="Error parsing query"):
        count_studies(registry.create_client(), RegistryQuery("(gout"))


def test_an_empty_or_oversized_search_is_refused(registry):
    with pytest.raises(InvalidRequestError, match="empty"):
        count_studies(registry.create_client(), RegistryQuery(" "))
    registry.inject_fault(create_page_response([], totalCount=500_001))
    with pytest.raises(InvalidRequestError, match="Narrow"):
        import_all(registry.create_client())
