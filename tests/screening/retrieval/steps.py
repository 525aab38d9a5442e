"""A test client that submits the retrieval forms as a review's owner."""

from html import unescape

from django.urls import reverse

from screening.models import Source
from tests.reviews import run_jobs

GOUT = range(1001, 1451)
TRIALS = range(100_000, 40_000_000, 50_000)


def get_page_text(response):
    assert response.status_code == 200
    return unescape(response.content.decode())


def get_pmids(citations):
    return sorted(int(pmid) for pmid in citations.values_list("pmid", flat=True))


class OwnerClient:
    def __init__(self, client, member):
        self.client, self.member, self.review = client, member, member.review

    def get_url(self, name, *arguments):
        return reverse(f"screening:{name}", args=[self.review.pk, *arguments])

    def get_page(self, name, *arguments):
        return get_page_text(self.client.get(self.get_url(name, *arguments)))

    def post(self, name, *arguments, **fields):
        return get_page_text(self.client.post(self.get_url(name, *arguments), fields, follow=True))

    def start_import(self, name, *arguments, **fields):
        """Submit the form at the URL `name`, and return the Source that it has created."""
        previewed_query = fields.get("query", "").strip() or f"Other terms: {fields.get('term')}"
        response = self.client.post(
            self.get_url(name, *arguments), {"import": previewed_query, **fields}
        )
        source = self.review.sources.order_by("pk").last()
        assert source, get_page_text(response)
        assert response.url == source.get_absolute_url()
        return source

    def finish_import(self, source):
        run_jobs()
        self.review.refresh_from_db()
        return Source.objects.get(pk=source.pk)

    def run_import(self, name, *arguments, **fields):
        return self.finish_import(self.start_import(name, *arguments, **fields))

    def retry_import(self, source):
        self.post("source_retry", source.pk)
        return self.finish_import(source)
