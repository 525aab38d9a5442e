"""Serves the PRISMA diagram, the methods text and the audit trail."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase

from citesift.db.operations import open_snapshot
from citesift.web.downloads import build_download_response, download_table
from screening.core.access import render_review_page, require_membership
from screening.decisions.blinding import has_hidden_votes
from screening.exports.responses import send_export
from screening.models import Membership, SourceKind, SourceState
from screening.reports.audit import get_audit_keys, load_audit_entries
from screening.reports.diagram import render_prisma_svg
from screening.reports.downloads import AUDIT_TRAIL
from screening.reports.methods import build_methods_text
from screening.reports.prisma import compute_prisma_flow


@require_membership()
def show_report(request: HttpRequest, member: Membership) -> HttpResponse:
    with open_snapshot():  # so that the text and the diagram describe the same moment
        flow = compute_prisma_flow(member.review)
        context = {
            "flow": flow,
            "diagram": render_prisma_svg(flow),
            "methods": build_methods_text(member, flow),
        }
    is_blind = member.is_owner and has_hidden_votes(member)
    files = member.review.sources.filter(state=SourceState.DONE, kind=SourceKind.FILE)
    context["unnamed_sources"] = (
        files.filter(database="").only("review", "name") if member.is_owner else []
    )
    return render_review_page(
        request, member, "screening/reports/report.html", is_blind=is_blind, **context
    )


@require_membership()
def download_prisma_svg(request: HttpRequest, member: Membership) -> StreamingHttpResponse:
    svg = render_prisma_svg(compute_prisma_flow(member.review)).encode()
    return build_download_response(
        [svg], name=f"{member.review} PRISMA", suffix="svg", content_type="image/svg+xml"
    )


@require_membership()
def download_prisma_csv(request: HttpRequest, member: Membership) -> StreamingHttpResponse:
    rows = compute_prisma_flow(member.review).list_rows()
    return download_table(["item", "detail", "count"], rows, name=f"{member.review} PRISMA")


@require_membership()
def show_audit_trail(request: HttpRequest, member: Membership) -> HttpResponse:
    keys = get_audit_keys(member, with_labels="without-decisions" not in request.GET)
    page = Paginator(keys, 100).get_page(request.GET.get("page"))
    return render_review_page(
        request,
        member,
        "screening/reports/audit.html",
        page=page,
        entries=list(load_audit_entries(page)),
    )


@require_membership()
def download_audit_csv(request: HttpRequest, member: Membership) -> HttpResponseBase:
    return send_export(request, member, AUDIT_TRAIL, {})
