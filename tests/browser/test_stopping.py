"""Tests screening from the first record to a reported stop, on a real site."""

import re

import pytest
from playwright.sync_api import expect

from screening.reviews.synthetic_records import generate_records
from tests.browser.steps import get_card_title, open_tab, press_and_wait
from tests.reviews import as_csv


@pytest.mark.only_on_sqlite
def test_a_reviewer_reaches_the_stop_and_reports_it(site, new_page, sign_in, tmp_path):
    records = generate_records(60, include_fraction=0.25)
    keys = {record.title: record.label[0] for record in records}
    (tmp_path / "search.csv").write_bytes(as_csv(records))
    review = site.start().create_administrator().create_review(tmp_path / "search.csv")
    page = sign_in(new_page(), site)
    page.goto(f"{review}settings/")
    page.get_by_label("Target recall").fill("70")
    page.get_by_role("button", name="Save the settings").click()
    expect(page.get_by_text("The settings are saved.")).to_be_visible()

    open_tab(page, "Screen")
    for _ in records:
        if "is met" in page.request.get(f"{review}stop/notice/").text():
            break
        press_and_wait(page, keys[get_card_title(page)])
    else:
        pytest.fail(f"The stopping rule was not met after all {len(records)} records.")
    page.wait_for_timeout(5000)  # the page's minimum interval between polls, in ms
    press_and_wait(page, keys[get_card_title(page)])
    expect(page.get_by_text("The stopping rule is met.")).to_be_visible()
    page.keyboard.press("w")
    expect(page.locator(".words")).to_contain_text("Lowered it")
    page.get_by_role("link", name="stop screening on the overview").click()
    page.get_by_role("button", name="Stop screening").click()
    expect(page.locator("#stopping")).to_contain_text("Screening was stopped")
    ((include_count,),) = site.fetch_rows(
        "SELECT COUNT(*) FROM screening_decision WHERE outcome = 'include'"
    )
    assert include_count >= 0.7 * list(keys.values()).count("i")

    open_tab(page, "Screen")
    expect(page.get_by_role("heading", name="Screening is stopped")).to_be_visible()
    open_tab(page, "Report")
    expect(page.locator(".diagram")).to_contain_text("Stopping rule met")
    expect(page.get_by_label("Methods text")).to_have_value(re.compile("70% recall.*It was met"))
