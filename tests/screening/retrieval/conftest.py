from dataclasses import replace

import pytest

from citesift.clients.queries import TRIAL_FILTER
from tests.fakes.pubmed import FakePubMed
from tests.fakes.registry import FakeRegistry, build_study
from tests.reviews import make_review
from tests.screening.retrieval.steps import GOUT, TRIALS, OwnerClient


@pytest.fixture
def pubmed():
    with FakePubMed({"gout": GOUT, TRIAL_FILTER: TRIALS}) as server:
        yield server


@pytest.fixture
def registry():
    """30 studies in adults. Every tenth is about gout."""
    studies = [
        build_study(number, f"Study {number} of {topic}", f"We studied {topic} in adults.")
        for number in range(1, 31)
        for topic in ["clinical trial" if number % 10 else "gout"]
    ]
    with FakeRegistry(studies, page_cap=8) as server:
        yield server


@pytest.fixture
def owner(ada, client, pubmed, registry, settings, monkeypatch):
    """An OwnerClient for an empty review, on a site that uses the fakes without delays."""
    urls = {"eutils_url": pubmed.url, "registry_url": registry.url}
    settings.SERVICES = replace(settings.SERVICES, **urls, retry_delays_seconds=(0,))
    monkeypatch.setattr("screening.retrieval.client.sleep", lambda seconds: None)
    client.force_login(ada)
    return OwnerClient(client, make_review(ada))
