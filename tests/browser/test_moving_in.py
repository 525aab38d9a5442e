"""Tests a half-screened dual review, from its Rayyan export to the PRISMA diagram."""

from playwright.sync_api import expect

from tests.browser.steps import create_account, open_tab, press_and_wait
from tests.screening.moves.steps import format_rayyan_note, write_rayyan_csv

NOTES = [
    format_rayyan_note(Ada="Included", Ben="Included", labels="RCT"),
    format_rayyan_note(Ada="Excluded", Ben="Excluded"),
    format_rayyan_note(Ada="Included", Ben="Excluded", reasons="too old", notes={"Ben": "1962"}),
    format_rayyan_note(Ada="Excluded"),
    format_rayyan_note(Ben="Excluded"),
    format_rayyan_note(),
]


def test_a_half_screened_dual_review_is_moved_in_and_finished(site, new_page, tmp_path):
    ada, ben = new_page(), new_page()
    create_account(ada, site.start().setup_link, "ada")
    (path := tmp_path / "articles.csv").write_bytes(write_rayyan_csv(NOTES))
    ada.get_by_role("link", name="New review").click()
    ada.get_by_label("Title").fill("Falls")
    ada.get_by_label("Search exports").set_input_files(path)
    ada.get_by_role("button", name="Create the review").click()
    ada.get_by_role("link", name="Preview the move").click()
    expect(ada.get_by_text("a single vote will be final")).to_be_visible()

    open_tab(ada, "Settings")
    ada.get_by_label("Each title and abstract is screened by").select_option("2")
    ada.get_by_role("button", name="Save the settings").click()
    open_tab(ada, "Imports")
    ada.get_by_role("link", name="Preview the move").click()
    expect(ada.get_by_role("row", name="Conflict")).to_have_text("Conflict01")
    expect(ada.get_by_role("row", name="In progress")).to_have_text("In progress02")
    ada.get_by_role("button", name="Move in").click()
    ada.get_by_role("link", name="Invite them from the Team page").click()
    ada.get_by_role("button", name="Invite them to carry on").click()
    create_account(ben, ada.get_by_label("Invitation link").input_value(), "ben")

    for page in (ada, ben):
        open_tab(page, "Screen")
        press_and_wait(page, "e")
        press_and_wait(page, "e")
        expect(page.get_by_text("Nothing is left for you here")).to_be_visible()
    open_tab(ben, "Conflicts")
    expect(ben.locator("#deck .rows")).to_contain_text("ben Exclude too old1962")
    press_and_wait(ben, "e")
    open_tab(ben, "Full text")
    press_and_wait(ben, "i")

    open_tab(ada, "Team")
    expect(ada.get_by_role("row", name="ada and ben")).to_contain_text("83%")
    open_tab(ada, "Report")
    for box in ("excluded by reviewers (n = 5)", "Reports of included studies (n = 1)"):
        expect(ada.locator(".diagram")).to_contain_text(box)
    methods_text = ada.get_by_label("Methods text").input_value()
    assert "8 votes on 5 records that had been made in Rayyan" in methods_text
    assert "Not finished" not in methods_text
