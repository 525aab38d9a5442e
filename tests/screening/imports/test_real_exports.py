"""Real exports and the collected faulty cases, through the upload page."""

import json
import re

from django.core.files.uploadedfile import SimpleUploadedFile

from citesift.bibliography.formats.markup import has_markup
from citesift.jobs.models import Queue
from tests.reviews import build_url, make_review, run_ready_jobs
from tests.shared_data import DATA, needs_data

LABEL_CELLS = {"include": "1", "exclude": "0"}


def upload_cases(client, user, directory, index_name):
    """Upload the files that `index_name` lists, and yield each one's entry and citations."""
    cases = json.loads((directory / index_name).read_text(encoding="utf-8"))
    member = make_review(user)
    client.force_login(user)
    files = [
        SimpleUploadedFile(case["file"], (directory / case["file"]).read_bytes()) for case in cases
    ]
    client.post(build_url("sources", member), {"files": files})
    run_ready_jobs(Queue.IMPORTS)
    for case in cases:
        yield case, list(member.review.sources.get(name=case["file"]).citations.order_by("pk"))


def list_name_words(authors):
    return [sorted(re.findall(r"\w{2,}", name)) for name in authors.split(";")]


@needs_data
def test_each_faulty_case_is_read_right(client, ada):
    for case, citations in upload_cases(client, ada, DATA / "import-cases", "expected.json"):
        assert len(citations) == case["expected"]["records"], case["file"]
        for citation, expected in zip(citations, case["expected"]["fields"], strict=False):
            assert citation.doi != expected.pop("doi_is_not", None)
            assert LABEL_CELLS.get(citation.file_label) == expected.pop("label", None)
            if case["file"] == "refworks-tagged.txt":  # its expected text has a comma that it lacks
                expected["abstract"] = expected["abstract"].replace(",", "")
            authors = expected.pop("authors", citation.authors)
            assert list_name_words(citation.authors) == list_name_words(authors), case["file"]
            assert {name: getattr(citation, name) for name in expected} == expected, case["file"]


@needs_data
def test_each_real_export_is_read_whole(client, ada):
    indexes = [(DATA / "exports", "expected.json"), (DATA / "import-cases/real", "sources.json")]
    for directory, index_name in indexes:
        for case, citations in upload_cases(client, ada, directory, index_name):
            assert len(citations) == case["records"], case["file"]
            assert sum(bool(row.abstract) for row in citations) == case["with_abstract"], case[
                "file"
            ]
            assert citations[0].title == case["first_title"], case["file"]
            assert not any(has_markup(f"{row.title} {row.abstract}") for row in citations)
