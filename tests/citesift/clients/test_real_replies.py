"""The clients parse saved real responses, and the fakes' responses have the same structure."""

import json
import re
from dataclasses import replace
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
from lxml import etree

from citesift.bibliography.formats.pubmed_xml import parse_articles
from citesift.bibliography.formats.registry import parse_study
from citesift.clients.errors import RequestRejectedError
from citesift.clients.pubmed import fetch_batch, preview_search
from citesift.clients.registry import PagingState, RegistryQuery, fetch_next_page
from tests.fakes.pubmed import FakePubMed
from tests.fakes.registry import FakeRegistry
from tests.fakes.server import FakeResponse
from tests.shared_data import DATA, needs_data

SAVED_FETCH_NAMES = ("book", "mathml_collective", "retracted", "structured_inline")


@pytest.fixture
def pubmed():
    with FakePubMed({"cancer": range(1, 42_250), "obstetrics": range(1, 5_164)}) as server:
        yield server


def read_saved_search(name):
    return (DATA / "pubmed-replies" / f"esearch_{name}.xml").read_bytes()


def get_response_body(server, name, **parameters):
    with urlopen(f"{server.url}/{name}?{urlencode(parameters)}", timeout=60) as response:
        return response.read()


def list_element_paths(xml):
    tree = etree.fromstring(xml, etree.XMLParser(resolve_entities=False)).getroottree()
    return {re.sub(r"\[\d+\]", "", tree.getpath(element)) for element in tree.iter()}


@needs_data
@pytest.mark.parametrize(
    ("name", "count", "dropped"),
    [
        ("history_over_cap", 42_249, []),
        ("zero_hits", 0, ["abcXYZ"]),
        ("phrase_dropped", 5_163, ["fleegle[MeSH Terms]"]),
    ],
)
def test_reads_real_searches(pubmed, name, count, dropped):
    pubmed.inject_fault(FakeResponse(read_saved_search(name)))
    summary = preview_search(pubmed.create_client(), "anything")
    assert summary.count == count
    assert "[" in summary.translation
    assert all(term in warning for term, warning in zip(dropped, summary.warnings, strict=True))


@needs_data
def test_a_real_error_is_not_zero_hits(pubmed):
    pubmed.inject_fault(FakeResponse(read_saved_search("error")))
    with pytest.raises(RequestRejectedError, match="Invalid db name"):
        preview_search(pubmed.create_client(), "anything")


@needs_data
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("history_over_cap", {"term": "cancer", "retmax": 100}),
        ("zero_hits", {"term": "abcXYZ"}),
        ("phrase_dropped", {"term": "obstetrics AND fleegle[MeSH Terms]"}),
        ("error", {"term": "cancer", "db": "fleegle"}),
    ],
)
def test_the_fake_searches_as_pubmed_does(pubmed, name, parameters):
    fake_response, real_response = (
        get_response_body(pubmed, "esearch.fcgi", **{"db": "pubmed", **parameters}),
        read_saved_search(name),
    )
    unused = re.compile("/(QueryKey|WebEnv|TranslationStack|TranslationSet/)")
    assert list_element_paths(fake_response) == {
        path for path in list_element_paths(real_response) if not unused.search(path)
    }
    compared_xpath = (
        "Count/text()|RetMax/text()|ERROR/text()|ErrorList/*/text()|WarningList/*/text()"
    )
    assert etree.fromstring(fake_response).xpath(compared_xpath) == etree.fromstring(
        real_response
    ).xpath(compared_xpath)


def test_the_fake_has_pubmeds_cap_and_no_precedence(pubmed):
    def run_search(term, **parameters):
        return get_response_body(pubmed, "esearch.fcgi", db="pubmed", term=term, **parameters)

    assert run_search("cancer", retmax=50_000).count(b"<Id>") == 9_999
    assert b"<ERROR>" in run_search("cancer", retstart=9_999)
    assert b"<Count>5</Count>" in run_search("cancer OR obstetrics AND 1:5[UID]")


@needs_data
@pytest.mark.parametrize("name", SAVED_FETCH_NAMES)
def test_fetches_real_articles(pubmed, name):
    path = DATA / "exports" / f"efetch_{name}.xml"
    pmids = etree.parse(path).xpath("/*/*/*/PMID/text()")
    pubmed.inject_fault(FakeResponse(path.read_bytes()))
    batch = fetch_batch(pubmed.create_client(), pmids)
    assert [record.pmid for record in batch.records if record.title] == pmids != []


@needs_data
def test_the_fake_writes_articles_as_pubmed_does():
    files = [DATA / "exports" / f"efetch_{name}.xml" for name in SAVED_FETCH_NAMES]
    with files[2].open("rb") as file:
        record = parse_articles(file)[0]
    with FakePubMed({}, {int(record.pmid): record}) as pubmed:
        fake_response = get_response_body(pubmed, "efetch.fcgi", db="pubmed", id=record.pmid)
        (served,) = fetch_batch(pubmed.create_client(), [record.pmid]).records
    assert list_element_paths(fake_response) <= set().union(
        *(list_element_paths(path.read_bytes()) for path in files)
    )
    unwritten_fields = ("volume", "issue", "pages", "language", "issn", "pmcid", "extra_fields")
    assert served == replace(record, id=record.pmid, **dict.fromkeys(unwritten_fields, ""))
    assert "Retracted Publication" in served.publication_types


@needs_data
def test_the_client_and_the_fake_page_as_the_registry_does():
    files = [(DATA / "registry" / f"api_v2_page{number}.json").read_bytes() for number in (1, 2)]
    real_responses = [json.loads(file) for file in files]
    studies, page_size = (
        real_responses[0]["studies"] + real_responses[1]["studies"],
        len(real_responses[0]["studies"]),
    )
    with FakeRegistry(studies * 2) as registry:
        first = json.loads(
            get_response_body(registry, "studies", pageSize=page_size, countTotal="true")
        )
        parameters = {
            "pageSize": page_size,
            "countTotal": "true",
            "pageToken": first["nextPageToken"],
        }
        second = json.loads(get_response_body(registry, "studies", **parameters))
        records, paging = [], PagingState()
        for file in files:
            registry.inject_fault(FakeResponse(file, 200, "application/json"))
            page_records, paging = fetch_next_page(
                registry.create_client(), RegistryQuery("any"), paging
            )
            records += page_records
    for fake_response, real_response in zip((first, second), real_responses, strict=True):
        assert fake_response.keys() == real_response.keys()
        assert fake_response["studies"] == real_response["studies"]
    assert records == [parse_study(study) for study in studies]
    assert paging.total_count == 21
    assert paging.page_token == real_responses[1]["nextPageToken"]
    assert registry.requests[-1].parameters["pageToken"] == real_responses[0]["nextPageToken"]


@needs_data
def test_the_fields_asked_for_hold_all_that_a_record_needs():
    studies = json.loads((DATA / "registry" / "export_small.json").read_bytes())
    with FakeRegistry(studies) as registry:
        records, _ = fetch_next_page(registry.create_client(), RegistryQuery("NCT"), PagingState())
    assert records == [parse_study(study) for study in studies] != []
