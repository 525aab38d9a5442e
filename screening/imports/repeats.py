"""Counts the records that two imports of one search share, which PRISMA must count once."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from screening.models import Review, Source, SourceState
from screening.registries.source_types import list_screened_kinds


@dataclass(frozen=True)
class Repeats:
    count: int
    original: Source  # an import under which some of them are counted


def normalize_database(name: str) -> str:
    return " ".join(name.casefold().split())


def is_repeat_of(first: Source, second: Source) -> bool:
    """Compare two imports by their query, or by what `find_repeated_imports` stored."""
    if first.query and second.query:
        return (first.kind, first.query) == (second.kind, second.query)
    for key in ("records_checksum", "file_checksum"):
        if first.details.get(key) and first.details[key] == second.details.get(key):
            return True
    # Containment proves nothing across databases: a small search can be a subset by chance.
    if len({normalize_database(source.database) for source in (first, second)} - {""}) > 1:
        return False
    return any(
        outer.details.get("records_checksum") in inner.details.get("contained_in", [])
        for inner, outer in ((first, second), (second, first))
    )


def count_repeats(review: Review) -> dict[int, Repeats]:
    """Return, by source id, the records that are counted under another import of its search.

    Only merged copies can be repeats, so that the records identified less the duplicates removed
    always equal the pool.
    """
    finished = review.sources.filter(state=SourceState.DONE, kind__in=list_screened_kinds())
    sources = sorted(finished.defer("problems"), key=lambda s: (not s.database, -s.imported, s.pk))
    originals = {
        source.pk: [earlier for earlier in sources[:index] if is_repeat_of(source, earlier)]
        for index, source in enumerate(sources)
    }
    repeat_counts: Counter[int] = Counter()
    original_by_source: dict[int, Source] = {}
    if any(originals.values()):
        for copy_counts in count_copies_by_source(review):
            for source_id, copy_count in copy_counts.items():
                containing_sources = [
                    s for s in originals.get(source_id, []) if s.pk in copy_counts
                ]
                if containing_sources:
                    repeat_counts[source_id] += min(
                        copy_count, sum(copy_counts[s.pk] for s in containing_sources)
                    )
                    original_by_source.setdefault(source_id, containing_sources[0])
    return {
        source_id: Repeats(count, original_by_source[source_id])
        for source_id, count in repeat_counts.items()
    }


def count_copies_by_source(review: Review) -> Iterable[Counter[int]]:
    """Return, for each group of merged records, how many of them each source holds."""
    groups: dict[int, Counter[int]] = defaultdict(Counter)
    copies = review.citations.filter_identified().filter(duplicate_of__isnull=False)
    rows = copies.values_list("source", "duplicate_of", "duplicate_of__source")
    for source_id, canonical_id, canonical_source_id in rows.iterator():
        if canonical_id not in groups:
            groups[canonical_id][canonical_source_id] += 1
        groups[canonical_id][source_id] += 1
    return groups.values()
