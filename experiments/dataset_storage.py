"""Texts and labels in the site's storage. A table is written once and never changed."""

import gzip
import json
import uuid
from collections.abc import Iterable
from typing import Any

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from citesift.bibliography.record import build_record_text
from citesift.ml.ranking.inputs import RankerInput
from citesift.stored_formats import StoredField, StoredSchema

# Maps column names to columns. The order of the rows determines the cross-validation folds.
# A labelled review has "id", "label" (1 or 0) and the columns of RECORD_SCHEMA. A multi-class table
# has "text", "label" (a class name) and optionally "split" ("train" or "test").
DatasetTable = dict[str, list[Any]]

RECORD_SCHEMA = StoredSchema(
    "a record of a data set",
    StoredField("title", str),
    StoredField("abstract", str),
    StoredField("authors", str, default=""),
    StoredField("journal", str, default=""),
    StoredField("keywords", str, default=""),
    StoredField("publication_types", str, default=""),
)


def build_labelled_table(rows: Iterable[tuple[str, bool, RankerInput]]) -> DatasetTable:
    """Build a review's table from `rows` of (record id, is included, text fields)."""
    table: DatasetTable = {"id": [], "label": []} | {field.key: [] for field in RECORD_SCHEMA}
    for record_id, is_included, record in rows:
        values = {"id": record_id, "label": int(is_included), **RECORD_SCHEMA.dump_object(record)}
        for column, value in values.items():
            table[column].append(value)
    return table


def get_ranker_inputs(table: DatasetTable) -> list[RankerInput]:
    rows = (dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True))
    return [RankerInput(**RECORD_SCHEMA.load_values(row)) for row in rows]


def get_texts(table: DatasetTable) -> list[str]:
    return list(map(build_record_text, table["title"], table["abstract"]))


def store_file(file: File) -> str:
    suffix = ".gz" * (file.name or "").lower().endswith(".gz")  # gensim detects gzip by suffix
    return default_storage.save(f"benchmarks/{uuid.uuid4().hex}{suffix}", file)


def store_table(table: DatasetTable) -> str:
    return store_file(ContentFile(gzip.compress(json.dumps(table).encode(), compresslevel=1)))


def load_table(storage_name: str) -> DatasetTable:
    with default_storage.open(storage_name) as file:
        return json.loads(gzip.decompress(file.read()))
