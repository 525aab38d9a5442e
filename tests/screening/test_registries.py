"""The registries cover every table and field, and are all that a new feature package needs."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.apps import apps

import screening
from screening.archive.schema import REVIEW_SCHEMA
from screening.models import Label, Review, Source
from screening.registries.tables import PEOPLE, REVIEW_TABLES, list_archived_tables

EXAMPLE_DIRECTORY = Path(__file__).with_name("example_feature")
# Besides these, no archive schema has the primary key or the key to the review.
UNARCHIVED_FIELDS = {
    # Derived again, or set while the archive is restored.
    Review: {
        "pool_size",
        "text_version",
        "revision",
        "restoring_id",
        "deleted_at",
        "quota_megabytes",
    },
    # Uploads, the replacement of one by another, jobs and storage use belong to this site.
    Source: {"file", "replaces_id", "job_id", "text_bytes"},
    # The idempotency key, and a time that is compared only with this site's memberships.
    Label: {"token", "concealed_at"},
}


def find_unregistered_models(registered_models):
    """Return the other models that have a key to a review or to one of `registered_models`.

    A key to a table that outlives its review needs no registration, because the deletion of a
    review removes no row that it refers to.
    """
    targets = {Review} | {
        model for model in registered_models if not REVIEW_TABLES[model].outlives_review
    }
    return {
        model
        for model in apps.get_models(include_auto_created=True)
        if model not in {Review, *registered_models}
        and any(field.related_model in targets for field in model._meta.concrete_fields)
    }


def test_every_model_with_a_key_to_a_review_or_a_registered_table_is_registered():
    assert find_unregistered_models(REVIEW_TABLES) == set()


def test_a_missing_registration_is_detected_for_every_table():
    for model in REVIEW_TABLES:
        assert find_unregistered_models(REVIEW_TABLES.keys() - {model}) == {model}


def test_every_field_of_an_archived_model_is_archived_or_listed_as_left_out():
    schemas = {table.model: file.schema for table, file in list_archived_tables()}
    for model, schema in (schemas | {Review: REVIEW_SCHEMA}).items():
        field_names = {field.attname for field in model._meta.concrete_fields} - {"id", "review_id"}
        archived_names = {field.name for field in schema}
        assert archived_names <= field_names, model
        assert field_names - archived_names == UNARCHIVED_FIELDS.get(model, set()), model


def test_every_archived_foreign_key_refers_to_the_file_of_its_target():
    file_names = {table.model: file.name for table, file in list_archived_tables()}
    file_names[apps.get_model("accounts.User")] = PEOPLE
    for table, file in list_archived_tables():
        for field in file.schema:
            if target := table.model._meta.get_field(field.name).related_model:
                assert file.references.get(field.key) == file_names[target], field


@pytest.mark.only_on_sqlite
def test_a_new_feature_package_takes_part_through_registration_alone(tmp_path):
    """Run example_feature/scenario.py on a copy of `screening` that has one more package."""
    source_directory, package_directory = Path(screening.__file__).parent, tmp_path / "screening"
    shutil.copytree(source_directory, package_directory)
    shutil.copytree(EXAMPLE_DIRECTORY / "bookmarks", package_directory / "bookmarks")
    # The copy is imported before pytest puts the project's root at the front of sys.path.
    script = "import sys, screening, pytest; sys.exit(pytest.main(sys.argv[1:]))"
    arguments = [EXAMPLE_DIRECTORY / "scenario.py", "--no-migrations", "-p", "no:cacheprovider"]
    result = subprocess.run(
        [sys.executable, "-c", script, *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout + result.stderr
