"""Writes that are queued, slow, stale or denied are either saved or reported, on every page."""

import sqlite3
from contextlib import closing

import pytest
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

pytestmark = pytest.mark.only_on_sqlite


@pytest.fixture
def page(site, new_page):
    page = new_page()
    create_account(page, site.start().setup_link, "ada")
    page.get_by_role("button", name="Try an example").click()
    page.get_by_role("main").get_by_role("link", name="Screen", exact=True).click()
    expect(page.locator("article")).to_be_visible()
    return page


def execute_sql(site, statement):
    with closing(sqlite3.connect(site.database, timeout=20)) as database, database:
        database.execute(statement)


def list_votes(site):
    return site.fetch_rows("SELECT verdict, note FROM screening_vote ORDER BY citation_id")


def abort_post_requests(page):
    page.route("**/screen/**", lambda r: r.abort() if r.request.method == "POST" else r.fallback())


def press_key(page, key):
    advance_page_clock(page)
    page.keyboard.press(key)


def write_note(page, text):
    page.keyboard.press("n")
    page.keyboard.type(text)
    page.keyboard.press("Escape")


def test_the_overview_mentions_a_queued_decision_and_sends_it(site, page):
    abort_post_requests(page)
    write_note(page, "First")
    write_note(page, "Second")
    press_key(page, "i")
    expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
    open_tab(page, "Overview")
    expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
    expect(page.get_by_text("0 of 300 screened")).to_be_visible()
    page.unroute_all()
    expect(page.get_by_text("1 of 300 screened")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("Now saved: your note, your decision on")
    ((verdict, note),) = list_votes(site)
    assert verdict == "include"
    assert note == "FirstSecond"


def test_a_hanging_request_is_reported_before_it_times_out(page):
    held_routes = []
    page.route("**/screen/**", lambda route: held_routes.append(route))
    press_key(page, "e")
    expect(page.get_by_role("alert")).to_contain_text("Still saving your decision", timeout=20_000)
    held_routes[0].fallback()
    expect(page.locator("[data-settled]")).to_have_attribute("data-settled", "1")
    expect(page.locator("#trouble")).to_be_hidden()


def test_a_queued_undo_does_not_erase_a_later_decision(site, page):
    title = get_card_title(page)
    press_and_wait(page, "i")
    other_tab = page.context.new_page()
    other_tab.goto(site.url + page.locator(".last a").get_attribute("href"))
    abort_post_requests(page)
    press_key(page, "u")
    expect(page.get_by_role("alert")).to_contain_text("Not saved yet: your undo")
    other_tab.get_by_role("button", name="Exclude").first.click()
    expect(other_tab.get_by_role("alert")).to_contain_text("already: exclude")
    page.unroute_all()
    expect(page.get_by_role("alert")).to_contain_text("already: exclude")
    assert list_votes(site) == [("exclude", "")]

    expect(page.locator(".last .badge")).to_have_text("Exclude")
    press_and_wait(page, "u")
    expect(page.locator("#deck .notice")).to_contain_text(title[:40])
    assert list_votes(site) == [("include", "")]


def test_a_reviewer_who_was_made_a_viewer_is_told_once(site, page):
    execute_sql(site, "UPDATE screening_membership SET role = 'viewer'")
    write_note(page, "Check the age")
    expect(page.get_by_role("alert")).to_contain_text("You are a viewer of this review")
    expect(page.get_by_role("alert")).to_contain_text("Your note was: Check the age")
    assert page.evaluate("localStorage.length") == 0


def create_conflict(site, page, new_page):
    """Ada includes a record and Ben excludes it. Return Ben's page and the record's URL."""
    press_and_wait(page, "i")
    record_url = site.url + page.locator(".last a").get_attribute("href")
    open_tab(page, "Team")
    page.get_by_role("button", name="Make an invitation link").click()
    create_account(ben := new_page(), page.get_by_label("Invitation link").input_value(), "ben")
    ben.goto(record_url)
    ben.get_by_role("button", name="Exclude").first.click()
    expect(ben.get_by_text("Saved.")).to_be_visible()
    return ben, record_url


def test_a_note_on_a_conflict_survives_leaving_it_for_later(site, page, new_page):
    ben, _ = create_conflict(site, page, new_page)
    open_tab(ben, "Conflicts")
    ben.get_by_label("Note").fill("Ask the authors")
    ben.get_by_role("link", name="Leave for later").click()
    ben.wait_for_url("**/?after=*")
    expect(ben.locator("#deck .rows")).to_contain_text("noted on the conflict Ask the authors")
    expect(ben.get_by_label("Note")).to_have_value("Ask the authors")


def test_the_duplicates_page_follows_an_import_to_its_end(site, page, tmp_path):
    open_tab(page, "Imports")
    (tmp_path / "more.csv").write_bytes(as_csv(generate_records(3, seed=7)))
    page.get_by_label("Search exports").set_input_files(tmp_path / "more.csv")
    # A trigger keeps every worker from claiming the job, as a long queue would.
    execute_sql(
        site,
        "CREATE TRIGGER hold BEFORE UPDATE ON jobs_job WHEN NEW.state = 'running' "
        "BEGIN SELECT RAISE(IGNORE); END",
    )
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("link", name="more.csv")).to_be_visible()
    open_tab(page, "Duplicates")
    expect(page.locator("#deck h1")).to_have_text("Waiting for an import to finish")
    execute_sql(site, "DROP TRIGGER hold")
    expect(page.locator("#deck [data-polls]")).to_have_count(0)
    assert site.fetch_rows("SELECT pool_size FROM screening_review") == [(303,)]


def test_a_colleagues_adjudication_is_changed_with_its_reason(site, page, new_page):
    ben, record_url = create_conflict(site, page, new_page)
    open_tab(page, "Conflicts")
    press_and_wait(page, "i")
    ben.goto(record_url)
    ben.get_by_role("link", name="Change the adjudication").click()
    ben.get_by_label("Reason").fill("Too young")
    ben.keyboard.press("Escape")
    press_and_wait(ben, "e")
    assert site.fetch_rows("SELECT outcome, reason FROM screening_decision") == [
        ("exclude", "Too young")
    ]
