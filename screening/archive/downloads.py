"""The export of a review's archive. The option `unblind` is present if the owner confirmed it."""

from django.db.models import QuerySet

from citesift.web.downloads import Download, build_zip_download
from screening.archive.export import iterate_archive_files
from screening.exports.progress import RowCounter
from screening.exports.registry import ExportType, Options, exceeds_direct_rows
from screening.models import Membership, Role
from screening.registries.tables import list_archived_tables


def list_archived_rows(member: Membership) -> list[QuerySet]:
    return [table.select_rows(member.review) for table, _ in list_archived_tables()]


def is_large_archive(member: Membership, options: Options) -> bool:
    return exceeds_direct_rows(*list_archived_rows(member))


def build_archive_download(member: Membership, options: Options, counter: RowCounter) -> Download:
    counter.expected_count = sum(rows.count() for rows in list_archived_rows(member))
    files = iterate_archive_files(member, unblind="unblind" in options)
    counted_files = ((name, counter.count_rows(lines)) for name, lines in files)
    return build_zip_download(counted_files, name=f"{member.review} archive")


ARCHIVE = ExportType("archive", is_large_archive, build_archive_download, Role.OWNER)
