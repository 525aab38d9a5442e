"""Measures the search for duplicates beside bib-dedupe 0.11.0, in one run.

    python -m benchmarks.duplicates DATA --peer-python /path/to/bib-dedupe-venv/bin/python

DATA holds duplicates/ (sets with a gold `cluster` column) and reviews/ (screening pools).
Times are processor seconds, without imports and file reading on either side.
"""

import argparse
import csv
import gzip
import json
import random
import subprocess
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from benchmarks.corruptions import CORRUPTIONS, corrupt_clusters
from citesift.bibliography.duplicates import DeduplicationResult, find_duplicates
from citesift.bibliography.identifiers import normalize_doi
from citesift.bibliography.record import Record

PEER_SCRIPT = """
import json, os, sys
import pandas
from bib_dedupe.bib_dedupe import block, cluster, match, prep

table = pandas.DataFrame(json.load(sys.stdin)).drop(columns="pmid")
table = table.rename(columns={"authors": "author", "issue": "number"})
table["ENTRYTYPE"] = "article"
table["ID"] = [f"id_{index:07}" for index in table.index]
position = {name: index for index, name in enumerate(table["ID"])}
start = sum(os.times()[:4])
groups = cluster(match(block(prep(table, cpu=1), cpu=1), cpu=1))
seconds = sum(os.times()[:4]) - start
print(json.dumps([[sorted(position[name] for name in group) for group in groups], seconds]))
"""
FIELDS = ("title", "abstract", "authors", "journal", "volume", "issue", "pages", "doi", "pmid")
SEED = 1

GoldSets = dict[str, tuple[list[Record], list[str]]]


def read_gold_standard(path: Path) -> tuple[list[Record], list[str]]:
    """Return the records of the file at `path`, and each record's true cluster."""
    csv.field_size_limit(10**7)
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    records = [
        Record(
            year=int(row["year"]) if row["year"].isdigit() else None,
            **{field: row.get(field, "") for field in FIELDS},
        )
        for row in rows
    ]
    return records, [row.get("cluster", "") for row in rows]


def count_lost_and_missed(groups: list[list[int]], clusters: list[str]) -> tuple[int, int]:
    """Keep each group's first record, and count the clusters lost and the duplicates left."""
    dropped_positions = {position for group in groups for position in group[1:]}
    remaining_clusters = [
        cluster for position, cluster in enumerate(clusters) if position not in dropped_positions
    ]
    cluster_count = len(set(remaining_clusters))
    return len(set(clusters)) - cluster_count, len(remaining_clusters) - cluster_count


def time_duplicate_search(records: Sequence[Record]) -> tuple[DeduplicationResult, float]:
    start_time = time.process_time()
    duplicates = find_duplicates(records)
    return duplicates, time.process_time() - start_time


def count_offered(duplicates: DeduplicationResult, clusters: list[str]) -> int:
    """Count the missed duplicates that accepting each true doubtful pair would merge."""
    components = DisjointSet(range(len(clusters)))
    return sum(
        components.merge(pair.first, pair.second)
        for pair in duplicates.doubtful_pairs
        if clusters[pair.first] == clusters[pair.second]
    )


def measure_search(records: list[Record], clusters: list[str]) -> tuple[int, int, int, int, float]:
    """Return the counts of lost, missed, offered and doubtful, and the seconds taken."""
    duplicates, seconds = time_duplicate_search(records)
    return (
        *count_lost_and_missed(duplicates.groups, clusters),
        count_offered(duplicates, clusters),
        len(duplicates.doubtful_pairs),
        round(seconds, 3),
    )


def measure_peer(
    records: list[Record], clusters: list[str], peer_python: str
) -> tuple[int, int, float]:
    """Return bib-dedupe's counts of lost and missed, and the seconds taken."""
    rows = [
        {field: str(getattr(record, field) or "") for field in (*FIELDS, "year")}
        for record in records
    ]
    output = subprocess.check_output(
        [peer_python, "-W", "ignore", "-c", PEER_SCRIPT], input=json.dumps(rows), text=True
    )
    groups, seconds = json.loads(output.splitlines()[-1])
    return *count_lost_and_missed(groups, clusters), round(seconds, 1)


