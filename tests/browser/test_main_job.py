"""Tests a reviewer's whole workflow, on a real site."""

import csv
import gzip

from playwright.sync_api import expect

from tests.browser.steps import create_account, get_card_title, press_and_wait
from tests.shared_data import DATA, needs_data
from tests.site import wait_until

DECISION_COUNT = 150
ACTIVE_JOBS = "SELECT id FROM jobs_job WHERE state IN ('queued', 'running')"


@needs_data
def test_from_first_start_to_the_ranked_csv(site, new_page):
    search = DATA / "reviews" / "Nagtegaal_2019.csv.gz"
    with gzip.open(search, "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    # In a new database, citations are numbered from 1 in the file's order.
    relevant_ids = {n for n, row in enumerate(rows, 1) if row["label_abstract"] == "1"}

    page = new_page()
    create_account(page, site.start().setup_link, "ada")
    page.get_by_role("link", name="New review").click()
    page.get_by_label("Title").fill("Nudging healthcare professionals")
    page.get_by_label("Question").fill("Do nudges make professionals follow the evidence?")
    page.get_by_label("Search exports").set_input_files(search)
    page.get_by_role("button", name="Create the review").click()
    expect(page.get_by_text("2,019 imported")).to_be_visible()
    page.get_by_role("button", name="No, screen afresh").click()
    page.get_by_role("navigation", name="Review").get_by_role("link", name="Screen").click()

    included_titles = []
    for index in range(DECISION_COUNT):
        if index % 25 == 0:  # faster than a person, so wait for the ranking job
            wait_until(lambda: not site.fetch_rows(ACTIVE_JOBS))
        is_relevant = int(page.locator("article").get_attribute("data-citation")) in relevant_ids
        included_titles += [get_card_title(page)] if is_relevant else []
        press_and_wait(page, "i" if is_relevant else "e")
    random_count = DECISION_COUNT * len(relevant_ids) / len(rows)
    print(f"{len(included_titles)} includes; a random order finds {random_count:.0f}")
    assert len(included_titles) >= 2 * random_count

    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".chart .scatterlayer path").first).to_be_attached()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the ranked list").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        ranked = list(csv.DictReader(file))
    assert [int(row["rank"]) for row in ranked] == list(range(1, len(ranked) + 1))
    assert sum(row["decision"] == "include" for row in ranked) == len(included_titles)
    assert sum(bool(row["decision"]) for row in ranked) == DECISION_COUNT
