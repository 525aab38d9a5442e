"""Reads a labelled file, so that its class counts are known before any launch."""

from collections import Counter
from typing import BinaryIO, cast

from django.core.files.storage import default_storage

from citesift.bibliography.isolated import read_file
from citesift.bibliography.labelled_texts import read_labelled_texts
from citesift.bibliography.readers import assign_unique_ids
from citesift.bibliography.record import CitationError
from citesift.jobs.runner import JobContext, JobError
from citesift.ml.oversampling.dataset import list_notices
from citesift.ml.ranking.inputs import RankerInput
from citesift.ml.registry import StudyError
from experiments.dataset_storage import DatasetTable, build_labelled_table, store_table
from experiments.models import Upload
from experiments.oversampling import split_table


def read_labelled_upload(context: JobContext, upload_id: int) -> None:
    upload = Upload.objects.filter(pk=upload_id, table="").first()
    if upload is None:
        return
    try:
        with default_storage.open(upload.file) as file:
            parse_result = read_file(
                cast(BinaryIO, file.file),
                upload.name,
                progress=lambda fraction: context.report_progress(fraction, "Reading the file"),
            )
    except CitationError as error:
        raise JobError(str(error)) from error
    table = build_labelled_table(
        (record.id, record.label == "include", RankerInput.from_record(record))
        for record in assign_unique_ids([(upload.name, parse_result.records)])
        if record.label in ("include", "exclude")
    )
    if not (labels := table["label"]):
        raise JobError(
            f"{upload.name} has no labelled records. Add a column named label, "
            "with 1 for include and 0 for exclude."
        )
    rejected_count = sum(problem.rejected for problem in parse_result.problems)
    upload.left_out = len(parse_result.records) + rejected_count - len(labels)
    upload.classes = {"included": labels.count(1), "excluded": labels.count(0)}
    upload.table = store_table(table)
    with context.open_transaction():
        upload.save()


def read_class_table(context: JobContext, upload_id: int, columns: dict[str, str]) -> None:
    """Parse the upload, and store its table, class sizes and notices.

    The classes that are too small to split do not depend on the seed, so the notices name them.
    """
    if (upload := Upload.objects.filter(pk=upload_id, table="").first()) is None:
        return
    context.report_progress(0, "Reading the file")
    try:
        with default_storage.open(upload.file) as file:
            parsed = read_labelled_texts(cast(BinaryIO, file.file), upload.name, columns)
        table: DatasetTable = {"text": parsed.texts, "label": parsed.classes}
        if parsed.in_test is not None:
            table["split"] = ["test" if in_test else "train" for in_test in parsed.in_test]
        upload.notices = parsed.notices + list_notices(split_table(table, seed=0))
    except (CitationError, StudyError) as error:
        raise JobError(str(error)) from error
    upload.classes, upload.table = Counter(parsed.classes), store_table(table)
    with context.open_transaction():
        upload.save()
