"""Converts the author lists of tables and of RefWorks to names separated by "; "."""

import re

from citesift.bibliography.authors import has_trailing_initials, normalize_group_markers
from citesift.bibliography.formats.markup import unescape_entities

_OTHER_SEPARATOR = re.compile(r"\||//|\n(?:[ \t]*and )?")
_LEADING_INITIALS = re.compile(r"(?:[A-Z]\.? ?){1,3} [^\W\d_]{2}")
_UNSPACED_COMMA = re.compile(r",(?=[^\s,])")
_LETTER_PAIR = re.compile(r"(?<=[^\W\d_]{2})(?<!\bMc)(?<!\bMac)(?<!\b[DL][aeiu])(?=[^\W\d_])")
_ACADEMIC_TITLES = re.compile(r"(?:^|(?<=; ))(?:(?:Prof|Dr|Assoc|Assist)\. )+")


def normalize_author_list(cell: str) -> str:
    cell = unescape_entities(cell)  # an entity's semicolon is no separator
    if ";" in cell:
        if cell.count(";") != cell.count("; "):
            cell = "; ".join(filter(None, map(str.strip, cell.split(";"))))
    elif len(names := _OTHER_SEPARATOR.split(cell.strip())) > 1:
        cell = "; ".join(filter(None, map(str.strip, names)))
    elif " and " in cell and all("," in name for name in cell.split(" and ")):
        cell = cell.replace(" and ", "; ")
    elif len(names := cell.split(", ")) > 1 and all(map(_has_initials, names[:2])):
        cell = "; ".join(names)
    if cell.count(",") != cell.count(", "):  # RefWorks writes "Lee,Ann" and "Lee,null"
        cell = _UNSPACED_COMMA.sub(", ", cell.replace(",null", ""))
    return normalize_group_markers(cell.replace(", ;", ",;"))


def _has_initials(name: str) -> bool:
    """Return whether `name` is like "Lee AB" or "AB Lee", and so is not half of "Lee, Ann"."""
    return has_trailing_initials(name) or bool(_LEADING_INITIALS.match(name))


def split_concatenated_names(cell: str) -> str:
    """Separate the names of SpringerLink's "Ann LeeBo Okrut" where the letter case changes."""

    def get_separator(match: re.Match[str]) -> str:
        return "; " if cell[match.start() - 1].islower() and cell[match.start()].isupper() else ""

    if "," in cell or ";" in cell:
        return cell
    return _ACADEMIC_TITLES.sub("", _LETTER_PAIR.sub(get_separator, cell))
