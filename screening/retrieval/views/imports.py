"""Pages that preview and import searches. Only a POST request contacts a service."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from citesift.accounts.idempotency import make_idempotent
from citesift.bibliography.readers import MAX_RECORDS
from citesift.clients.connection import ApiClient
from citesift.clients.errors import ServiceError
from citesift.clients.pubmed import preview_search
from citesift.clients.registry import count_studies
from screening.core.access import render_review_page, require_membership
from screening.imports.queries import get_source_or_404
from screening.models import Membership, Role, SourceKind
from screening.retrieval.actions import imports as actions
from screening.retrieval.client import create_client
from screening.retrieval.forms import IdentifiersForm, PubMedForm, RegistryForm
from screening.retrieval.queries import get_search_runs, get_training_set


def get_post_data(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


def is_confirmed(request: HttpRequest, query: str) -> bool:
    """Return whether `query` is the previewed one, which the Import button has as its value."""
    return request.POST.get("import") == query


def query_service(load_preview: Callable[[ApiClient], dict[str, Any]]) -> dict[str, Any]:
    """Return the template values from `load_preview`, or its ServiceError under "failure"."""
    try:
        return load_preview(create_client()) | {"limit": MAX_RECORDS}
    except ServiceError as error:
        return {"failure": str(error)}


@make_idempotent
@require_membership(Role.OWNER)
def search_pubmed(request: HttpRequest, member: Membership) -> HttpResponse:
    form, preview = PubMedForm(get_post_data(request)), {}
    if form.is_valid():
        query = form.cleaned_data["query"]
        if is_confirmed(request, query):
            return redirect(actions.search_pubmed(member=member, query=query))
        preview = query_service(lambda client: vars(preview_search(client, query)))
        preview["earlier_run"] = get_search_runs(member.review, SourceKind.PUBMED, query).first()
    return render_review_page(
        request, member, "screening/retrieval/pubmed.html", form=form, preview=preview
    )


@make_idempotent
@require_membership(Role.OWNER)
def search_registry(request: HttpRequest, member: Membership) -> HttpResponse:
    form, preview, review = RegistryForm(get_post_data(request)), {}, member.review
    if form.is_valid():
        registry_query = form.get_query()
        query = actions.describe_registry_query(registry_query)
        if is_confirmed(request, query):
            return redirect(actions.search_registry(member=member, query=registry_query))
        preview = query_service(
            lambda client: {"query": query, "count": count_studies(client, registry_query)}
        )
        preview["earlier_run"] = get_search_runs(review, SourceKind.REGISTRY, query).first()
    training_set = get_training_set(review)
    return render_review_page(
        request,
        member,
        "screening/retrieval/registry.html",
        form=form,
        preview=preview,
        training=training_set,
    )


@make_idempotent
@require_membership(Role.OWNER)
def import_identifiers(request: HttpRequest, member: Membership) -> HttpResponse:
    form = IdentifiersForm(get_post_data(request))
    if form.is_valid():
        identifiers = form.cleaned_data["listed"]
        return redirect(actions.import_identifiers(member=member, identifiers=identifiers))
    return render_review_page(request, member, "screening/retrieval/identifiers.html", form=form)


@require_POST
@make_idempotent
@require_membership(Role.OWNER)
def update_search(request: HttpRequest, member: Membership, source_id: int) -> HttpResponse:
    return redirect(
        actions.update_search(member=member, source=get_source_or_404(member, source_id))
    )
