"""Counts the rows of an export while it is written."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Row = TypeVar("Row")


class RowCounter:
    """The exporting thread counts, and another thread may read the counts or interrupt it."""

    def __init__(self) -> None:
        self.expected_count = 0  # may be an estimate
        self.written_count = 0
        self.interrupt: Callable[[], None] | None = None  # called once, before the next row

    def count_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            if interrupt := self.interrupt:
                self.interrupt = None
                interrupt()
            self.written_count += 1
            yield row

    @property
    def fraction(self) -> float:
        return min(1, self.written_count / max(1, self.expected_count))
