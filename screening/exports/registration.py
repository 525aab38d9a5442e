"""Registers the exports that jobs write."""

from screening.exports.actions import delete_review_exports
from screening.models import Export
from screening.registries.tables import register_table

register_table(Export, review_lookup="member__review", before_delete=delete_review_exports)
