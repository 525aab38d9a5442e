"""Parses a source line, which holds the journal, year, volume, issue and pages in one value."""

import re

from citesift.bibliography.formats.databases import infer_record_database

_MAX_CHARACTERS = 1000
_YEAR = r"(?P<year>(?:1[89]|20)\d\d)"
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        # Ovid Embase: "Age. 7 (2) (pp 100-110), 2019." and "Age. Conference: …. (no pagination), …"
        r"(?P<journal>.+?)\.(?: Conference: .*?)?(?: (?P<volume>\d+))?"
        rf"(?: ?\((?P<issue>[^()]*)\))? \((?:pp (?P<pages>[^()]*)|no pagination)\), {_YEAR}",
        # Ovid MEDLINE: "Age. 12(3):45-67, 2020 Jan."
        r"(?P<journal>.+?)\. (?:(?P<volume>\d+)(?: [^():,]{1,30})?)?"
        rf"(?: ?\((?P<issue>[^()]*)\))?(?::(?P<pages>[^:]{{1,60}}?))?, {_YEAR}",
        # Ovid PsycINFO: "Age. Vol.34(2), 2019, pp. 100-110."
        r"(?P<journal>.+?)\. Vol\. ?(?P<volume>\d+)(?:,? ?\((?P<issue>[^()]*)\))?,? "
        rf"(?:[A-Za-z-]+ )?{_YEAR}(?:, pp\. (?P<pages>[\w-]+))?",
        # ERIC: "Age. v12 n3 p45-67 Jan 2019"
        r"(?P<journal>.+?)[.,] v(?P<volume>\d+)(?: n(?P<issue>\S+))?(?: p(?P<pages>\S+))?"
        rf"\D*{_YEAR}",
        # Embase.com: "Age (2019) 3:1 (10-19). Date of Publication: …"
        rf"(?P<journal>.+?) \({_YEAR}\)(?:\.| (?P<volume>\d+)(?::(?P<issue>[\w-]+))?)"
        r"(?:[^().]*\((?P<pages>[^()]*)\))?",
        # PubMed: "Age. 2019 Apr 3;4(2):10-19. doi: …"
        rf"(?P<journal>.+?)\. {_YEAR}(?: [A-Z][\w -]{{2,20}})?(?=[;:.])"
        r"(?:;(?P<volume>[^():.]*)(?:\((?P<issue>[^()]*)\))?)?(?::(?P<pages>[^.]+))?",
    )
]


def parse_source_line(line: str) -> dict[str, str]:
    """Return the record fields that `line` holds, or {} if it follows no known pattern."""
    line = " ".join(line[:_MAX_CHARACTERS].split())
    for pattern in _PATTERNS:
        if match := pattern.match(line):
            return {name: value for name, value in match.groupdict().items() if value}
    return {}


def fill_from_source_line(fields: dict[str, str], line: str) -> None:
    """Fill the blank `fields` from `line`, which may also be only the name of the journal."""
    # A column headed "Source" may name the database instead.
    parts = parse_source_line(line) or {"journal": "" if infer_record_database("", line) else line}
    for name, value in parts.items():
        if not fields.get(name, "").strip():
            fields[name] = value
