"""Finds the imports that repeat another, by their records, whatever the file name or compression.

The results go into `Source.details`, where screening/imports/repeats.py reads them:
`records_checksum`, `file_checksum`, and `contained_in`, which lists the `records_checksum` of
each import that holds all of this one's records.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from citesift.jobs.runner import JobContext
from screening.core.transactions import iterate_throttled_batches, open_review_transaction
from screening.duplicates.tasks import merge_certain_duplicates
from screening.imports.queries import get_comparable_sources
from screening.imports.repeats import normalize_database
from screening.models import Citation, Review, Source, SourceState
from screening.models.edit import load_replaced_values

# Omits abstracts, keywords, notes and labels, which a second export or PubMed may add later.
# Checksums of these values are stored, so the fields and their order must not change.
KEY_FIELDS = (
    "title",
    "authors",
    "year",
    "journal",
    "volume",
    "issue",
    "pages",
    "doi",
    "pmid",
    "nct_id",
)


@dataclass(frozen=True)
class ImportContent:
    source: Source
    record_keys: dict[int, bytes]  # by citation id, in the order of the file
    identifiers: set[str]  # PMIDs and registry numbers; "" for a record that has neither

    @cached_property
    def key_set(self) -> set[bytes]:
        return set(self.record_keys.values())

    @cached_property
    def complete_key_set(self) -> set[bytes]:
        """The keys without that of a truncated file's last record, which may be incomplete."""
        return set([*self.record_keys.values()][:-1]) if self.source.is_truncated else self.key_set

    @cached_property
    def checksum(self) -> str:
        stored = self.source.details.get("records_checksum")
        return stored or hashlib.sha256(b"".join(sorted(self.record_keys.values()))).hexdigest()

    def is_contained_in(self, other: "ImportContent") -> bool:
        if self.complete_key_set and self.complete_key_set <= other.key_set:
            return True
        # Two export formats of one database differ in their text, but share the identifiers.
        database = normalize_database(self.source.database)
        is_comparable = database and database == normalize_database(other.source.database)
        return bool(is_comparable) and self.identifiers <= other.identifiers - {""}


def find_repeated_imports(context: JobContext, review_id: int) -> None:
    if review := Review.objects.filter(pk=review_id).first():
        merge_identical_imports(context, review, compare_imports(context, review))


def compare_imports(context: JobContext, review: Review) -> list[ImportContent]:
    """Store how the review's imports relate, removed ones too, and return their contents."""
    contents = [load_content(source) for source in get_comparable_sources(review)]
    for content in contents:
        source = content.source
        container_checksums = {
            candidate.checksum
            for candidate in contents
            if candidate is not content and content.is_contained_in(candidate)
        }
        new_details = {
            "records_checksum": content.checksum,
            "file_checksum": source.details.get("file_checksum") or hash_file(source),
            "contained_in": sorted(
                container_checksums.union(source.details.get("contained_in", []))
            ),
        }
        with open_review_transaction(context, review):
            source.refresh_from_db(fields=["details"])
            Source.objects.filter(pk=source.pk).update(details=source.details | new_details)
    return contents


def load_content(source: Source) -> ImportContent:
    record_keys, identifiers = {}, set()
    replaced_values = load_replaced_values(citation__source=source)
    for row in source.citations.order_by("pk").values("pk", "borrowed", *KEY_FIELDS).iterator():
        row.update(replaced_values.get(row["pk"], {}))  # compare them as they were imported
        inherited = row["borrowed"].split()
        own_values = {name: "" if name in inherited else row[name] or "" for name in KEY_FIELDS}
        text = "\0".join(map(str, own_values.values()))
        record_keys[row["pk"]] = hashlib.blake2b(text.encode(), digest_size=16).digest()
        identifiers.add(own_values["pmid"] or own_values["nct_id"])
    return ImportContent(source, record_keys, identifiers)


def hash_file(source: Source) -> str:
    """Return "" for a search, and for an import from an archive, which holds no files."""
    if source.file:
        with suppress(FileNotFoundError), source.file.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def merge_identical_imports(
    context: JobContext, review: Review, contents: Sequence[ImportContent]
) -> None:
    """Merge the copies of a repeated file, also those too sparse for the duplicate rules."""
    by_checksum = defaultdict(list)
    for content in contents:
        if content.source.state == SourceState.DONE:
            by_checksum[content.checksum].append(content)
    for identical_imports in by_checksum.values():
        groups = group_identical_records(identical_imports) if len(identical_imports) > 1 else []
        for batch in iterate_throttled_batches(groups, 200):
            with open_review_transaction(context, review):
                merge_certain_duplicates(review, list(get_unmerged_groups(batch)))


def group_identical_records(identical_imports: Sequence[ImportContent]) -> list[list[int]]:
    """Group the citation ids of each record across the imports, with one id from each import."""
    groups = defaultdict(list)
    for content in identical_imports:
        occurrences: Counter[bytes] = Counter()
        for citation_id, key in content.record_keys.items():
            occurrences[key] += 1
            groups[key, occurrences[key]].append(citation_id)
    return list(groups.values())


def get_unmerged_groups(groups: Sequence[list[int]]) -> Iterator[list[int]]:
    """Yield each group's canonical ids, unless it has only one or its abstracts differ."""
    citations = Citation.objects.only("duplicate_of", "abstract").in_bulk(
        [citation_id for group in groups for citation_id in group]
    )
    used_ids: set[int] = set()
    for group in groups:
        canonical_ids = {citations[citation_id].canonical_id for citation_id in group}
        abstracts = {citations[citation_id].abstract for citation_id in group} - {""}
        # `merge_certain_duplicates` takes disjoint groups.
        if len(canonical_ids) > 1 and len(abstracts) < 2 and used_ids.isdisjoint(canonical_ids):
            used_ids |= canonical_ids
            yield sorted(canonical_ids)
