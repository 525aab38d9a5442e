"""Keeps the Tally rows equal to the counts of the Vote and Decision rows."""

from collections import Counter
from collections.abc import Sequence

from django.db import connection

from screening.core.compiled_queries import list_decisions_with_votes
from screening.models import Decision, Tally, Vote
from screening.models.tally import ALL_VOTERS

CounterKey = tuple[int, int, str, str]  # review id, reviewer id or ALL_VOTERS, stage, outcome


def count_new_rows(votes: Sequence[Vote], decisions: Sequence[Decision]) -> Counter[CounterKey]:
    """Count each of `decisions` once for ALL_VOTERS, and once for each of its `votes`."""
    by_record = {(decision.citation_id, decision.stage): decision for decision in decisions}
    entries = [(decision, ALL_VOTERS) for decision in decisions]
    entries += [
        (by_record[vote.citation_id, vote.stage], vote.reviewer_id)
        for vote in votes
        if vote.verdict
    ]
    return Counter(
        (decision.review_id, voter, decision.stage, decision.outcome) for decision, voter in entries
    )


def count_stored_rows(citation_ids: list[int]) -> Counter[CounterKey]:
    """Return what the stored votes and decisions of `citation_ids` contribute to the counters."""
    keys: dict[tuple[int, int], CounterKey] = {}  # by decision id and voter
    for row in list_decisions_with_votes(citation_ids) if citation_ids else ():
        decision_id, review_id, stage, outcome, vote_stage, reviewer_id, verdict = row
        keys[decision_id, ALL_VOTERS] = (review_id, ALL_VOTERS, stage, outcome)
        if verdict and vote_stage == stage:
            keys[decision_id, reviewer_id] = (review_id, reviewer_id, stage, outcome)
    return Counter(keys.values())


def update_counters(*, added: Counter[CounterKey], removed: Counter[CounterKey]) -> None:
    """Add `added` to the counters and subtract `removed`, in one statement."""
    changes = added.copy()
    changes.subtract(removed)
    rows = [(*key, change) for key, change in changes.items() if change]
    if not rows:
        return
    table, key_columns = Tally._meta.db_table, "review_id, voter, stage, outcome"
    placeholders = ", ".join(["(%s, %s, %s, %s, %s)"] * len(rows))
    with connection.cursor() as cursor:  # the ORM's upsert can replace a value, but not add to it
        cursor.execute(
            f"INSERT INTO {table} ({key_columns}, number) VALUES {placeholders} "
            f"ON CONFLICT ({key_columns}) DO UPDATE SET number = {table}.number + excluded.number",
            [value for row in rows for value in row],
        )
