"""Converts the LaTeX that reference managers write in BibTeX values to plain text."""

import re
import unicodedata
from contextlib import suppress

_ACCENTS = dict(
    zip(
        "`'^~=u.\"rHvdck",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0328",
        strict=True,
    )
)
_SYMBOL_LIST = r"""
    ss:ß o:ø O:Ø ae:æ AE:Æ oe:œ OE:Œ aa:å AA:Å l:ł L:Ł i:ı less:< greater:> pm:± times:× leq:≤
    le:≤ geq:≥ ge:≥ approx:≈ sim:~ degree:° circ:° endash:– emdash:— ldots:… dots:… registered:®
    trademark:™ copyright:© quotesingle:' quoteleft:‘ quoteright:’ bar:| quotedblleft:“
    quotedblright:” asciitilde:~ asciicircum:^ backslash:\ underscore:_ braceleft:{ braceright:}
    cdot:· periodcentered:· lambda:λ Lambda:Λ pounds:£ euro:€
"""
_SYMBOLS = dict(pair.split(":") for pair in _SYMBOL_LIST.split())
_STYLES = {"it", "bf", "sc", "rm", "tt", "sf", "em", "emph", "superscript", "subscript", "url"} | {
    "",  # \text
    "mathrm",
    "mathit",
    "mbox",
    "ensuremath",
    "relax",
}
_MARKUP = re.compile(
    r"""\\(?:(?P<mark>[`'^~=."])|(?P<named>[uvHrdck])(?=[ {]))\ ?\{?\\?(?P<letter>[A-Za-z])
      | \\(?P<command>[A-Za-z]+)\ ?
      | \\(?P<escaped>.)
      | [{}] | ---? | ~(?=[A-Za-z])""",
    re.X | re.S,
)
# Two prices in a sentence are not mathematics, so a formula needs a command, script or relation.
_MATH = re.compile(r"(?<!\\)\$(?=[\\^_<>=])([^$]{1,200})(?<!\\)\$")
_LIGATURES = {"--": "–", "---": "—", "~": " "}


def convert_latex(latex: str) -> str:
    return _MARKUP.sub(_replace_markup, _MATH.sub(r"{\1}", latex))


def _replace_markup(match: re.Match[str]) -> str:
    if match["letter"]:
        accent = _ACCENTS[match["mark"] or match["named"]]
        return unicodedata.normalize("NFC", match["letter"] + accent)
    if match["escaped"]:
        return {"\\": " ", ",": " ", "-": ""}.get(match["escaped"], match["escaped"])
    if not match["command"]:
        return _LIGATURES.get(match[0], "")
    name = match["command"].removeprefix("text")
    if name in _STYLES or name in _SYMBOLS:
        return _SYMBOLS.get(name, "")
    with suppress(KeyError):
        case = "CAPITAL" if name[0].isupper() else "SMALL"
        return unicodedata.lookup(f"GREEK {case} LETTER {name.upper()}")
    return match[0]
