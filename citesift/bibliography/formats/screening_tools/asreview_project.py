"""Reads an ASReview project file (.asreview), which is a zip.

version   records                     labels
0         data/<dataset_path>         labeled.json
1         data/<dataset_path>         reviews/<id>/results.sql
2         data_store.db               reviews/<id>/results.db
3         results.db                  results.db
"""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from io import BytesIO
from typing import Any, BinaryIO

from citesift.bibliography.extra_fields import format_extra_fields, parse_extra_fields
from citesift.bibliography.formats.parse_result import ParseContext, ParseError, SizeLimitError
from citesift.bibliography.formats.screening_tools import asreview
from citesift.bibliography.formats.screening_tools.history import Entry, make_storable
from citesift.bibliography.record import Record, RecordLabel

CONFIG_NAME = "project.json"
MemberReader = Callable[[str], bytes]
FileParser = Callable[[BinaryIO, ParseContext], None]
Row = dict[str, Any]

_LABELS: dict[Any, RecordLabel] = {1: "include", 0: "exclude"}
_EXPORT_ADVICE = "Export the dataset from ASReview as CSV or RIS, and import that file."


def is_project(member_names: list[str]) -> bool:
    return CONFIG_NAME in member_names


def read_project(
    names: list[str], read_member: MemberReader, parse_file: FileParser, context: ParseContext
) -> None:
    """Append the records of the project whose zip has the members `names` to `context`."""
    try:
        config = json.loads(read_member(CONFIG_NAME))
        results_name = _find_results_name(config, names)
        store_name = "data_store.db" if "data_store.db" in names else results_name
        dataset = _read_dataset(config, names, read_member, parse_file, context)
        if store_name.endswith(".db"):
            records = _read_stored_records(read_member(store_name), dataset, context)
        else:
            records = _match_dataset_rows(dataset, results_name, read_member)
        if config.get("mode") == "simulate":
            context.add_warning(None, "This project is a simulation, so it holds nobody's votes.")
            labelled_records = list(records.values())
        else:
            labelled_records = _apply_results(records, _read_results(results_name, read_member))
    except (sqlite3.Error, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ParseError(
            f"This ASReview project is damaged or has an unknown layout. {_EXPORT_ADVICE}"
        ) from error
    context.check_record_limit(len(labelled_records))
    context.records += labelled_records
    context.formats.append("ASReview project")
    if any(record.label for record in labelled_records):
        context.label_column = "ASReview decisions"


def _find_results_name(config: Row, names: list[str]) -> str:
    """Return the member that holds the labels, or "" if screening has not started."""
    directories = [f"reviews/{review['id']}/" for review in config.get("reviews") or []]
    candidates = [
        "results.db",
        *(directory + name for directory in directories for name in ("results.db", "results.sql")),
        "labeled.json",
    ]
    return next((name for name in candidates if name in names), "")


def _read_dataset(
    config: Row,
    names: list[str],
    read_member: MemberReader,
    parse_file: FileParser,
    context: ParseContext,
) -> list[Record]:
    """Return the records of the file that was loaded into ASReview, or [] if it is unreadable."""
    file_name = config["datasets"][0]["name"] if config.get("datasets") else None
    member_name = f"data/{file_name or config.get('dataset_path')}"
    if member_name not in names:
        return []
    content = read_member(member_name)
    dataset_context = ParseContext(context.options, unpacked_bytes=context.unpacked_bytes)
    try:
        parse_file(BytesIO(content), dataset_context)
    except SizeLimitError:
        raise
    except ParseError:
        return []
    # After a rejected row, a record's index is no longer ASReview's row number.
    return [] if dataset_context.rejected_count else dataset_context.records


def _read_stored_records(
    database: bytes, dataset: list[Record], context: ParseContext
) -> dict[int, Record]:
    """Map ASReview's record ids to records.

    ASReview stores only seven fields, so a record comes from `dataset` if its row there matches.
    """
    records = {}
    stored_context = ParseContext()
    with _open_database(database) as connection:
        for row in _iterate_table(connection, "record"):
            fields = {name: str(row[name] or "") for name in ("title", "abstract", "year", "doi")}
            fields["url"] = row["url"] or ""
            for name in ("authors", "keywords"):
                fields[name] = make_storable("; ".join(json.loads(row[name] or "[]") or []))
            record_count = len(stored_context.records)
            stored_context.add_record(None, fields, "")
            if len(stored_context.records) == record_count:
                context.reject_record(None, f"ASReview's record {row['record_id']} is empty.")
                continue
            record, index = stored_context.records[-1], row["dataset_row"]
            is_match = 0 <= index < len(dataset) and dataset[index].title == record.title
            records[row["record_id"]] = dataset[index] if is_match else record
    return records


def _match_dataset_rows(
    dataset: list[Record], results_name: str, read_member: MemberReader
) -> dict[int, Record]:
    """Map the record ids of versions 0 and 1 to `dataset`, whose rows they follow in order."""
    record_ids = list(range(len(dataset)))
    if results_name.endswith(".sql"):
        with _open_database(read_member(results_name)) as connection:
            rows = _iterate_table(connection, "record_table")
            record_ids = [row["record_id"] for row in rows] or record_ids
    elif results_name:
        labelled_ids = [record_id for record_id, _ in json.loads(read_member(results_name))]
        all_ids = {*labelled_ids, *json.loads(read_member("pool.json"))}
        # Version 0 takes the ids from a `record_id` column, if the dataset has one.
        own_ids = [int(record.id) if record.id.isdecimal() else -1 for record in dataset]
        record_ids = own_ids if set(own_ids) == all_ids != set(record_ids) else record_ids
        record_ids = record_ids if set(record_ids) == all_ids else []
    if not dataset or len(set(record_ids)) != len(dataset):
        raise ParseError(
            f"The labels of this ASReview project cannot be matched with its records. "
            f"{_EXPORT_ADVICE}"
        )
    return dict(zip(record_ids, dataset, strict=True))


def _read_results(results_name: str, read_member: MemberReader) -> list[Row]:
    """Return the labelled rows, in the order of labelling."""
    if not results_name:
        return []
    content = read_member(results_name)
    if results_name.endswith(".json"):
        return [{"record_id": int(pk), "label": int(label)} for pk, label in json.loads(content)]
    with _open_database(content) as connection:
        return [row for row in _iterate_table(connection, "results") if row["label"] in _LABELS]


def _apply_results(records: dict[int, Record], results: list[Row]) -> list[Record]:
    """Return `records` with the project's labels in place of any that the dataset had."""
    results_by_id = {row["record_id"]: (order, row) for order, row in enumerate(results, 1)}
    labelled_records = []
    for record_id, record in records.items():
        order, row = results_by_id.get(record_id, (0, {}))
        entries = [
            entry
            for entry in parse_extra_fields(record.extra_fields)
            if not entry[0].startswith(asreview.PREFIXES)
        ]
        if row:
            entries += [("asreview_order", str(order)), *_iterate_result_entries(row)]
        labelled_records.append(
            replace(
                record,
                notes=asreview.split_notes(record.notes)[0],
                extra_fields=format_extra_fields(entries),
                label=_LABELS.get(row.get("label"), ""),
                reason="",
                full_text_label="",
                full_text_reason="",
            )
        )
    return labelled_records


def _iterate_result_entries(row: Row) -> Iterator[Entry]:
    """Yield the values of `row` under the names that ASReview's own exports use."""
    yield "asreview_time", str(row.get("time") or row.get("labeling_time") or "")
    yield "asreview_user_id", "" if row.get("user_id") is None else str(row["user_id"])
    if note := row.get("note") or row.get("notes"):
        yield "asreview_note", json.dumps(str(note), ensure_ascii=False)
    groups = json.loads(row.get("tags") or "[]")
    for group in groups if isinstance(groups, list) else ():
        for tag in group.get("values", []):
            if tag.get("checked"):
                name = " ".join(make_storable(tag.get("label") or tag["export"]).split())
                yield asreview.TAG_PREFIX + name, "1"


@contextmanager
def _open_database(content: bytes) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(":memory:")) as connection:
        # Bytes 18 and 19 select the journal mode, and a database in memory cannot use WAL.
        connection.deserialize(content[:18] + b"\1\1" + content[20:])
        connection.execute("PRAGMA trusted_schema = OFF")
        connection.row_factory = sqlite3.Row
        yield connection


def _iterate_table(connection: sqlite3.Connection, name: str) -> Iterator[Row]:
    """Yield the rows of table `name` in insertion order. A view is refused: it can run forever."""
    query = "SELECT type FROM sqlite_master WHERE name = ?"
    if [row["type"] for row in connection.execute(query, [name])] != ["table"]:
        raise LookupError(f"The database has no table {name}.")
    return map(dict, connection.execute(f"SELECT * FROM {name} ORDER BY rowid"))
