"""Retrieval tests that run a real server, its workers and a browser."""

import csv
import os
import signal

import pytest
from playwright.sync_api import expect

from tests.screening.retrieval.steps import GOUT
from tests.site import wait_until


@pytest.fixture
def ada(site, pubmed, registry):
    """A client signed in to a running site that uses the fakes. Review 1 is empty."""
    site.environment |= {"CITESIFT_EUTILS_URL": pubmed.url, "CITESIFT_REGISTRY_URL": registry.url}
    client = site.start().create_administrator()
    client.post("/settings/pubmed/", {"api_key": "0123456789abcdef"}).raise_for_status()
    assert "/reviews/1/" in client.post("/reviews/new/", {"title": "A review"}).url
    return client


def query_column(site, query):
    return [value for (value,) in site.fetch_rows(query)]


def test_a_hanging_search_blocks_no_upload_and_resumes_after_its_worker_is_killed(
    site, ada, pubmed
):
    pubmed.inject_fault("hang", after=1, endpoint="efetch")
    report_url = ada.post("/reviews/1/searches/pubmed/", {"query": "gout", "import": "gout"}).url
    assert pubmed.hanging.wait(120)
    assert query_column(site, "SELECT count(*) FROM screening_citation") == [200]
    assert "to screen" not in ada.get("/reviews/1/imports/").text
    ada.post("/reviews/new/", {"title": "Another"}, files={"files": ("a.csv", "title\nA thesis\n")})
    wait_until(lambda: "1 imported" in ada.get("/reviews/2/imports/").text, poll_interval=0.2)
    assert len(pubmed.requests) == 4  # the last one still hangs
    (worker,) = query_column(site, "SELECT worker FROM jobs_job WHERE task LIKE 'retrieval.%'")
    os.kill(int(worker.rpartition(":")[2]), signal.SIGKILL)

    wait_until(lambda: "450 imported" in ada.get(report_url).text, poll_interval=0.2)
    pmids = query_column(site, "SELECT pmid FROM screening_citation WHERE review_id = 1")
    assert sorted(map(int, pmids)) == list(GOUT)
    first_ids = [request.parameters.get("id", "list")[:4] for request in pubmed.requests]
    assert first_ids == ["list", "list", "1001", "1201", "1201", "1401"]


def test_from_a_query_to_a_training_set_a_benchmark_and_a_ranked_registry(
    site, ada, new_page, sign_in
):
    page = sign_in(new_page(), site)

    def click_element(name, role="button"):
        page.get_by_role(role, name=name).first.click()

    def download_top_studies(link):
        with page.expect_download() as download:
            click_element(link, "link")
        with download.value.path().open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        assert len(rows) == 30
        return sorted(
            row["url"].removeprefix("https://clinicaltrials.gov/study/") for row in rows[:3]
        )

    page.goto(f"{site.url}/reviews/1/imports/")
    click_element("Search PubMed", "link")
    page.get_by_label("PubMed search").fill("gout")
    click_element("Preview")
    click_element("Import 450 records")
    click_element("Build a training set from it", "link")
    page.get_by_label("PMIDs or DOIs").fill("\n".join(map(str, GOUT[:6])))
    click_element("Show the exact query")
    expect(page.locator("#candidates")).to_contain_text('"Clinical Trial"[pt] NOT (gout)')
    click_element("Build the set")
    expect(page.get_by_text("120 negatives")).to_be_visible()
    training_set_url = page.url

    click_element("Benchmark it", "link")
    expect(page.get_by_role("checkbox", name="Training set: gout")).to_be_checked()
    for checkbox in page.locator("[name=learners]:not([value=svm]), [name=balancings]").all():
        checkbox.set_checked(checkbox.input_value() == "rus-35:65")
    page.get_by_label("Candidates").fill("1")
    click_element("Launch")
    expect(page.locator("#status")).to_contain_text("Finished")
    benchmark_url = page.url

    page.goto(training_set_url)
    click_element("Rank ClinicalTrials.gov with it", "link")
    page.get_by_label("Other terms").fill("adults")
    click_element("Preview")
    click_element("Import 30 records")
    expected_ids = ["NCT00000010", "NCT00000020", "NCT00000030"]
    assert download_top_studies("Download them ranked") == expected_ids

    page.goto(benchmark_url)
    page.locator("td[data-shade] summary").first.click()
    click_element("Rank with this strategy", "link")
    page.get_by_label("Only its trial registry records").check()
    page.get_by_role("button", name="Rank", exact=True).click()
    assert download_top_studies("Download CSV") == expected_ids
