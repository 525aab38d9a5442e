import json
import logging
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from citesift.bibliography.record import Record
from citesift.clients import connection as connection_module
from citesift.clients import retries
from citesift.clients.dois import resolve_dois
from citesift.clients.errors import (
    IncompleteResultError,
    InvalidRequestError,
    RequestRejectedError,
    ServiceError,
    ServiceUnavailableError,
)
from citesift.clients.pubmed import (
    fetch_batch,
    fetch_records,
    list_hits,
    preview_search,
)
from tests.fakes.pubmed import (
    BACKEND_502,
    BACKEND_TIMEOUT,
    EMPTY_FETCH,
    WILDCARD_ERROR,
    FakePubMed,
    create_fetch_error,
    create_search_error,
)
from tests.fakes.server import FAULTS, FakeResponse

KEY = "0123456789abcdef0123456789abcdef0123"
GOUT = [str(pmid) for pmid in range(1000, 1450)]


@pytest.fixture
def pubmed():
    with FakePubMed({"gout": map(int, GOUT), "asthma": range(5000, 5010)}) as server:
        yield server


def create_client_for_fault(pubmed, fault, **settings):
    return pubmed.create_client(
        timeout_seconds=0.3 if fault in ("hang", "trickle") else 20, **settings
    )


def test_preview_shows_the_count_translation_and_dropped_terms(pubmed):
    summary = preview_search(pubmed.create_client(), " gout\n OR fleegle OR “big toe” ")
    assert summary.query == 'gout OR fleegle OR "big toe"'
    assert summary.count == 450
    assert summary.translation == '"gout"[All Fields]'
    assert "fleegle" in summary.warnings[0]
    assert "big toe" in summary.warnings[1]
    assert pubmed.ids_listed == 0


