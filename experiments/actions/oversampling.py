"""Launches the oversampling study, and uploads its tables and word vectors."""

from typing import Any

from django.core.files import File
from django.db import transaction

from citesift.accounts.access import require_administrator
from citesift.accounts.models import User
from citesift.bibliography.readers import MAX_FILE_BYTES
from citesift.jobs.queue import enqueue_job
from citesift.ml.oversampling.settings import (
    LEARNERS,
    REPRESENTATIONS,
    SETTINGS_SCHEMA,
    OversamplingSettings,
    check_installed,
    filter_available,
)
from citesift.ml.oversampling.vector_file import detect_vector_format
from citesift.ml.reports.results import Json
from experiments.actions.runs import start_run, translate_study_errors
from experiments.actions.uploads import build_upload
from experiments.job_types import READ_CLASS_TABLE
from experiments.models import Benchmark, Purpose, Upload
from experiments.oversampling import split_table
from experiments.queries.data import get_dataset_option, get_uploads
from screening.core.exceptions import ActionError
from screening.imports.actions import check_file_size


def launch_oversampling(
    *, user: User, data: str, vectors: int | None = None, **settings: Any
) -> Benchmark:
    """Start a run on the data set key `data`. `vectors` is the id of a word2vec upload.

    By default, the run has every representation and learner that is installed.
    """
    require_administrator(user)
    option = get_dataset_option(user, data, "oversampling")
    if option.blocking_reason:
        raise ActionError(option.blocking_reason)
    defaults: Json = {
        "representations": filter_available(REPRESENTATIONS),
        "learners": filter_available(LEARNERS),
    }
    with translate_study_errors():
        study_settings = OversamplingSettings(**defaults | settings)
        check_installed([*study_settings.representations, *study_settings.learners])
        split_table(option.load_table(), study_settings.seed)
    stored_settings = SETTINGS_SCHEMA.dump_object(study_settings) | {
        "vectors": get_vector_storage_name(user, vectors) if vectors else ""
    }
    return start_run(user=user, kind="oversampling", options=[option], settings=stored_settings)


def get_vector_storage_name(user: User, upload_id: int) -> str:
    if upload := get_uploads(user, Purpose.VECTORS).filter(pk=upload_id).first():
        return upload.file
    raise ActionError("The chosen word2vec file no longer exists. Choose again.")


def upload_table(*, user: User, file: File, columns: dict[str, str]) -> Upload:
    """Store `file` and enqueue its parsing.

    `columns` maps "text", "class" and "split" to headers. An empty header is detected.
    """
    require_administrator(user)
    check_file_size(file)
    upload = build_upload(user, file, Purpose.CLASSES)
    with transaction.atomic():
        upload.save()
        upload.job = enqueue_job(
            READ_CLASS_TABLE, scope=upload.job_scope, upload_id=upload.pk, columns=columns
        )
        upload.save()
    return upload


def upload_vectors(*, user: User, file: File) -> Upload:
    require_administrator(user)
    if file.size > MAX_FILE_BYTES:
        raise ActionError(
            f"“{file.name}” is larger than the limit of {MAX_FILE_BYTES >> 20} MB. Use its binary "
            "or gzipped form, or give it to the command, which takes any size."
        )
    with translate_study_errors():
        detect_vector_format(file, file.name or "The file")
    upload = build_upload(user, file, Purpose.VECTORS)
    upload.save()
    return upload
