"""Tests a team of three, from the invitations to the PRISMA diagram."""

from playwright.sync_api import expect

from screening.reviews.synthetic_records import generate_records
from tests.browser.steps import (
    advance_page_clock,
    create_account,
    get_card_title,
    open_tab,
    press_and_wait,
)
from tests.reviews import as_csv

RECORDS = generate_records(5)


def screen_records(page, keys):
    by_title = dict(zip((record.title for record in RECORDS), keys, strict=True))
    open_tab(page, "Screen")
    for _ in keys:
        press_and_wait(page, by_title[get_card_title(page)])
    expect(page.get_by_text("Nothing is left for you here")).to_be_visible()


def test_from_invitation_to_the_prisma_diagram(site, new_page, tmp_path):
    ada, ben, cy = new_page(), new_page(), new_page()
    create_account(ada, site.start().setup_link, "ada")
    # Neither file is a subset of the other, which would be counted as a repeated import.
    for name, records in (("medline.csv", RECORDS[:4]), ("embase.csv", RECORDS[2:])):
        (tmp_path / name).write_bytes(as_csv(records))
    ada.get_by_role("link", name="New review").click()
    ada.get_by_label("Title").fill("Falls")
    ada.get_by_label("Search exports").set_input_files(list(tmp_path.glob("*.csv")))
    ada.get_by_role("button", name="Create the review").click()
    expect(ada.get_by_text("2 duplicates merged")).to_be_visible()

    open_tab(ada, "Settings")
    ada.get_by_label("Each title and abstract is screened by").select_option("2")
    ada.get_by_role("button", name="Save the settings").click()
    for page, name in ((ben, "ben"), (cy, "cy")):
        open_tab(ada, "Team")
        ada.get_by_role("button", name="Make an invitation link").click()
        create_account(page, ada.get_by_label("Invitation link").input_value(), name)

    screen_records(ben, "iiiee")
    screen_records(cy, "imeee")

    open_tab(ada, "Conflicts")
    expect(ada.get_by_text("No conflicts for you")).to_be_visible()
    ada.get_by_role("button", name="Show me every conflict").click()
    expect(ada.locator("#deck .rows")).to_have_text("ben Include cy Exclude")
    press_and_wait(ada, "i")

    open_tab(ben, "Full text")
    press_and_wait(ben, "i")
    press_and_wait(ben, "x")
    advance_page_clock(ben)
    ben.keyboard.press("e")
    expect(ben.get_by_role("alert")).to_contain_text("choose a reason")
    expect(ben.get_by_label("Reason")).to_be_in_viewport()
    ben.keyboard.press("4")
    press_and_wait(ben, "e")

    open_tab(cy, "Team")
    expect(cy.get_by_role("row", name="ben and cy")).to_contain_text("80%")
    open_tab(cy, "Report")
    for box in (
        "Records identified (n = 7)",
        "Duplicate records (n = 2)",
        "Records excluded by reviewers (n = 2)",
        "Reports not retrieved (n = 1)",
        "Wrong outcome (n = 1)",
        "Reports of included studies (n = 1)",
    ):
        expect(cy.locator(".diagram")).to_contain_text(box)
    assert "(1 by a reviewer who had not voted" in cy.get_by_label("Methods text").input_value()

    open_tab(ada, "Report")
    with ada.expect_download() as download:
        ada.get_by_role("button", name="Download the archive").click()
    ada.goto(site.url)
    ada.get_by_role("link", name="Open an archive").click()
    ada.get_by_label("Archive").set_input_files(download.value.path())
    ada.get_by_role("button", name="Open it").click()
    expect(ada.get_by_text("5 of 5 screened")).to_be_visible()  # replaces the progress page
