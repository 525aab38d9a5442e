"""Removes the HTML, JATS and MathML that databases leave in text.

Only known tags count, so that "age <65 or >80" and "a<b and c>d" are unchanged. An HTML parser
would delete both.
"""

import re
from html import unescape
from html.entities import html5

_HEADING_TAGS = "h[1-6]|title"
_BLOCK_TAGS = (
    "p|br|div|sec|section|ul|ol|li|list|list-item|table|tr|hr|blockquote|dl|dt|dd|para|body|html|"
    "abstract|abstracttext|copyrightinformation"
)
_INLINE_TAGS = (
    "i|b|u|em|strong|sup|sub|inf|sc|scp|it|bold|italic|underline|small|big|span|font|a|tt|code|"
    "monospace|roman|sans-serif|ovl|img|tbody|thead|td|th|xref|ext-link|uri|email|named-content|"
    "styled-content|inline-formula|disp-formula|inline-graphic|tex-math|alternatives|formula|tex|"
    "math|semantics|annotation|m(?:i|n|o|row|sub|sup|subsup|text|frac|sqrt|over|under|space|style)"
)
_ATTRIBUTES = r"""(?:\s+[\w:-]++\s*=\s*(?:"[^"<>]*+"|'[^'<>]*+'|[^\s"'<>]++))*+\s*/?"""
# Any tag with a publisher's namespace prefix counts.
_TAG = re.compile(
    rf"<(?P<closing>/?)(?:(?P<prefix>jats|mml|ce|ns\d+|o|w):)?"
    rf"(?:(?P<heading>{_HEADING_TAGS})|(?P<block>{_BLOCK_TAGS})|(?P<inline>{_INLINE_TAGS})"
    rf"|(?(prefix)[\w-]+|(?!)))(?P<attributes>{_ATTRIBUTES})>",
    re.I,
)
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,30};)")
_SECTION_LABEL = re.compile(r'\bLabel="([^"]+)"')
_EXPONENT = re.compile(r"<(?<=\d<)(?=(?:jats:)?(?:sup|SUP)>[-−–+]?\d)")
_HEADING_END = "\x1f"
_HEADING_SEPARATOR = re.compile(rf"[:.]? ?{_HEADING_END}[\s:]*")


def unescape_entities(text: str) -> str:
    """Decode the entities in `text`. They need a semicolon, so "&copy=1" in a URL is unchanged."""
    return _ENTITY.sub(_decode_entity, text) if "&" in text else text


def remove_markup(text: str) -> str:
    """Return `text` without tags and entities, and with each paragraph on its own line."""
    text = unescape_entities(text)
    if "<" not in text or not _TAG.search(text):
        return text
    text = _TAG.sub(_replace_tag, _EXPONENT.sub("^<", text))  # 10<sup>5</sup> is not 105
    if _HEADING_END in text:
        text = _HEADING_SEPARATOR.sub(": ", text)
    lines = (" ".join(line.split()) if "  " in line else line.strip() for line in text.split("\n"))
    return "\n".join(filter(None, lines))


def has_markup(text: str) -> bool:
    return ("<" in text or "&" in text) and remove_markup(text) != text


def _decode_entity(match: re.Match[str]) -> str:
    if match[1].startswith("#"):
        return unescape(f"&{match[1]}")
    return html5.get(match[1]) or f"&{match[1]}"


def _replace_tag(match: re.Match[str]) -> str:
    if match["heading"]:
        return _HEADING_END if match["closing"] else "\n"
    if match["block"]:
        label = _SECTION_LABEL.search(match["attributes"])
        return f"\n{label[1]}{_HEADING_END}" if label else "\n"
    return " " if match["inline"] in ("td", "th") else ""
