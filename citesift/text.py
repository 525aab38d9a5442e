"""String cleaning and NUL handling. PostgreSQL cannot store NUL in a text or JSON column."""

import re
from unicodedata import normalize

NUL = "\0"

# Spreadsheets write 2021 as 2021.0, 2021,00 or 2,021.
_FORMATTED_INTEGER = re.compile(
    r"'?(\d+|\d{1,3}(?:[,.'’ \xa0\u202f]\d{3})+)(?:[.,]0{1,2})?", re.ASCII
)


def contains_nul(text: str) -> bool:
    return NUL in text


def contains_json_nul(encoded_json: bytes) -> bool:
    """Return whether a string in `encoded_json` has a NUL, without parsing the document."""
    # After an escaped backslash, "u0000" is ordinary text.
    return b"\\u0000" in encoded_json and b"\\u0000" in encoded_json.replace(b"\\\\", b"")


def remove_nul(text: str) -> str:
    return text.replace(NUL, "")


def to_single_line(text: str) -> str:
    """Remove NUL, strip `text`, and replace each run of whitespace with one space."""
    return " ".join(remove_nul(text).split())


def parse_integer_digits(text: str) -> str:
    """Return the digits of an integer in any spreadsheet format, or "" if `text` is none."""
    if text.isascii() and text.isdigit():
        return text
    match = _FORMATTED_INTEGER.fullmatch(normalize("NFKC", text).strip())
    return re.sub(r"\D", "", match[1]) if match else ""
