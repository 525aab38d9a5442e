"""Selects candidate pairs by blocking, so that each record has a bounded number of comparisons."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import combinations

from citesift.bibliography.duplicates.profile import NormalizedRecord, split_words

# A block is the records that share a key. In a larger one, only sorted neighbours are compared.
MAX_BLOCK_SIZE = 12
WINDOW_SIZE = 2


def get_abstract_prefix(normalized: NormalizedRecord) -> str:
    prefix = normalized.record.abstract[:120]
    return "".join(split_words(prefix))[:70] if len(prefix) == 120 else ""


BLOCKING_KEYS: tuple[Callable[[NormalizedRecord], Hashable], ...] = (
    lambda normalized: normalized.record.pmid,
    lambda normalized: normalized.registration,
    lambda normalized: normalized.doi,
    lambda normalized: normalized.title,
    # A typo, a subtitle or a section heading changes only one end of a title.
    lambda normalized: normalized.title[:30] if len(normalized.title) >= 30 else "",
    lambda normalized: normalized.title[-30:] if len(normalized.title) >= 30 else "",
    lambda normalized: (
        normalized.volume and normalized.first_page and (normalized.volume, normalized.first_page)
    ),
    get_abstract_prefix,
)


def get_source_sort_key(normalized: NormalizedRecord) -> tuple:
    record = normalized.record
    source = (
        normalized.volume or 0,
        normalized.first_page or 0,
        normalized.journal[:1],
        record.issue,
        normalized.doi,
    )
    return (
        normalized.title,
        source,
        normalized.author_words,
        record.year or 0,
        record.abstract,
        record.pmid,
    )


def get_author_sort_key(normalized: NormalizedRecord) -> tuple:
    return (
        normalized.author_words[:1],
        normalized.record.year or 0,
        normalized.title,
        normalized.record.abstract,
    )


def find_candidate_pairs(records: Sequence[NormalizedRecord]) -> list[tuple[int, int]]:
    """Return the sorted index pairs (lower, higher) of the `records` to compare."""
    pairs: set[tuple[int, int]] = set()
    for key in BLOCKING_KEYS:
        blocks = defaultdict(list)
        for index, normalized in enumerate(records):
            if value := key(normalized):
                blocks[value].append(index)
        for indices in blocks.values():
            if len(indices) > MAX_BLOCK_SIZE:
                pairs.update(iterate_neighbour_pairs(indices, records))
            elif len(indices) > 1:
                pairs.update(combinations(indices, 2))
    return sorted(pairs)


def iterate_neighbour_pairs(
    indices: list[int], records: Sequence[NormalizedRecord]
) -> Iterator[tuple[int, int]]:
    """Yield the pairs of `indices` that are at most WINDOW_SIZE apart in either sort order."""
    for sort_key in (get_source_sort_key, get_author_sort_key):
        sorted_indices = sorted(indices, key=lambda index: sort_key(records[index]))
        for step in range(1, WINDOW_SIZE + 1):
            for first, second in zip(sorted_indices, sorted_indices[step:], strict=False):
                yield (first, second) if first < second else (second, first)
