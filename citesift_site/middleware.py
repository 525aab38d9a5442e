"""The health check, the page for server errors, and the rejection of NUL in URLs."""

import sys
from collections.abc import Callable

from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.template.loader import render_to_string

from citesift.jobs.errors import DATABASE_ERRORS, DATABASE_UNAVAILABLE, explain_outage
from citesift.text import contains_nul

RequestHandler = Callable[[HttpRequest], HttpResponse]


def handle_health_checks(get_response: RequestHandler) -> RequestHandler:
    """Answer /healthz in middleware, because a probe uses plain HTTP and any Host header."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        if request.path != "/healthz":
            return get_response(request)
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1")
        except DATABASE_ERRORS:
            return HttpResponse(f"{DATABASE_UNAVAILABLE}\n", status=503, content_type="text/plain")
        return HttpResponse("ok\n", content_type="text/plain")

    return handle_request


def render_server_error(request: HttpRequest) -> HttpResponse:
    """Render the page without the request, because loading its user needs the database."""
    outage = explain_outage(sys.exception())
    page = render_to_string("500.html", {"outage": outage})
    return HttpResponse(page, status=503 if outage else 500)


def reject_nul_in_urls(get_response: RequestHandler) -> RequestHandler:
    """Answer 400 to a URL that contains NUL. Forms and actions validate posted data."""

    def check_url(request: HttpRequest) -> HttpResponse:
        if contains_nul(request.path) or "%00" in request.META.get("QUERY_STRING", ""):
            text = "An address cannot hold a NUL character.\n"
            return HttpResponseBadRequest(text, content_type="text/plain")
        return get_response(request)

    return check_url
