"""Serializes `Record.extra_fields`: the tags and columns that no other field holds.

Each line is "name: value". A tag's name starts with its format, as in "RIS AD", because formats
give different meanings to the same tag. A column's name is its header.
"""

from collections.abc import Iterable
from operator import itemgetter

from citesift.text import to_single_line

ExtraEntries = list[tuple[str, str]]  # (name, value)

RIS_PREFIX, BIBTEX_PREFIX, CSL_PREFIX = "RIS ", "BibTeX ", "CSL "


def format_extra_fields(entries: Iterable[tuple[str, str]]) -> str:
    """Return one line for each (name, value) of `entries` whose value is not blank.

    The lines are sorted by name, so that their order does not depend on the file's format.
    """
    return "\n".join(
        [
            f"{name.replace(': ', ' ')}: {line}"
            for name, value in sorted(entries, key=itemgetter(0))
            if (line := value.strip() if value.isprintable() else to_single_line(value))
        ]
    )


def parse_extra_fields(text: str) -> ExtraEntries:
    """Return the (name, value) of each line of `text`."""
    entries = (line.partition(": ") for line in text.split("\n") if line)
    return [(name, value) for name, _, value in entries]
