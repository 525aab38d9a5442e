"""Applies the field limits to parsed records, whichever file or service they come from."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any

from citesift.bibliography.record import Record
from citesift.limits import describe_excess, get_field_limit

get_record_values = attrgetter(*(field.name for field in fields(Record)))


@dataclass(frozen=True)
class CheckedRecords:
    # For each field, its values in the records that are within the limits.
    columns: list[tuple[Any, ...]]
    text_bytes: int  # of `columns`, in UTF-8
    rejections: dict[int, str]  # the reason for each other record, by its index


def check_records(records: Sequence[Record]) -> CheckedRecords:
    columns = list(zip(*map(get_record_values, records), strict=True))
    text_bytes, rejections = 0, dict[int, str]()
    # By column, which takes a tenth of the time of a loop over each record's fields.
    for field, column in zip(fields(Record), columns, strict=False):
        if field.type is not str or not any(column):
            continue
        lengths, limit = list(map(len, column)), get_field_limit("citation", field.name)
        text_bytes += sum(map(len, map(str.encode, column)))
        if max(lengths) > limit:
            rejections |= {
                index: describe_excess(describe_record(records[index]), field.name, length, limit)
                for index, length in enumerate(lengths)
                if length > limit
            }
    if not rejections:
        return CheckedRecords(columns, text_bytes, {})
    accepted = check_records([item for i, item in enumerate(records) if i not in rejections])
    return CheckedRecords(accepted.columns, accepted.text_bytes, dict(sorted(rejections.items())))


def describe_record(record: Record) -> str:
    """Return the subject of a message about `record`, from its title and an identifier."""
    title = record.title if len(record.title) <= 80 else f"{record.title[:80]}…"
    subject = f"The record “{title}”" if title else "A record without a title"
    pmid = record.pmid and f"PMID {record.pmid}"
    identifier = (record.nct_id or pmid or record.doi or record.id)[:80]
    return f"{subject} ({identifier})" if identifier else subject
