"""Browser actions that several tests share."""

from playwright.sync_api import expect

from tests.site import PASSWORD

READING_TIME_MS = 420  # the page ignores a key for the first 400 ms of each record


def create_account(page, link, username):
    page.goto(link)
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    page.get_by_role("button", name="Create my account").click()
    expect(page.get_by_role("navigation", name="Site")).to_contain_text(username)


def get_card_title(page):
    return page.locator("#deck h1").inner_text()


def advance_page_clock(page):
    """Advance `performance.now` by READING_TIME_MS, so that the test need not wait."""
    page.evaluate(
        """(ms) => {
            const now = performance.now.bind(performance);
            performance.now = () => now() + ms;
        }""",
        READING_TIME_MS,
    )


def press_and_wait(page, key):
    """Read the card, press a key, and wait for the next card."""
    page.wait_for_load_state()
    card = page.locator("#deck h1").element_handle()
    advance_page_clock(page)
    page.keyboard.press(key)
    card.wait_for_element_state("hidden")


def open_tab(page, name):
    page.get_by_role("navigation", name="Review").get_by_role("link", name=name).click()
    expect(page.locator(".tabs [aria-current]")).to_have_text(name)
    page.wait_for_load_state()
