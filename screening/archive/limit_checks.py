"""The checks that an archive passes both when it is written and when it is opened.

Each raises LimitError. A value of the wrong type passes, and is left to the schemas.
"""

from collections.abc import Iterable
from typing import Any

from citesift import limits
from citesift.limits import LimitError


def check_count(count: int, limit: int, subject: str, unit: str) -> None:
    if count > limit:
        raise LimitError(f"{subject} has {count:,} {unit}, and the limit is {limit:,}.")


def check_unpacked_size(byte_count: int) -> None:
    if byte_count > limits.MAX_ARCHIVE_BYTES:
        raise LimitError(
            f"It unpacks to more than the limit of {limits.MAX_ARCHIVE_BYTES >> 30} GB."
        )


def check_line_size(line: bytes, subject: str) -> None:
    if len(line) > limits.MAX_ARCHIVE_LINE_BYTES:
        raise LimitError(
            f"{subject} is longer than the limit of {limits.MAX_ARCHIVE_LINE_BYTES >> 20} MB."
        )


def check_structure(row: dict[str, Any], subject: str) -> None:
    """Check the number of values in `row`, and the depth and text of its lists and objects."""
    value_count, character_count, depth = len(row), 0, 1
    containers = [value for value in row.values() if isinstance(value, list | dict) and value]
    while containers:
        depth += 1
        value_count += sum(map(len, containers))
        if depth > limits.MAX_JSON_DEPTH:
            raise LimitError(
                f"{subject} is nested deeper than the limit of {limits.MAX_JSON_DEPTH} levels."
            )
        check_count(value_count, limits.MAX_JSON_VALUES, subject, "values")
        items = [item for container in containers for item in iterate_items(container)]
        character_count += sum(len(item) for item in items if isinstance(item, str))
        containers = [item for item in items if isinstance(item, list | dict) and item]
    check_count(value_count, limits.MAX_JSON_VALUES, subject, "values")
    check_count(character_count, limits.MAX_JSON_CHARACTERS, subject, "characters in its lists")


def iterate_items(container: list[Any] | dict[str, Any]) -> Iterable[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else container


def check_manifest(manifest: dict[str, Any]) -> None:
    """Check the counts in `manifest`, which has passed CONTENT_SCHEMA."""
    check_count(len(manifest["people"]), limits.MAX_PEOPLE, "It", "people")
    for name, row_count in manifest["counts"].items():
        limit = limits.MAX_ARCHIVE_IMPORTS if name == "sources" else limits.MAX_ARCHIVE_ROWS
        check_count(row_count, limit, "It", f"rows of {name[:40]}")
    check_structure(manifest, "The manifest")
    if isinstance(reasons := manifest["review"].get("reason_list"), list):
        check_count(len(reasons), limits.MAX_STORED_REASONS, "The review", "exclusion reasons")
        for position, reason in enumerate(reasons, 1):
            if isinstance(reason, dict) and isinstance(name := reason.get("name"), str):
                subject = f"Exclusion reason {position}"
                check_count(len(name), limits.MAX_STORED_REASON_LENGTH, subject, "characters")
