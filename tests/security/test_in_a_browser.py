"""Scripts show users' text as text: in cards, in plots, and in downloaded HTML and SVG files."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import READING_TIME_MS, press_and_wait
from tests.citesift_site.backups.freeze import sign_in_client
from tests.crawler import is_page, parse_html, visit_site_urls
from tests.sample_site import MARKUP, build_real_site

INJECTED_SELECTOR = "[injected], [*|href='/injected']"
SCRIPT_XPATH = "//script[contains(@src, 'plotly') or contains(@src, 'deck')]"


def check_rendered_page(page):
    """Assert that the page has no injected element, and return the text of its plots."""
    plot_text = ""
    for plot in page.locator("[data-figure]:visible, .study-plot:visible").all():
        expect(plot.locator("svg").first).to_be_attached()
        plot_text += plot.text_content()
    assert not page.evaluate("selector => document.querySelector(selector)", INJECTED_SELECTOR), (
        page.url
    )
    return plot_text


@pytest.mark.only_on_sqlite
def test_markup_stays_text_wherever_a_script_shows_it(site, new_page, sign_in, tmp_path):
    _, arguments = build_real_site(site, MARKUP)
    client, page = sign_in_client(site.start()), sign_in(new_page(), site)
    plotted_paths, visited_paths = [], set()
    for url, response in visit_site_urls(
        lambda path: client.get(path, allow_redirects=False), arguments
    ):
        suffix = url.rpartition(".")[2]
        if is_page(response) and parse_html(response).xpath(SCRIPT_XPATH):
            page_url = site.url + url
        elif suffix in ("html", "svg"):
            (file := tmp_path / f"{len(visited_paths)}.{suffix}").write_bytes(response.content)
            page_url = file.as_uri()
        else:
            continue
        if (path := url.partition("?")[0]) not in visited_paths:
            visited_paths.add(path)
            page.goto(page_url)
            if MARKUP[:20] in check_rendered_page(page):
                plotted_paths.append(path)
    runs = [f"/benchmarks/{run}/" for run in (1, 2)]
    assert set(plotted_paths) >= {*runs, *(f"{run}files/report.html" for run in runs)}

    # The next card, and the notice of a decision that could not be sent.
    page.goto(f"{site.url}/reviews/1/screen/full-text/")
    for key in ("i", "u"):
        press_and_wait(page, key)
    expect(page.locator("[data-citation] h1")).to_contain_text(MARKUP)
    site.kill()
    page.wait_for_timeout(READING_TIME_MS)
    page.keyboard.press("i")
    expect(page.locator("#trouble")).to_contain_text(MARKUP[:50])
    check_rendered_page(page)
