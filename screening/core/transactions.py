"""Transactions in which a job writes to a review."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice

from django.db import connection, transaction
from django.utils import timezone

from citesift.db.batches import Item, iterate_batches
from citesift.jobs.runner import JobContext, JobObsoleteError
from screening.core.exceptions import StaleStateError
from screening.core.locks import lock_review
from screening.models import Membership, Review
from screening.models.team import ASSIGNMENT_TIMEOUT

# On SQLite, every other writer waits for a batch's transaction. Short batches halve a job's speed,
# so they are used only while someone has been served a citation within SCREENING_WINDOW.
SHORT_BATCH_SECONDS, LONG_BATCH_SECONDS = 0.025, 0.2
SCREENING_WINDOW = timedelta(minutes=1)
SCREENING_CHECK_SECONDS = 0.5
# Batches shrink no further, so that on a slow disk the commits do not take all the time.
MIN_BATCH_FRACTION = 0.05


@contextmanager
def open_review_transaction(context: JobContext, review: Review) -> Iterator[None]:
    """Open `context.open_transaction()` while holding the lock of `review`.

    The review is locked before the job, as in an action that cancels the job. In the other order
    the two would deadlock on PostgreSQL.
    """
    with transaction.atomic():
        try:
            lock_review(review)
        except StaleStateError:
            raise JobObsoleteError from None
        with context.open_transaction():
            yield


def is_anyone_screening() -> bool:
    earliest_expiry = timezone.now() + ASSIGNMENT_TIMEOUT - SCREENING_WINDOW
    return Membership.objects.filter(held_until__gt=earliest_expiry).exists()


def iterate_throttled_batches(items: Iterable[Item], max_size: int) -> Iterator[list[Item]]:
    """Yield `items` in lists of at most `max_size`, for one transaction each.

    On SQLite, the size adapts to the time that the caller spends on a list.
    """
    if connection.vendor != "sqlite":
        yield from iterate_batches(items, max_size)
        return
    remaining, min_size = iter(items), math.ceil(max_size * MIN_BATCH_FRACTION)
    size, next_check_time = min_size, -math.inf
    while batch := list(islice(remaining, size)):
        if time.perf_counter() >= next_check_time:
            target_seconds = SHORT_BATCH_SECONDS if is_anyone_screening() else LONG_BATCH_SECONDS
            next_check_time = time.perf_counter() + SCREENING_CHECK_SECONDS
        start_time = time.perf_counter()
        yield batch
        growth_factor = min(2, target_seconds / (time.perf_counter() - start_time))
        size = max(min_size, min(max_size, round(size * growth_factor)))
