"""The types and keys that the results of all studies share."""

from typing import Any

Json = dict[str, Any]
CsvTable = tuple[list[str], list[list[object]]]  # a CSV file's column names and rows

ESTIMATE_KEYS = ("delta", "low", "high")


def get_interval_sign(estimate: Json) -> int:
    """Return 1 if the interval is entirely above zero, −1 if entirely below, and otherwise 0."""
    if estimate["low"] is None:
        return 0
    return (estimate["low"] > 0) - (estimate["high"] < 0)
