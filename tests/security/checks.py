"""Assertions on any response of a site in which every text starts with MARKUP."""

import csv
import io
import json
from zipfile import ZipFile

from lxml import etree
from openpyxl import load_workbook

from tests.crawler import is_page, parse_html
from tests.reviews import get_response_body

INJECTED_XPATH = "//*[@injected or @href='/injected']"
INLINE_SCRIPT_XPATH = (
    "//script[not(@src or @type='application/json')] | //*[@*[starts-with(name(), 'on')]]"
)
STRICT_POLICY = {
    "default-src": {"'self'"},
    "base-uri": {"'none'"},
    "form-action": {"'self'"},
    "frame-ancestors": {"'none'"},
    "img-src": {"'self'", "data:"},
    "object-src": {"'none'"},
}
CHART_DIRECTIVES = {
    "style-src": {"'self'", "'unsafe-inline'"},
    "img-src": {"'self'", "data:", "blob:"},
}


def check_headers(response):
    directives = map(str.split, response["Content-Security-Policy"].split(";"))
    assert {name: set(sources) for name, *sources in directives} in (
        STRICT_POLICY,
        STRICT_POLICY | CHART_DIRECTIVES,
    )
    assert response["X-Content-Type-Options"] == "nosniff"
    assert not any("<" in value for value in response.headers.values())


def check_page(tree):
    assert not tree.xpath(INJECTED_XPATH)
    assert not tree.xpath(INLINE_SCRIPT_XPATH)
    assert not tree.xpath("//@href[starts-with(., '=')]"), "a user's text is a link's URL"
    for form in tree.xpath("//form[translate(@method, 'POST', 'post')='post']"):
        assert form.xpath(".//input[@name='csrfmiddlewaretoken']/@value"), "a form has no token"


def check_csv(content):
    rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith("=")]


def check_xlsx(content):
    cells = [cell for sheet in load_workbook(io.BytesIO(content)) for row in sheet for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]


def check_svg(content):
    assert not etree.fromstring(content).xpath(f"{INJECTED_XPATH} | //*[local-name()='script']")


def check_report(content):
    """A report runs its own scripts, so test_in_a_browser.py opens it too."""
    assert not etree.HTML(content, etree.HTMLParser(huge_tree=True)).xpath(INJECTED_XPATH)


def check_zip(content):
    assert all("=" not in name for name in ZipFile(io.BytesIO(content)).namelist())


def check_ris(content):
    assert content.count(b"\nER  -") == content.count(b"TY  -")


def check_bibtex(content):
    assert content.count(b"{") == content.count(b"}")
    assert content.count(b"\n}\n") == (b"\n" + content).count(b"\n@")


def check_csl_json(content):
    assert all(item["id"] and item["type"] for item in json.loads(content))


DOWNLOAD_CHECKS = {
    "csv": check_csv,
    "xlsx": check_xlsx,
    "svg": check_svg,
    "html": check_report,
    "zip": check_zip,
    "ris": check_ris,
    "bib": check_bibtex,
    "json": check_csl_json,
}


def check_response(response):
    """Check `response`, and return its kind ("page", "data" or a suffix) and its content."""
    assert response.status_code < 500
    check_headers(response)
    content = get_response_body(response)
    if is_page(response):
        check_page(parse_html(response))
        return "page", content
    if disposition := response.get("Content-Disposition"):
        assert disposition.startswith("attachment;")
        suffix = disposition.rstrip('"').rpartition(".")[2]
        DOWNLOAD_CHECKS[suffix](content)
        return suffix, content
    assert response["Content-Type"].startswith(("application/json", "text/plain"))
    return "data", content
