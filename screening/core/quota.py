"""A review's storage quota, which covers its uploaded files and the text of its records.

Labels do not count, so that a full quota never stops screening.
"""

from collections.abc import Collection
from contextlib import suppress

from django.conf import settings
from django.core.files.storage import default_storage

from screening.core.exceptions import ActionError
from screening.models import Review, Source

MEGABYTE = 2**20
SIZE_FIELDS = ("review", "file", "text_bytes")  # of Source


class QuotaError(ActionError):
    """The review's storage quota does not allow the addition."""


def get_quota_megabytes(review: Review) -> int:
    return (
        settings.REVIEW_QUOTA_MEGABYTES
        if review.quota_megabytes is None
        else review.quota_megabytes
    )


def measure_used_bytes(sources: Collection[Source]) -> int:
    """Return the size of a review's `sources`, the removed and the unfinished included."""
    used_bytes = sum(source.text_bytes for source in sources)
    for name in {source.file.name for source in sources if source.file}:  # reimports share a file
        with suppress(FileNotFoundError):
            used_bytes += default_storage.size(name)
    return used_bytes


def format_megabytes(byte_count: int) -> str:
    return f"{byte_count / MEGABYTE:,.1f} MB"


def check_quota(review: Review, added_bytes: int, subject: str) -> None:
    """Raise QuotaError unless `review`, which may be unsaved, has room for `added_bytes`.

    `subject` names the addition in the message, as in "The upload".
    """
    used_bytes = 0
    if review.pk:
        used_bytes = measure_used_bytes(review.sources.only(*SIZE_FIELDS))
        # An administrator may have changed it during a long import.
        review.quota_megabytes = (
            Review.objects.filter(pk=review.pk).values_list("quota_megabytes", flat=True).first()
        )
    quota_megabytes = get_quota_megabytes(review)
    if used_bytes + added_bytes > quota_megabytes * MEGABYTE:
        raise QuotaError(
            f"{subject} needs {format_megabytes(max(added_bytes, MEGABYTE // 10))}, and the review "
            f"uses {format_megabytes(used_bytes)} of its storage quota of {quota_megabytes:,} MB. "
            "Ask the site's administrator to raise the quota."
        )
