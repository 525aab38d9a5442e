"""Splits work on many rows into batches, which keeps queries and transactions short."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def iterate_batches(items: Iterable[Item], size: int = 900) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
