"""Each fault of an archive is refused with its cause, and no bug is reported as such a fault."""

import io
import json
import zipfile
from unittest.mock import Mock

import pytest
from django.core.files.storage import default_storage

from screening.core.stored_files import run_due_deletions
from screening.duplicates.actions import merge_citations
from screening.models import Review
from screening.reviews.synthetic_records import generate_records
from tests.reviews import add_member, get_pool_ids, make_review, record_vote, run_jobs
from tests.screening.archive.steps import (
    download_archive,
    remove_archive_file,
    restore_archive,
    rewrite_archive,
)

DAMAGE_MESSAGE = "This is not a whole CiteSift archive"
MISSING = object()
SURROGATE = "\ud800"
VERSION_1_VALUES = {"exclusion_reasons": "Wrong outcome", "pilot_reviewers": 0, "exposed_at": None}


@pytest.fixture
def archive(client, ada):
    """An archive with at least one row in every file."""
    client.force_login(ada)
    owner = make_review(ada, generate_records(3))
    first_id, second_id, _ = get_pool_ids(owner)
    record_vote(add_member(owner, "ben"), first_id, "include")
    merge_citations(member=owner, first_id=first_id, second_id=second_id)
    return download_archive(client, owner)


def set_value(archive, name, path, value):
    """Set `value` at the dotted `path` in the first line of the entry `name`. "" is the line."""

    def transform(content):
        first_line, _, other_lines = content.partition(b"\n")
        root = parent = [json.loads(first_line)]
        *parent_keys, last_key = [0, *(int(k) if k.isdigit() else k for k in path.split(".") if k)]
        for key in parent_keys:
            parent = parent[key]
        if value is MISSING:
            del parent[last_key]
        else:
            parent[last_key] = value
        return json.dumps(root[0]).encode() + b"\n" + other_lines

    return rewrite_archive(archive, name, transform)


def assert_refused(client, content, cause=""):
    """Assert that the page names `cause`, that no review opens and that no upload is left."""
    stored_names = set(default_storage.listdir("")[1])
    text = restore_archive(client, content).text
    assert DAMAGE_MESSAGE in text
    assert cause in text
    assert Review.objects.filter(restoring=None).count() == 1
    run_due_deletions()  # a test's transaction never commits
    assert set(default_storage.listdir("")[1]) == stored_names


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("", [], "the manifest is not a JSON object"),
        ("format", "other", "names another format"),
        ("version", "2", "“version” of the manifest has the wrong type"),
        ("counts", [], "“counts” of the manifest has the wrong type"),
        ("counts.labels", "1", "invalid for “labels”"),
        ("counts.labels", -1, "invalid for “labels”"),
        pytest.param("counts.labels", 10**400, "invalid for “labels”", id="huge count"),
        ("counts.labels", 2, "1 of its 2 labels"),
        ("people", {}, "“people” of the manifest has the wrong type"),
        ("people.1", "ben", "a person is not a JSON object"),
        ("people.1.id", [2], "“id” of a person has the wrong type"),
        ("people.1.username", None, "“username” of a person has the wrong type"),
        pytest.param("people.1.name", SURROGATE, "lone surrogate", id="surrogate in a name"),
        ("people.1", MISSING, "“reviewer_id” is not among its people"),
        ("review", None, "“review” of the manifest has the wrong type"),
        ("review.title", MISSING, "the review lacks “title”"),
        ("review.title", None, "“title” is invalid"),
        ("review.title", ["Falls"], "“title” has the wrong type"),
        pytest.param("review.title", SURROGATE, "lone surrogate", id="surrogate in the title"),
        ("review.pilot_size", 10**30, "“pilot_size” is too large"),
        ("review.pilot_size", -1, "pilot_size"),
        ("review.target_recall", 100, "less than or equal to 99"),
        ("review.stopping_rule", "none", "“stopping_rule” is invalid"),
        ("review.stopped_at", "2026-01-01T00:00:00+00:00", "lacks “rule”"),
        ("review.reason_list.0", 1, "an exclusion reason is not a JSON object"),
        ("review.reason_list.0.merged_into", 1, "merged into each other"),
    ],
)
def test_an_invalid_manifest_is_refused(client, archive, path, value, cause):
    assert_refused(client, set_value(archive, "manifest.json", path, value), cause)


