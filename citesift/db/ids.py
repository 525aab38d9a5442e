"""Primary keys: their range, and long lists of them in queries."""

from collections.abc import Iterable
from operator import index

from django.db.models.expressions import RawSQL

MAX_ID = 2**63 - 1


def is_valid_id(value: int) -> bool:
    """Return whether a row could have the id `value`. SQLite raises on a larger parameter."""
    return 0 < value <= MAX_ID


def inline_ids(ids: Iterable[int]) -> RawSQL:
    """Return `ids` as SQL literals, for the right side of `__in`.

    The ORM takes longer to bind thousands of ids than the database takes to run the query, and
    SQLite limits the number of parameters.
    """
    return RawSQL(",".join(map(str, map(index, ids))) or "NULL", ())
