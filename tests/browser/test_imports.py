"""Tests the notices and questions of the Imports page, on a real site."""

import pytest
from playwright.sync_api import expect

from screening.reviews.synthetic_records import generate_records
from tests.browser.steps import open_tab
from tests.reviews import as_csv


@pytest.mark.only_on_sqlite
def test_an_owner_hears_of_faulty_uploads_and_says_where_decisions_were_made(
    site, new_page, sign_in, tmp_path
):
    records = generate_records(60, include_fraction=0.25)
    other_search = as_csv(records[50:])
    files = {
        "search.csv": as_csv(records[:40]),
        "search (1).csv": as_csv(records[:40]),
        "partial.csv": other_search[: other_search.index(records[55].title.encode()) + 30],
        "rayyan.csv": as_csv(records[40:50], labels=True),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    review = site.start().create_administrator().create_review(tmp_path / "search.csv")
    page = sign_in(new_page(), site)
    page.goto(f"{review}imports/")
    page.get_by_label("Search exports").set_input_files([tmp_path / n for n in list(files)[1:]])
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("40 of its records are also in")).to_be_visible()
    expect(page.get_by_text("This file seems to be cut off")).to_be_visible()
    expect(page.locator("#imports[hx-get]")).to_have_count(0)
    expect(page.get_by_label("In an earlier review")).to_be_checked()
    page.get_by_role("button", name="Yes, keep them as decisions").click()
    expect(page.get_by_text("10 of 55 screened")).to_be_visible()

    open_tab(page, "Overview")
    expect(page.locator("#stopping")).to_contain_text("not count as found")
    page.get_by_role("link", name="their import’s options").click()
    page.get_by_role("link", name="rayyan.csv").click()
    expect(page.get_by_role("button", name="Apply")).to_be_visible()
    page.get_by_label("In screening this same search").check()
    page.get_by_role("button", name="Apply").click()
    open_tab(page, "Overview")
    expect(page.locator("#stopping")).not_to_contain_text("not count as found")

    open_tab(page, "Report")
    expect(page.locator(".diagram")).to_contain_text("Database not named (n\xa0=\xa055)")
