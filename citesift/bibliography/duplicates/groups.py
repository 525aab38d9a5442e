"""Combines classified pairs into duplicate groups and a list of pairs for manual review."""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import islice, product

from citesift.bibliography.duplicates.candidates import find_candidate_pairs
from citesift.bibliography.duplicates.conflicts import find_conflict, list_differing_fields
from citesift.bibliography.duplicates.fields import match_values
from citesift.bibliography.duplicates.profile import NormalizedRecord
from citesift.bibliography.duplicates.rules import classify_pair
from citesift.bibliography.record import Record

# Five similar records make ten pairs. Above this count, a pair is listed only for a new record.
MAX_DOUBTFUL_PAIRS_PER_RECORD = 3
# Variants compared per group. It exceeds the number of databases, and bounds the cost of a merge.
MAX_VARIANTS = 20


@dataclass(frozen=True, slots=True)
class DoubtfulPair:
    """The indices of two canonical records that a person should compare."""

    first: int
    second: int
    reason: str


@dataclass(frozen=True, slots=True)
class DeduplicationResult:
    groups: list[list[int]]  # indices of certain duplicates, the most complete record first
    doubtful_pairs: list[DoubtfulPair]


def score_completeness(record: Record) -> tuple[bool, bool, int, int]:
    """Return a sort key that is highest for the record that should be canonical."""
    details = (
        *(record.authors, record.year, record.journal, record.volume, record.issue, record.pages),
        *(record.doi, record.pmid, record.nct_id, record.keywords, record.publication_types),
    )
    # "No abstract available" must not win over a record with more details.
    has_abstract = len(record.abstract) >= 100
    return has_abstract, bool(record.title), sum(map(bool, details)), len(record.abstract)


def find_duplicates(records: Sequence[Record]) -> DeduplicationResult:
    """Group `records` deterministically. Of equally complete records, the first is canonical."""
    normalized_records = [NormalizedRecord(record) for record in records]
    merger = GroupMerger(normalized_records)
    doubtful_pairs, deferred_pairs = [], []
    for first, second in find_candidate_pairs(normalized_records):
        if merger.get_root(first) == merger.get_root(second):
            continue
        a, b = normalized_records[first], normalized_records[second]
        classification = classify_pair(a, b)
        if classification.is_certain and (conflicts := list_differing_fields(a, b)):
            # These are merged last, so that pairs without a conflict take precedence.
            deferred_pairs.append((first, second, conflicts))
            continue
        review_reason = classification.review_reason
        if classification.is_certain:
            review_reason = merger.merge_groups(first, second)
        if review_reason:
            doubtful_pairs.append(DoubtfulPair(first, second, review_reason))
    for first, second, conflicts in deferred_pairs:
        if review_reason := merger.merge_groups(first, second, ignored_conflicts=conflicts):
            doubtful_pairs.append(DoubtfulPair(first, second, review_reason))
    groups = [
        sorted(
            sorted(members),
            key=lambda index: score_completeness(records[index]),
            reverse=True,
        )
        for members in merger.members.values()
    ]
    groups.sort(key=min)
    return DeduplicationResult(groups, select_canonical_pairs(doubtful_pairs, groups, merger))


class GroupMerger:
    """A disjoint-set structure that merges two groups only if none of their records conflict.

    Otherwise a sparse record that matches both a conference abstract and its paper would join them.
    """

    def __init__(self, normalized_records: Sequence[NormalizedRecord]) -> None:
        self.normalized_records = normalized_records
        self.roots: dict[int, int] = {}
        self.pmids = {
            index: normalized.record.pmid
            for index, normalized in enumerate(normalized_records)
            if normalized.record.pmid
        }
        self.members: dict[int, list[int]] = {}
        # Per root, one member for each distinct citation, so that exact copies add no comparisons.
        self.variants: dict[int, dict[tuple, NormalizedRecord]] = {}

    def get_root(self, index: int) -> int:
        return self.roots.get(index, index)

    def get_variants(self, index: int) -> dict[tuple, NormalizedRecord]:
        if variants := self.variants.get(self.get_root(index)):
            return variants
        normalized = self.normalized_records[index]
        record = normalized.record
        source = (*normalized.journal, normalized.volume, record.issue, normalized.first_page)
        identity = (record.pmid, normalized.doi, normalized.notice, *normalized.author_words[:1])
        return {(*identity, record.year, *source): normalized}

    def has_conflicting_pmids(self, first: int, second: int) -> bool:
        first_pmid, second_pmid = (
            self.pmids.get(self.get_root(index), "") for index in (first, second)
        )
        return match_values(first_pmid, second_pmid) is False

    def merge_groups(
        self, first: int, second: int, ignored_conflicts: Set[str] = frozenset()
    ) -> str:
        """Merge the groups of the records at `first` and `second`, or return the reason for review.

        A conflict in `ignored_conflicts` does not prevent the merge. Returns "" if no review
        is needed.
        """
        roots = self.get_root(first), self.get_root(second)
        if roots[0] == roots[1] or self.has_conflicting_pmids(first, second):
            return ""
        first_variants, second_variants = self.get_variants(first), self.get_variants(second)
        for a, b in product(first_variants.values(), second_variants.values()):
            if (conflict := find_conflict(a, b)) and conflict not in ignored_conflicts:
                return f"They match, but among the records merged with them {conflict}."
        smaller_root, larger_root = sorted(roots, key=lambda root: len(self.members.get(root, ())))
        moved_indices = self.members.pop(smaller_root, [smaller_root])
        self.members.setdefault(larger_root, [larger_root]).extend(moved_indices)
        self.roots.update(dict.fromkeys(moved_indices, larger_root))
        if smaller_root in self.pmids:
            self.pmids[larger_root] = self.pmids[smaller_root]
        self.variants.pop(smaller_root, None)
        self.variants[larger_root] = dict(
            islice((first_variants | second_variants).items(), MAX_VARIANTS)
        )
        return ""


def select_canonical_pairs(
    doubtful_pairs: list[DoubtfulPair], groups: list[list[int]], merger: GroupMerger
) -> list[DoubtfulPair]:
    """Map `doubtful_pairs` to canonical indices, without repeats and with a limit per record."""
    canonical_indices = {index: group[0] for group in groups for index in group}
    pairs: dict[tuple[int, int], DoubtfulPair] = {}
    pair_counts: Counter[int] = Counter()
    for pair in doubtful_pairs:
        first, second = sorted(
            canonical_indices.get(member_index, member_index)
            for member_index in (pair.first, pair.second)
        )
        if first == second or (first, second) in pairs:
            continue
        counts = pair_counts[first], pair_counts[second]
        if all(counts) and sum(counts) > MAX_DOUBTFUL_PAIRS_PER_RECORD:
            continue
        if not merger.has_conflicting_pmids(first, second):
            pairs[first, second] = DoubtfulPair(first, second, pair.reason)
            pair_counts.update((first, second))
    return [pairs[indices] for indices in sorted(pairs)]
