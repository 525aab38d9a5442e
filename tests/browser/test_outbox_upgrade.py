"""Outbox entries that release 8fa4b67 left in localStorage are saved by the current release."""

import json
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.browser.steps import create_account

pytestmark = pytest.mark.only_on_sqlite


def build_stored_entries(site):
    """Return localStorage items in the format of 8fa4b67: a note, and a verdict with a reason.

    That release sent no `base_*` fields. Its key was the user id, the review id, the review's
    creation time in Unix seconds, and the entry's token.
    """
    ((user_id, review_id, created_at, citation_id),) = site.fetch_rows(
        "SELECT member.user_id, review.id, review.created_at, member.holding_id "
        "FROM screening_membership member JOIN screening_review review ON review.id = review_id"
    )
    timestamp = int(datetime.fromisoformat(created_at).replace(tzinfo=UTC).timestamp())
    url = f"/reviews/{review_id}/screen/abstract/"
    record = {"citation": str(citation_id), "stage": "abstract"}
    entries = [
        {
            "url": url,
            "fields": record | {"note": "Ask Ben", "token": "f" * 32},
            "what": "your note",
            "time": 1767225600000.1,
        },
        {
            "url": url,
            "fields": record | {"reason": "Too young", "verdict": "exclude", "token": "0a" * 16},
            "what": "your decision on “A trial”",
            "advances": True,
            "time": 1767225601000.2,
        },
    ]
    prefix = f"citesift:{user_id}:{review_id}:{timestamp}:"
    return citation_id, {prefix + entry["fields"]["token"]: json.dumps(entry) for entry in entries}


@pytest.mark.parametrize("page_path", ["screen/abstract/", ""], ids=["screening", "overview"])
def test_entries_stored_by_the_previous_release_are_sent_in_order(site, new_page, page_path):
    page = new_page()
    create_account(page, site.start().setup_link, "ada")
    page.get_by_role("button", name="Try an example").click()
    page.get_by_role("main").get_by_role("link", name="Screen", exact=True).click()
    expect(page.locator("article")).to_be_visible()
    citation_id, items = build_stored_entries(site)
    page.evaluate("(items) => Object.assign(localStorage, items) && null", items)
    assert page.evaluate("localStorage.length") == 2

    page.goto(page.url.removesuffix("screen/abstract/") + page_path)

    expect(page.get_by_text("1 of 300 screened")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0
    votes = site.fetch_rows("SELECT citation_id, verdict, reason, note FROM screening_vote")
    assert votes == [(citation_id, "exclude", "Too young", "Ask Ben")]
    tokens = site.fetch_rows("SELECT token FROM screening_label ORDER BY id")
    assert tokens == [("f" * 32,), ("0a" * 16,)]
