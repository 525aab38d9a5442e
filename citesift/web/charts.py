"""The Content-Security-Policy of pages with plotly charts."""

from collections.abc import Callable

from csp.decorators import csp_update

from citesift.web.types import View

# plotly.js uses inline styles, and saves images through blob: URLs.
allow_plotly: Callable[[View], View] = csp_update(
    {"style-src": ["'self'", "'unsafe-inline'"], "img-src": ["blob:"]}
)