def compare_with_peer(gold_sets: GoldSets, peer_python: str) -> None:
    print("set: lost, missed, offered, doubtful, s | bib-dedupe: lost, missed, s | ratio")
    for name, (records, clusters) in gold_sets.items():
        corrupted_records, _ = corrupt_clusters(records, clusters, [*CORRUPTIONS.values()], SEED)
        for label, variant in ((name, records), (f"{name}, corrupted", corrupted_records)):
            results = measure_search(variant, clusters)
            peer_results = measure_peer(variant, clusters, peer_python)
            print(f"{label}: {results} | {peer_results} | {peer_results[-1] / results[-1]:.0f}")


def measure_corruptions(gold_sets: GoldSets) -> None:
    print("corruption, summed over the sets: corrupted duplicates, lost, missed, offered, doubtful")
    for name, corruption in CORRUPTIONS.items():
        rows = []
        for records, clusters in gold_sets.values():
            corrupted_records, count = corrupt_clusters(records, clusters, [corruption], SEED)
            rows.append((count, *measure_search(corrupted_records, clusters)[:-1]))
        print(f"{name}: {[sum(column) for column in zip(*rows, strict=True)]}")


def check_without_identifiers(records: list[Record]) -> None:
    """Search with PMIDs and DOIs removed, then use them to check the merges."""
    duplicates, seconds = time_duplicate_search(
        [replace(record, pmid="", doi="") for record in records]
    )
    checked_count = mismatch_count = 0
    for group in duplicates.groups:
        pmids = [records[index].pmid for index in group if records[index].pmid]
        dois = [normalize_doi(records[index].doi) for index in group if records[index].doi]
        checked_count += len(pmids) > 1 or len(dois) > 1
        mismatch_count += len(set(pmids)) > 1 or len(set(dois)) > 1
    print(
        f"{len(records)} records, identifiers hidden: {len(duplicates.groups)} groups, "
        f"{checked_count} with two identifiers, {mismatch_count} with differing ones; "
        f"{len(duplicates.doubtful_pairs)} doubtful; {seconds:.1f} s"
    )


def generate_collision_pool(real_records: list[Record], record_count: int) -> list[Record]:
    """Recombine `real_records` into a pool with many colliding blocking keys.

    Of every 20 records, one has the title "Editorial", one has a common DOI, and two are copies.
    """
    generator = random.Random(0)
    words = [word for record in real_records for word in record.title.split()]
    pool: list[Record] = []
    for position in range(record_count):
        template, variant = generator.choice(real_records), position % 20
        record = Record(
            title="Editorial" if variant == 0 else " ".join(generator.choices(words, k=12)),
            abstract=""
            if variant == 0
            else " ".join(generator.choices(words, k=20)) + template.abstract,
            authors=template.authors,
            year=template.year,
            journal=f"Journal of {generator.choice(words)}",
            volume=str(generator.randrange(1, 200)),
            pages=str(generator.randrange(1, 3000)),
            doi="10.1000/supplement" if variant == 1 else "",
        )
        pool.append(generator.choice(pool) if variant > 17 else record)
    return pool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python", required=True, help="a Python that has bib-dedupe")
    parser.add_argument("--sizes", type=int, nargs="*", default=[5_000, 50_000, 500_000])
    options = parser.parse_args()
    gold_sets = {
        path.name.split(".")[0]: read_gold_standard(path)
        for path in sorted((options.data / "duplicates").glob("*.csv.gz"))
    }
    compare_with_peer(gold_sets, options.peer_python)
    measure_corruptions(gold_sets)
    reviews = sorted((options.data / "reviews").glob("*.csv.gz"))
    real_records = [record for path in reviews for record in read_gold_standard(path)[0]]
    check_without_identifiers(real_records)
    for record_count in options.sizes:
        duplicates, seconds = time_duplicate_search(
            generate_collision_pool(real_records, record_count)
        )
        counts = f"{len(duplicates.groups)} groups, {len(duplicates.doubtful_pairs)} doubtful"
        print(f"crowded pool of {record_count}: {counts}, {seconds:.1f} s")


if __name__ == "__main__":
    main()
