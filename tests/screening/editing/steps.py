"""Submits the edit page's form as a browser does."""

from screening.editing.actions import edit_citation
from screening.models import Citation
from tests.reviews import build_url, run_jobs


def read_form_data(response):
    """Return the values that the form of `response` would post."""
    return {
        field.name: (field.value() or "").replace("\n", "\r\n")
        for field in response.context["form"]
    }


def open_edit_form(client, member, citation_id):
    return read_form_data(client.get(build_url("edit_citation", member, citation_id)))


def post_edit(client, member, citation_id, data=None, **changes):
    data = data or open_edit_form(client, member, citation_id)
    return client.post(build_url("edit_citation", member, citation_id), data | changes)


def edit_fields(member, citation_id, **values):
    edit_citation(member=member, citation_id=citation_id, values=values)
    run_jobs()
    member.review.refresh_from_db()


def load_citation(citation_id):
    return Citation.objects.get(pk=citation_id)
