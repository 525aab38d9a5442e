"""What an owner sees while PubMed hangs, withholds records or gains an old one."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.only_on_sqlite


def test_a_hang_is_shown_and_an_update_completes_the_search(site, pubmed, new_page, sign_in):
    site.environment["CITESIFT_EUTILS_URL"] = pubmed.url
    site.start().create_administrator().post("/reviews/new/", {"title": "Gout flares"})
    page = sign_in(new_page(), site)

    def import_search():
        page.goto(f"{site.url}/reviews/1/searches/pubmed/")
        page.get_by_label("PubMed search").fill("gout")
        page.get_by_role("button", name="Preview").click()
        page.get_by_role("button", name="Import 450 records").click()

    pubmed.inject_fault("500", endpoint="efetch")
    pubmed.inject_fault("hang", endpoint="efetch")
    import_search()
    status = page.get_by_text("Waiting for PubMed: no answer after")
    expect(status).to_contain_text("attempt 2 of 5. Attempt 1 failed: it has a fault (HTTP 500)")
    report_url = page.url
    page.goto(f"{site.url}/jobs/")
    expect(page.locator("li", has=status)).to_contain_text("Gout flares · Started by ada")
    page.goto(report_url)
    page.get_by_role("button", name="Cancel").click()
    page.wait_for_url("**/imports/")

    pubmed.deleted = {1300}
    import_search()
    expect(page.get_by_text("This run lacks 1 of the hits")).to_be_visible()

    pubmed.deleted = set()
    pubmed.add_hits("gout", [5])
    page.get_by_role("button", name="Check for new records").click()
    expect(page.get_by_text("of which earlier runs had given 449")).to_contain_text("2 new records")
