"""Validates the CITESIFT_URL setting."""

import re

from django.core.exceptions import ImproperlyConfigured

DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def normalize_site_url(configured_url: str) -> str:
    """Return `configured_url` as a browser writes it in the Origin header, or "" if it is empty."""
    url = configured_url.strip().rstrip("/").lower()
    if not url:
        return ""
    if not re.fullmatch(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d+)?", url):
        raise ImproperlyConfigured(
            f"CITESIFT_URL is {configured_url!r}. Give the site's address with no path, such as "
            "https://citesift.example.org."
        )
    return url.removesuffix(DEFAULT_PORTS[url.partition(":")[0]])
