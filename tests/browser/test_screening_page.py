"""Tests the keyboard shortcuts, retries and layout of the screening page."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import READING_TIME_MS, create_account, get_card_title, press_and_wait

pytestmark = pytest.mark.only_on_sqlite


@pytest.fixture
def page(site, new_page):
    page = new_page()
    create_account(page, site.start().setup_link, "ada")
    page.get_by_role("button", name="Try an example").click()
    page.get_by_role("main").get_by_role("link", name="Screen", exact=True).click()
    expect(page.locator("article")).to_be_visible()
    return page


def list_labels(site):
    return site.fetch_rows("SELECT verdict, reason, note FROM screening_label ORDER BY id")


def test_by_keyboard_alone_and_on_a_phone(site, page):
    first_title = get_card_title(page)
    page.wait_for_timeout(READING_TIME_MS)
    for _ in range(25):  # held for over a second
        page.keyboard.down("e")
        page.wait_for_timeout(50)
    page.keyboard.up("e")
    expect(page.locator("[data-settled]")).to_have_attribute("data-settled", "1")

    press_and_wait(page, "i")
    page.keyboard.press("i")  # doubled, after the next record has arrived
    page.wait_for_timeout(READING_TIME_MS)
    assert [verdict for verdict, *_ in list_labels(site)] == ["exclude", "include"]

    press_and_wait(page, "u")
    press_and_wait(page, "u")
    assert get_card_title(page) == first_title
    page.keyboard.press("n")
    page.keyboard.type("time me")  # holds the letters of every verdict
    page.keyboard.press("Escape")
    page.keyboard.press("r")
    page.keyboard.type("Wrong outcome")
    page.keyboard.press("Enter")
    press_and_wait(page, "m")
    assert list_labels(site)[4:] == [
        ("", "", "time me"),
        ("", "Wrong outcome", "time me"),
        ("maybe", "Wrong outcome", "time me"),
    ]

    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Undo your last decision")
    page.keyboard.press("Escape")

    page.set_viewport_size({"width": 360, "height": 640})
    page.reload()
    for name in ("Include", "Maybe", "Exclude"):
        expect(page.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_decision_that_cannot_be_saved_says_so_and_is_kept(site, page):
    first_title, url = get_card_title(page), page.url
    page.wait_for_load_state("networkidle")
    site.kill()
    page.wait_for_timeout(READING_TIME_MS)
    page.keyboard.press("i")
    expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
    page.keyboard.press("e")  # must not be taken for the next record, nor replace the first
    assert get_card_title(page) == first_title

    page.goto("about:blank")
    site.start()
    page.goto(url)
    expect(page.locator("[data-settled]")).to_have_attribute("data-settled", "1")
    assert list_labels(site) == [("include", "", "")]
    assert get_card_title(page) != first_title
