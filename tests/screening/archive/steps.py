"""Downloads, edits and restores archives through the site's pages."""

import io
import json
import zipfile

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.reviews import build_url, get_response_body, run_jobs


def download_archive(client, member):
    return get_response_body(client.post(build_url("archive", member)))


def restore_archive(client, content):
    """Upload `content`, run the jobs, and return the new review's page or the rejected form."""
    page = client.post("/reviews/from-archive/", {"archive": SimpleUploadedFile("a.zip", content)})
    run_jobs()
    return client.get(page.url) if page.status_code == 302 else page


def copy_review(client, member):
    """Archive and restore the review of `member`, and return the membership of the copy."""
    return restore_archive(client, download_archive(client, member)).context["member"]


def rewrite_archive(archive, name, transform):
    """Replace the content of the entry `name` with `transform(content)`. None drops the entry."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(result, "w") as new:
        for entry in old.namelist():
            content = transform(old.read(entry)) if entry == name else old.read(entry)
            if content is not None:
                new.writestr(entry, content)
    return result.getvalue()


def remove_archive_file(archive, file_name):
    """Return `archive` without `<file_name>.jsonl`, and without its count in the manifest."""

    def remove_count(content):
        manifest = json.loads(content)
        del manifest["counts"][file_name]
        return json.dumps(manifest)

    archive = rewrite_archive(archive, f"{file_name}.jsonl", lambda content: None)
    return rewrite_archive(archive, "manifest.json", remove_count)
