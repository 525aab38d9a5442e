"""Serves the page that maps an uploaded table's columns to fields."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from citesift.accounts.idempotency import make_idempotent
from citesift.bibliography.formats.table_preview import preview_records
from citesift.bibliography.readers import ParseError
from screening.core.access import render_review_page, require_membership
from screening.imports import actions
from screening.imports.columns.forms import ColumnMappingForm
from screening.imports.columns.summaries import load_tables
from screening.imports.queries import get_source_or_404, has_unique_work
from screening.imports.stored_fields import READ_OPTIONS_SCHEMA, load_read_options
from screening.models import Membership, Role, Source, SourceState


def build_mapping_form(request: HttpRequest, source: Source) -> ColumnMappingForm:
    # An archive has no uploaded files, so a restored import cannot be read again.
    if not source.file or not (tables := load_tables(source)):
        raise Http404
    data = request.POST if request.method == "POST" else None
    return ColumnMappingForm(tables, load_read_options(source), data)


def render_mapping_page(
    request: HttpRequest, member: Membership, source: Source, form: ColumnMappingForm
) -> HttpResponse:
    records, errors = [], list(form.non_field_errors())
    if not errors:
        try:
            options = form.build_options() if form.is_bound else form.options
            records = preview_records(form.tables, options)
        except ParseError as error:
            errors.append(str(error))
    return render_review_page(
        request,
        member,
        "screening/imports/columns.html",
        source=source,
        form=form,
        records=records,
        errors=errors,
        has_unique_work=source.state == SourceState.DONE and has_unique_work(source),
    )


@require_membership(Role.OWNER)
def show_columns(request: HttpRequest, member: Membership, source_id: int) -> HttpResponse:
    """Show the mapping in use, or preview a posted one. Nothing is stored."""
    source = get_source_or_404(member, source_id)
    return render_mapping_page(request, member, source, build_mapping_form(request, source))


@require_POST
@make_idempotent
@require_membership(Role.OWNER)
def apply_columns(request: HttpRequest, member: Membership, source_id: int) -> HttpResponse:
    source = get_source_or_404(member, source_id)
    form = build_mapping_form(request, source)
    if not form.is_valid():
        return render_mapping_page(request, member, source, form)
    options = READ_OPTIONS_SCHEMA.dump_object(form.build_options())
    return redirect(actions.request_reimport(member=member, source=source, options=options))
