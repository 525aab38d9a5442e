"""Finds the records that describe the same publication. docs/importing.md has the rules."""

from citesift.bibliography.duplicates.groups import (
    DeduplicationResult,
    DoubtfulPair,
    find_duplicates,
    score_completeness,
)

__all__ = ["DeduplicationResult", "DoubtfulPair", "find_duplicates", "score_completeness"]
