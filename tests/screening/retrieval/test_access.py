import pytest
from django.urls import reverse

from citesift.jobs.models import Job
from screening.retrieval.client import wait_for_rate_limit
from screening.retrieval.models import Contact, Turn
from tests.fakes.pubmed import create_search_error
from tests.reviews import add_member, make_user
from tests.screening.retrieval.steps import get_page_text

KEY = "0123456789abcdef0123456789abcdef0123"
PAGES = [
    "search_pubmed",
    "import_identifiers",
    "search_registry",
    "build_training_set",
    "fill_abstracts",
]


@pytest.fixture
def save_settings(owner, ada, client):
    ada.is_superuser = True
    ada.save()
    return lambda **fields: get_page_text(
        client.post(reverse("screening:service_settings"), fields, follow=True)
    )


def test_only_owners_start_anything(owner, client):
    source = owner.run_import("search_registry", term="gout")
    urls = [*map(owner.get_url, [*PAGES, "preview_training_set"])]
    urls.append(owner.get_url("check_for_new", source.pk))
    for user, status in ((add_member(owner.member, "ben").user, 403), (make_user("cy"), 404)):
        client.force_login(user)
        assert {client.post(url, {"query": "gout"}).status_code for url in urls} == {status}


def test_opening_a_page_contacts_no_service(owner, client, pubmed, registry):
    source = owner.run_import("search_registry", term="gout")
    registry.requests.clear()
    for name in [*PAGES, "sources"]:
        assert client.get(owner.get_url(name), {"query": "gout", "term": "gout"}).status_code == 200
    assert client.get(owner.get_url("check_for_new", source.pk)).status_code == 405
    assert pubmed.requests == registry.requests == []


def test_only_administrators_see_the_settings(owner, client):
    assert client.get(reverse("screening:service_settings")).status_code == 403


def test_the_key_is_sent_to_pubmed_and_shown_nowhere(owner, save_settings, pubmed, caplog):
    outputs = [save_settings(email="ada@example.org", api_key=f" {KEY} ")]
    outputs.append(save_settings(email="not an address", api_key=KEY))
    outputs.append(save_settings(api_key=f"{KEY}!"))
    pubmed.inject_fault(create_search_error(f"Invalid key {KEY}"), times=2)
    outputs.append(owner.post("search_pubmed", query="gout"))
    source = owner.run_import("search_pubmed", query="gout")
    outputs += [owner.get_page("source", source.pk), str(Job.objects.values())]
    assert "Invalid key [key]" in source.error
    owner.retry_import(source)
    outputs += [str(list(owner.review.events.values())), str(owner.review.sources.values())]
    assert KEY not in "".join(
        [*outputs, caplog.text, *(request.url for request in pubmed.requests)]
    )
    credentials = {
        (request.parameters["email"], request.parameters["api_key"]) for request in pubmed.requests
    }
    assert credentials == {("ada@example.org", KEY)}


def test_a_saved_key_stays_until_it_is_removed(save_settings):
    save_settings(api_key=KEY)
    save_settings(email="ada@example.org")
    assert Contact.get_current().api_key == KEY
    save_settings(forget_key="on")
    assert Contact.get_current().api_key == ""


def test_requests_are_spaced_through_the_database(db, monkeypatch):
    delays = []
    monkeypatch.setattr("screening.retrieval.client.time", lambda: 1000)
    monkeypatch.setattr("screening.retrieval.client.sleep", delays.append)
    Turn.objects.create(service="pubmed", next_at=1002)  # as another process would leave it
    for service in ("pubmed", "registry", "pubmed", "registry"):
        wait_for_rate_limit(service, 0.5)
    Turn.objects.update(next_at=4600)  # the clock was set back an hour
    wait_for_rate_limit("pubmed", 0.5)
    assert delays == [2, 0, 2.5, 0.5, 0]
