"""axe-core's WCAG 2.1 A and AA rules on every page, in the light and the dark scheme."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.citesift_site.backups.freeze import sign_in_client
from tests.crawler import build_urls, classify_url, is_page, parse_html, visit_site_urls
from tests.sample_site import build_real_site
from tests.site import Client

WCAG_TAGS = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]
COLOUR_RULES = ["color-contrast", "link-in-text-block"]  # the rules that a scheme can change
VIOLATIONS_SCRIPT = """async (runOnly) => {
    for (const panel of document.querySelectorAll("main details")) panel.open = true;
    const quickly = { resultTypes: ["violations"], preload: false, selectors: false };
    const { violations } = await axe.run({ runOnly, ...quickly });
    return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}"""


def list_violations(page):
    for plot in page.locator("[data-figure]:visible, .study-plot:visible").all():
        expect(plot.locator("svg").first).to_be_attached()
    violations = []
    for scheme, rules in (("dark", COLOUR_RULES), ("light", WCAG_TAGS)):
        page.emulate_media(color_scheme=scheme)
        violations += [
            f"{page.url} ({scheme}) {violation}"
            for violation in page.evaluate(VIOLATIONS_SCRIPT, rules)
        ]
    return violations


def get_layout_key(url, response):
    """Return a key that ignores filters, admin models and error causes, which share markup."""
    view, *variant = classify_url(url if "?cell=" in url else url.partition("?")[0])
    if not response.ok:
        return parse_html(response).findtext(".//title")
    return view.rpartition("_")[2] if view.startswith("admin:") else (view, *variant)


def select_page_urls(responses):
    """Return one URL for each distinct layout among the complete HTML pages."""
    pages = {}
    for url, response in responses:
        if is_page(response) and parse_html(response).xpath("/html/head/title"):
            pages.setdefault(get_layout_key(url, response), url)
    return list(pages.values())


@pytest.mark.only_on_sqlite
def test_no_page_breaks_a_wcag_rule_or_logs_an_error(site, new_page):
    _, arguments = build_real_site(site)
    ada, anonymous = sign_in_client(site.start()), Client(site)
    private = select_page_urls(
        visit_site_urls(lambda url: ada.get(url, allow_redirects=False), arguments)
    )
    public = select_page_urls(
        (url, anonymous.get(url, allow_redirects=False)) for url in build_urls(arguments).values()
    )
    assert {"/", "/reviews/1/conflicts/", "/benchmarks/2/", "/admin/"} <= set(private)
    assert "/account/sign-in/" in public

    page, violations = new_page(viewport={"width": 1280, "height": 300}), []  # renders faster
    page.add_init_script(AXE_SCRIPT)
    for client, pages in (
        (anonymous, public),
        (ada, [url for url in private if url not in public]),
    ):
        cookies = [{"name": c.name, "value": c.value, "url": site.url} for c in client.cookies]
        page.context.add_cookies(cookies)
        for url in pages:
            page.goto(site.url + url)
            assert page.url == site.url + url
            violations += list_violations(page)
    assert not violations, "\n".join(violations)

    # The check can fail: this text is too faint in the dark scheme alone.
    page.goto(site.url)
    page.evaluate("document.querySelector('h1').style.color = '#222'")
    (violation,) = list_violations(page)
    assert "(dark) color-contrast: <h1" in violation
