"""The export of the audit trail."""

from citesift.web.downloads import Download, build_table_download
from screening.exports.progress import RowCounter
from screening.exports.registry import ExportType, Options, exceeds_direct_rows
from screening.models import Membership
from screening.reports.audit import AUDIT_COLUMNS, get_audit_keys, load_audit_entries


def is_large_audit_trail(member: Membership, options: Options) -> bool:
    return exceeds_direct_rows(member.review.labels.all(), member.review.events.all())


def build_audit_download(member: Membership, options: Options, counter: RowCounter) -> Download:
    keys = get_audit_keys(member)
    counter.expected_count = keys.count()
    rows = (entry.to_csv_row() for entry in load_audit_entries(keys.iterator()))
    name = f"{member.review} audit trail"
    return build_table_download(AUDIT_COLUMNS, counter.count_rows(rows), name=name)


AUDIT_TRAIL = ExportType("audit-trail", is_large_audit_trail, build_audit_download)
