"""The export of a training set. The option `source_id` names it."""

from django.db.models import Case, QuerySet, When

from citesift.bibliography.exports import APPENDED_COLUMNS, RECORD_COLUMNS
from citesift.web.downloads import Download, build_table_download
from screening.exports.progress import RowCounter
from screening.exports.registry import ExportType, Options, exceeds_direct_rows
from screening.models import Citation, Membership


def filter_training_citations(member: Membership, options: Options) -> QuerySet[Citation]:
    return member.review.citations.filter(source=int(options["source_id"])).order_by("pk")


def is_large_training_set(member: Membership, options: Options) -> bool:
    return exceeds_direct_rows(filter_training_citations(member, options))


def build_training_download(member: Membership, options: Options, counter: RowCounter) -> Download:
    citations = filter_training_citations(member, options)
    counter.expected_count = citations.count()
    stored_rows = citations.values_list(
        "original_id",
        *RECORD_COLUMNS,
        Case(When(file_label="include", then=1), default=0),
        *APPENDED_COLUMNS,
    )
    name = f"{member.review.title[:60]} training set"
    columns = ["id", *RECORD_COLUMNS, "label", *APPENDED_COLUMNS]
    return build_table_download(columns, counter.count_rows(stored_rows.iterator()), name=name)


TRAINING_SET = ExportType("training-set", is_large_training_set, build_training_download)
