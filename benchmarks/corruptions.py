"""Corrupts one field of a record, in the ways in which databases disagree about one paper.

Each function returns the changed fields, or an empty dict if the record lacks what it changes.
"""

import random
import string
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from citesift.bibliography.duplicates.profile import parse_page_range
from citesift.bibliography.record import Record

Changes = dict[str, Any]
Corruption = Callable[[Record, random.Random], Changes]


def corrupt_issue(record: Record, generator: random.Random) -> Changes:
    return {"issue": str(generator.randrange(100, 9999))} if record.issue else {}


def corrupt_volume(record: Record, generator: random.Random) -> Changes:
    return {"volume": str(generator.randrange(1000, 9999))} if record.volume else {}


def corrupt_journal(record: Record, generator: random.Random) -> Changes:
    name = generator.choice(["Zhonghua yi xue za zhi", "Ugeskrift for laeger", "Orvosi hetilap"])
    return {"journal": name} if record.journal else {}


def corrupt_doi(record: Record, generator: random.Random) -> Changes:
    return {"doi": record.doi[: -generator.randint(1, 3)]} if record.doi else {}


def use_article_number(record: Record, generator: random.Random) -> Changes:
    first_page, last_page = parse_page_range(record.pages)
    return {"pages": f"e{generator.randrange(10**4, 10**7)}"} if first_page != last_page else {}


def shift_pages(record: Record, generator: random.Random) -> Changes:
    first_page, last_page = parse_page_range(record.pages)
    if not first_page or not last_page or first_page == last_page:
        return {}
    offset = generator.choice([1, 2])
    return {"pages": f"{first_page + offset}-{last_page + offset}"}


def shift_year(record: Record, generator: random.Random) -> Changes:
    return {"year": record.year - generator.choice([1, 2])} if record.year else {}


def use_online_version(record: Record, generator: random.Random) -> Changes:
    """Return the fields of an article ahead of print: an earlier year, and no volume or pages."""
    first_page, last_page = parse_page_range(record.pages)
    if not record.year or first_page == last_page:
        return {}
    return {"year": record.year - generator.choice([0, 1]), "volume": "", "issue": "", "pages": ""}


def use_group_author(record: Record, generator: random.Random) -> Changes:
    acronym = "".join(generator.choices(string.ascii_uppercase, k=6))
    suffix = generator.choice(["Study Group", "Investigators", "Trial Collaborators"])
    return {"authors": f"{acronym} {suffix}"} if record.authors else {}


def translate_title(record: Record, generator: random.Random) -> Changes:
    """Imitate another translation: reorder the words, drop a quarter, and add brackets."""
    words = record.title.split()
    sampled_words = generator.sample(words, k=len(words) - len(words) // 4)
    return {"title": f"[{' '.join(sampled_words)}]"} if words else {}


def mistype_title(record: Record, generator: random.Random) -> Changes:
    title = record.title
    indices = [index for index, character in enumerate(title[:-1]) if character.isalpha()]
    if not indices:
        return {}
    index, letter = generator.choice(indices), generator.choice(string.ascii_lowercase)
    current, following = title[index : index + 2]
    edits = [following, letter + following, current + letter + following, following + current]
    return {"title": title[:index] + generator.choice(edits) + title[index + 2 :]}


CORRUPTIONS: dict[str, Corruption] = {
    "issue": corrupt_issue,
    "volume": corrupt_volume,
    "journal": corrupt_journal,
    "doi": corrupt_doi,
    "article number": use_article_number,
    "shifted pages": shift_pages,
    "year": shift_year,
    "ahead of print": use_online_version,
    "group author": use_group_author,
    "translated title": translate_title,
    "typing slip": mistype_title,
}


def corrupt_clusters(
    records: list[Record], clusters: list[str], corruptions: list[Corruption], seed: int
) -> tuple[list[Record], int]:
    """Apply one of `corruptions` to one random record of each cluster.

    Clusters of one record are included, since a corruption must not make them match another.
    Return the records, and the number of changed records that have a duplicate.
    """
    generator = random.Random(seed)
    indices_by_cluster = defaultdict(list)
    for index, cluster in enumerate(clusters):
        indices_by_cluster[cluster].append(index)
    corrupted_records, corrupted_count = list(records), 0
    for indices in indices_by_cluster.values():
        index = generator.choice(indices)
        changes = generator.choice(corruptions)(records[index], generator)
        corrupted_records[index] = replace(records[index], **changes)
        corrupted_count += bool(changes) and len(indices) > 1
    return corrupted_records, corrupted_count
