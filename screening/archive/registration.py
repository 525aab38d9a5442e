"""Registers the archive's download, and the links from a review to its placeholder accounts."""

from screening.archive.downloads import ARCHIVE
from screening.archive.restore import cancel_restore
from screening.exports.registry import register_export_type
from screening.models import Review
from screening.registries.tables import register_table

register_table(Review.placeholders.through, before_delete=cancel_restore)
register_export_type(ARCHIVE)
