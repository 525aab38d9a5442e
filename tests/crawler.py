"""Finds every page and download of a site, by its URL patterns and by following its links."""

import re
from collections import deque
from urllib.parse import parse_qsl, urldefrag, urljoin, urlsplit

from django.urls import Resolver404, resolve, reverse
from lxml import html

from tests.citesift_site.test_access import iterate_routes


def build_urls(arguments):
    """Map the name of each URL pattern outside the admin site to a URL built from `arguments`."""
    return {
        name: reverse(name, kwargs={key: arguments[key] for key in converters})
        for name, converters in iterate_routes()
    }


def classify_url(url):
    """Return a key shared by the URLs that differ only in the row or page that they show."""
    path, query = urlsplit(url)[2:4]
    try:
        match = resolve(path)
    except Resolver404:
        return None
    # The pages of these rows differ by the row's type.
    significant_ids = ("source_id", "benchmark_id", "dataset_id")
    significant_values = [
        value
        for name, value in match.kwargs.items()
        if name in significant_ids or not str(value).isdecimal()
    ]
    parameter_names = sorted(
        name for name, _ in parse_qsl(query, keep_blank_values=True) if name != "page"
    )
    return (
        match.view_name,
        *significant_values,
        *([] if "admin" in match.namespaces else parameter_names),
    )


def is_page(response):
    is_html = response.headers.get("Content-Type", "").startswith("text/html")
    return is_html and "Content-Disposition" not in response.headers


def parse_html(response):
    return html.document_fromstring(response.content.decode().strip() or "<p></p>")


def visit_site_urls(get, arguments):
    """Yield (URL, response) for one URL of each class. `get` must not follow redirects."""
    pending_urls, visited_classes = deque([*build_urls(arguments).values(), "/admin/"]), {None}
    while pending_urls:
        url = pending_urls.popleft()
        if (url_class := classify_url(url)) in visited_classes:
            continue
        visited_classes.add(url_class)
        response = get(url)
        yield url, response
        if is_page(response):
            for link in parse_html(response).xpath("//a/@href"):
                if not re.match(r"\w+:", link):
                    pending_urls.append(urldefrag(urljoin(url, link)).url)