@pytest.mark.parametrize(
    ("file_name", "path", "value", "cause"),
    [
        ("labels", "", [1], "a row is not a JSON object"),
        ("labels", "", None, "a row is not a JSON object"),
        ("labels", "id", [1], "“id” of a row has the wrong type"),
        ("labels", "verdict", MISSING, "a label lacks “verdict”"),
        ("labels", "verdict", "yes", "“verdict” is invalid"),
        ("labels", "is_remark", "no", "“is_remark” has the wrong type"),
        ("labels", "note", {}, "“note” has the wrong type"),
        ("labels", "note", "a\0", "NUL character"),
        pytest.param("labels", "note", SURROGATE, "lone surrogate", id="surrogate in a note"),
        ("labels", "created_at", 5, "“created_at” has the wrong type"),
        ("labels", "created_at", "2026-13-01T00:00:00Z", "“created_at” is invalid"),
        ("labels", "created_at", "0001-01-01T00:00:00+14:00", "“created_at” is out of range"),
        ("labels", "citation_id", [], "“citation_id” is not an id"),
        ("labels", "citation_id", None, "“citation_id” is not an id"),
        ("labels", "citation_id", 10**30, "“citation_id” is not among its citations"),
        ("labels", "covers", 1, "“covers” is not a list of ids"),
        ("labels", "covers", None, "“covers” is not a list of ids"),
        ("labels", "covers", [[1]], "“covers” is not a list of ids"),
        ("labels", "covers", [None], "“covers” is not a list of ids"),
        ("citations", "source_id", [1], "“source_id” is not an id"),
        ("citations", "duplicate_of_id", {}, "“duplicate_of_id” is not an id"),
        ("citations", "year", 10**30, "“year” is too large"),
        ("citations", "year", float("inf"), "“year” has the wrong type"),
        ("pairs", "first_id", None, "“first_id” is not an id"),
        ("sources", "details", [], "“details” has the wrong type"),
        pytest.param("sources", "details.x", SURROGATE, "lone surrogate", id="surrogate in JSON"),
        ("sources", "imported", -1, "imported"),
        ("sources", "kind", "unknown", "“kind” is invalid"),
        ("events", "records", "1", "“records” is not a list of ids"),
    ],
)
def test_an_invalid_row_is_refused(client, archive, file_name, path, value, cause):
    assert_refused(client, set_value(archive, f"{file_name}.jsonl", path, value), cause)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("exclusion_reasons", [], "“exclusion_reasons” of the review has the wrong type"),
        ("pilot_reviewers", 10**30, "is too large"),
        ("exposed_at", "yesterday", "is invalid"),
        ("exposed_at", "0001-01-01T00:00:00+14:00", "is out of range"),
    ],
)
def test_an_invalid_value_of_version_1_is_refused(client, archive, key, value, cause):
    archive = set_value(archive, "manifest.json", "version", 1)
    for name, stored_value in (VERSION_1_VALUES | {key: value}).items():
        archive = set_value(archive, "manifest.json", f"review.{name}", stored_value)
    assert_refused(client, archive, cause)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("manifest.json", None, "it lacks manifest.json"),
        ("labels.jsonl", None, "it lacks labels.jsonl"),
        ("labels.jsonl", b"", "0 of its 1 labels"),
        ("labels.jsonl", b'{"id": 1, "no', "Unterminated string"),
        ("labels.jsonl", b"\xff\n", "decode byte 0xff"),
        pytest.param("labels.jsonl", b"[" * 200_000, "recursion", id="deep nesting"),
        pytest.param("labels.jsonl", b"9" * 5000, "digits", id="5,000 digits"),
    ],
)
def test_a_missing_or_unparsable_file_is_refused(client, archive, name, content, cause):
    assert_refused(client, rewrite_archive(archive, name, lambda _: content), cause)


def test_a_required_file_cannot_be_dropped_along_with_its_count(client, archive):
    assert_refused(client, remove_archive_file(archive, "labels"), "lacks “labels”")


def test_a_corrupt_zip_is_refused(client, archive):
    entry = zipfile.ZipFile(io.BytesIO(archive)).getinfo("citations.jsonl")
    offset = entry.header_offset + entry.compress_size // 2
    assert_refused(client, archive[:offset] + bytes(20) + archive[offset + 20 :])
    assert_refused(client, archive[: len(archive) // 2], "not a zip file")
    assert_refused(client, archive[10:], "its beginning is missing")
    assert_refused(client, b"title\nFalls\n", "not a zip file")


@pytest.mark.parametrize(("path", "value"), [("version", 3), ("counts.future_table", 1)])
def test_an_archive_of_a_newer_release_asks_for_an_upgrade(client, archive, path, value):
    page = restore_archive(client, set_value(archive, "manifest.json", path, value))
    assert "newer CiteSift" in page.text
    assert Review.objects.count() == 1


def test_an_escaped_surrogate_pair_is_valid_text(client, archive):
    page = restore_archive(client, set_value(archive, "labels.jsonl", "note", "\N{THINKING FACE}"))
    assert page.context["review"].votes.get().note == "\N{THINKING FACE}"


@pytest.mark.parametrize("error_type", [KeyError, AttributeError, TypeError, ValueError])
@pytest.mark.parametrize("function_path", ["restore.map_reference", "validation.get_json_type"])
def test_a_bug_in_the_job_is_not_reported_as_damage(
    client, archive, monkeypatch, function_path, error_type
):
    def run_failing_jobs():
        monkeypatch.setattr(f"screening.archive.{function_path}", Mock(side_effect=error_type))
        run_jobs()

    monkeypatch.setattr("tests.screening.archive.steps.run_jobs", run_failing_jobs)
    text = restore_archive(client, archive).text
    assert f"An unexpected error occurred ({error_type.__name__})" in text
    assert DAMAGE_MESSAGE not in text


@pytest.mark.parametrize("function_path", ["reader.parse_json", "restore.assign_accounts"])
def test_a_bug_in_the_request_is_not_reported_as_damage(
    client, archive, monkeypatch, function_path
):
    monkeypatch.setattr(f"screening.archive.{function_path}", Mock(side_effect=KeyError("bug")))
    with pytest.raises(KeyError, match="bug"):
        restore_archive(client, archive)
