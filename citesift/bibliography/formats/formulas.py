"""Escapes CSV cells with an apostrophe, so that a spreadsheet does not run them as formulas."""

import re

# Leading apostrophes get one more, so that `unescape_formula` is an exact inverse.
_FORMULA_PREFIX = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
# _FORMULA_PREFIX matches no other first character, so most cells can skip the regex.
FORMULA_FIRST_CHARACTERS = frozenset("'=+-@＝＋－＠").union(
    filter(str.isspace, map(chr, range(0x3001)))
)


def escape_formula(text: str) -> str:
    return "'" + text if _FORMULA_PREFIX.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA_PREFIX.match(text, 1) else text