@pytest.mark.parametrize(
    ("query", "expected_message"),
    [
        (" ", "empty"),
        ("gout) OR (asthma", "parenthesis"),
        ("gout[tiab", "bracket"),
        ('"gout', "quotation"),
        ("#1 AND #2", "history"),
        ("gout AND", "lacks a term"),
        ("gout " * 30_000, "characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_query_that_would_change_its_meaning_is_refused_unsent(pubmed, query, expected_message):
    with pytest.raises(InvalidRequestError, match=expected_message):
        list_hits(pubmed.create_client(), query)
    assert not pubmed.requests


def test_25000_hits_arrive_exactly_once_each():
    early, dense = range(1, 30_000_000, 3_000), range(38_000_000, 38_015_000)
    with FakePubMed({"gout": early, "urate": dense, "asthma": range(2, 9_000, 3)}) as pubmed:
        progress_calls = []
        hits = list_hits(
            pubmed.create_client(), "gout OR urate", lambda *step: progress_calls.append(step)
        )
        batch = fetch_records(pubmed.create_client(), hits.pmids)
    assert [int(record.pmid) for record in batch.records] == [*early, *dense]
    assert hits.count == 25_000
    assert batch.missing == []
    assert progress_calls[-1] == (25_000, 25_000)


@pytest.mark.parametrize("count", [0, 9_999, 10_000])
def test_lists_every_hit_around_the_cap(count):
    with FakePubMed({"gout": range(1, count + 1), "asthma": [20_000]}) as pubmed:
        assert list_hits(pubmed.create_client(), "gout").pmids == [str(n + 1) for n in range(count)]


def test_records_added_during_the_listing_are_not_lost():
    with FakePubMed({"gout": range(1, 24_000_000, 2_000)}) as pubmed:
        hits = list_hits(
            pubmed.create_client(), "gout", lambda *step: pubmed.add_hits("gout", [23_000_000])
        )
    assert hits.count == len(hits.pmids) == 12_001


def test_a_list_shorter_than_its_count_is_an_error(pubmed):
    short_body = "<eSearchResult><Count>2</Count><IdList><Id>7</Id></IdList></eSearchResult>"
    pubmed.inject_fault(FakeResponse(short_body), times=4)
    with pytest.raises(IncompleteResultError, match="counted 2 hits but listed 1"):
        list_hits(pubmed.create_client(), "gout")


@pytest.mark.parametrize(
    ("count", "error"), [(20_000, IncompleteResultError), (500_001, InvalidRequestError)]
)
def test_a_search_that_cannot_be_listed_is_refused_soon(pubmed, count, error):
    pubmed.inject_fault(
        FakeResponse(f"<eSearchResult><Count>{count}</Count></eSearchResult>"), times=30
    )
    with pytest.raises(error):
        list_hits(pubmed.create_client(), "gout")


def test_ids_that_pubmed_leaves_out_are_reported(pubmed):
    pubmed.deleted = {1001}
    batch = fetch_batch(pubmed.create_client(), ["1002", "1001", "1000", "1002", "77"])
    assert [record.id for record in batch.records] == ["1002", "1000"]
    assert batch.missing == ["77"]
    assert batch.unsent == ["1001"]


def test_a_transient_omission_is_fetched_again(pubmed):
    pubmed.inject_fault(EMPTY_FETCH)
    assert len(fetch_batch(pubmed.create_client(), ["1000"]).records) == 1


@pytest.mark.parametrize("fault", FAULTS)
def test_a_transient_fault_loses_nothing(pubmed, fault):
    client = create_client_for_fault(pubmed, fault, retry_delays_seconds=(0,) * 5)
    pubmed.inject_fault(fault, after=1, endpoint="esearch")
    pubmed.inject_fault(fault, after=1, endpoint="efetch")
    batch = fetch_records(client, list_hits(client, "gout").pmids)
    assert [record.pmid for record in batch.records] == GOUT


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("step", "argument"), [(list_hits, "gout"), (fetch_batch, GOUT[:3])])
def test_a_persistent_fault_is_an_error_without_the_key(pubmed, caplog, fault, step, argument):
    caplog.set_level(logging.DEBUG)
    client = create_client_for_fault(pubmed, fault, api_key=KEY, retry_delays_seconds=(0,))
    pubmed.inject_fault(fault, times=9)
    with pytest.raises(ServiceUnavailableError, match=r"PubMed.*Try again") as error_info:
        step(client, argument)
    assert len(pubmed.requests) == 2
    assert error_info.value.__context__ is None
    outputs = [*traceback.format_exception(error_info.value), caplog.text, repr(client)]
    assert KEY not in "".join([*outputs, *(request.url for request in pubmed.requests)])


@pytest.mark.parametrize(
    "response",
    [
        FakeResponse(json.dumps({"error": f"API key invalid: {KEY}", "api-key": KEY}), 400),
        FakeResponse(f"{'invalid ' * 35}{KEY}", 400, "text/plain"),
        create_search_error(f"Invalid key {KEY}"),
    ],
)
def test_a_rejection_gives_its_reason_at_once_and_no_part_of_the_key(pubmed, response):
    pubmed.inject_fault(response)
    with pytest.raises(RequestRejectedError, match=r"(?i)invalid") as error_info:
        preview_search(pubmed.create_client(api_key=KEY), "gout")
    assert KEY[:6] not in str(error_info.value)
    assert len(pubmed.requests) == 1


def test_no_network_is_named_as_the_cause():
    with FakePubMed({}) as pubmed:
        client = pubmed.create_client()
    with pytest.raises(ServiceUnavailableError, match="could not be reached"):
        preview_search(client, "gout")


def test_a_service_url_without_a_scheme_is_rejected(pubmed):
    with pytest.raises(ServiceError, match="address"):
        preview_search(pubmed.create_client(eutils_url=pubmed.url.removeprefix("http://")), "gout")


def test_retries_back_off_and_a_preview_tries_only_twice(pubmed, monkeypatch):
    delays = []
    monkeypatch.setattr(retries.time, "sleep", delays.append)
    client = pubmed.create_client(
        retry_delays_seconds=connection_module.ServiceSettings().retry_delays_seconds
    )
    pubmed.inject_fault("429", times=7)
    for step in (list_hits, preview_search):
        with pytest.raises(ServiceUnavailableError, match="too many requests"):
            step(client, "gout")
    assert delays == [1, 3, 9, 27, 1]


def test_retry_after_is_obeyed_up_to_a_cap(pubmed, monkeypatch):
    delays = []
    monkeypatch.setattr(retries.time, "sleep", delays.append)
    for seconds in (7, 86_400):
        pubmed.inject_fault(FakeResponse("", 429, headers={"Retry-After": str(seconds)}))
    assert list_hits(pubmed.create_client(retry_delays_seconds=(1, 5)), "gout").count == 450
    assert delays == [7, 20]


@pytest.mark.parametrize(("key", "rate"), [("", 3), (" ", 3), (KEY, 10)])
def test_every_request_is_rate_limited_and_identifies_its_sender(pubmed, key, rate):
    limiter_calls = []
    client = pubmed.create_client(api_key=key, email="a@example.org")
    pubmed.inject_fault("500")
    preview_search(
        replace(client, rate_limiter=lambda *arguments: limiter_calls.append(arguments)), "gout"
    )
    assert [(service, int(1 / interval) + 1) for service, interval in limiter_calls] == [
        ("pubmed", rate)
    ] * 2
    parameters = pubmed.requests[-1].parameters
    assert parameters["tool"] == "citesift"
    assert parameters["email"] == "a@example.org"
    assert parameters.get("api_key") == (key.strip() or None)


def test_the_local_limiter_gives_each_thread_its_own_request_time(monkeypatch):
    delays, limiter = [], connection_module.LocalRateLimiter()
    monkeypatch.setattr(connection_module.time, "monotonic", lambda: 100)
    monkeypatch.setattr(connection_module.time, "sleep", delays.append)
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(limiter, ["pubmed"] * 4 + ["registry"], [2] * 5, timeout=60))
    assert sorted(delays) == [0, 0, 2, 4, 6]


def test_threads_keep_their_own_url_and_key(pubmed):
    with FakePubMed({"gout": [1]}) as other_pubmed, ThreadPoolExecutor(4) as executor:
        clients = [pubmed.create_client(api_key=KEY), other_pubmed.create_client()] * 10
        counts = [
            summary.count
            for summary in executor.map(preview_search, clients, ["gout"] * 20, timeout=120)
        ]
    assert counts == [450, 1] * 10
    assert not any("api_key" in request.parameters for request in other_pubmed.requests)


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize("message", [BACKEND_TIMEOUT, BACKEND_502])
def test_a_failure_of_pubmeds_backend_is_retried_and_not_blamed_on_the_query(
    pubmed, message, status
):
    pubmed.inject_fault(create_fetch_error(message, status), times=2)
    assert len(fetch_batch(pubmed.create_client(), GOUT[:3]).records) == 3
    pubmed.inject_fault(create_fetch_error(message, status), times=3)
    with pytest.raises(ServiceUnavailableError, match="its own server timed out or failed"):
        fetch_batch(pubmed.create_client(), GOUT[:3])


@pytest.mark.parametrize("status", [200, 400, 500])
def test_pubmeds_wildcard_error_is_a_bad_query_and_is_not_retried(pubmed, status):
    pubmed.inject_fault(replace(create_search_error(WILDCARD_ERROR), status=status), times=3)
    with pytest.raises(InvalidRequestError, match="too many wildcards"):
        list_hits(pubmed.create_client(), "gout*")
    assert len(pubmed.requests) == 1


def test_a_query_may_have_256_wildcards_and_no_more(pubmed):
    query = " OR ".join(["gout", *["urat*"] * 256])
    assert preview_search(pubmed.create_client(), query).count == 450
    with pytest.raises(InvalidRequestError, match="too many wildcards"):
        preview_search(pubmed.create_client(), f"{query} OR toph*")
    assert len(pubmed.requests) == 1


def test_each_failed_attempt_is_reported_with_its_cause_and_without_the_key(pubmed):
    messages = []
    pubmed.inject_fault("500")
    pubmed.inject_fault(create_search_error(f"Backend failed for {KEY}"))
    list_hits(replace(pubmed.create_client(api_key=KEY), report_status=messages.append), "gout")
    assert messages == [
        "PubMed failed on attempt 1 of 3: it has a fault (HTTP 500). Trying again in 0 s",
        'PubMed failed on attempt 2 of 3: it says "Backend failed for [key]". Trying again in 0 s',
        "PubMed answered on attempt 3 of 3",
    ]


def test_a_request_that_hangs_is_reported_and_can_be_cancelled_before_its_timeout(pubmed):
    def cancel_when_hanging(message):
        if pubmed.hanging.is_set() and "on attempt 2" in message:
            raise InterruptedError(message)

    pubmed.inject_fault("500")
    pubmed.inject_fault("hang")
    client = pubmed.create_client(timeout_seconds=600, status_interval_seconds=0.05)
    expected = r"Waiting for PubMed: no answer after .* attempt 2 of 3\. Attempt 1 failed: .*500"
    with pytest.raises(InterruptedError, match=expected):
        list_hits(replace(client, report_status=cancel_when_hanging), "gout")


def test_empty_replies_are_retried_like_an_outage(pubmed):
    pubmed.inject_fault(EMPTY_FETCH, times=4, endpoint="efetch")
    assert len(fetch_batch(pubmed.create_client(), GOUT[:3]).records) == 3


@pytest.mark.parametrize(
    ("step", "argument"), [(fetch_records, ["1000"]), (resolve_dois, ["10.5555/1000"])]
)
def test_persistent_empty_replies_do_not_mean_that_pubmed_has_no_record(pubmed, step, argument):
    pubmed.inject_fault(EMPTY_FETCH, times=5, endpoint="efetch")
    with pytest.raises(IncompleteResultError, match="listed 1 record but did not send 1"):
        step(pubmed.create_client(), argument)


def test_a_doi_whose_record_is_not_sent_is_not_called_unknown(pubmed):
    pubmed.articles[1001], pubmed.deleted = Record(title="Gout", doi="10.1000/gout"), {1001}
    resolution = resolve_dois(pubmed.create_client(), ["10.5555/1000", "10.1000/gout"])
    assert resolution.pmids == {"10.5555/1000": "1000"}
    assert resolution.unknown == []
    assert "did not send" in resolution.describe_failure("10.1000/gout")


def test_dois_are_resolved_only_to_the_one_record_that_has_them():
    sici_doi = "10.1002/(SICI)1097-0258(1998)17:8<857::AID-X>3.0.CO;2-E"
    articles = {1: Record(title="Old", doi=sici_doi)}
    articles |= {pmid: Record(title="Poster", doi="10.1000/posters") for pmid in range(100, 400)}
    broadened_terms = {'"10.1000/unknown"[AID]': [1000]}
    with FakePubMed({"gout": range(1000, 1050), **broadened_terms}, articles) as pubmed:
        expected_pmids = {f"10.5555/{pmid}": str(pmid) for pmid in range(1000, 1050)}
        dois = [sici_doi, "10.1000/posters", "10.1000/unknown", *expected_pmids]
        resolution = resolve_dois(pubmed.create_client(), dois)
    assert resolution.pmids == {sici_doi.lower(): "1", **expected_pmids}
    assert resolution.unknown == ["10.1000/unknown"]
    assert resolution.ambiguous == ["10.1000/posters"]
