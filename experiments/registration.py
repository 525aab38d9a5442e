"""Registers the tables that refer to a review, and the downloads that can be large."""

from experiments.actions.deleted_reviews import erase_review_data
from experiments.downloads import REVIEW_DATASET, TRANSFER_RANKING
from experiments.models import Dataset, Transfer
from screening.exports.registry import register_export_type
from screening.registries.tables import register_table

register_table(Dataset, outlives_review=True, before_delete=erase_review_data)
register_table(Transfer)
register_export_type(REVIEW_DATASET)
register_export_type(TRANSFER_RANKING)
