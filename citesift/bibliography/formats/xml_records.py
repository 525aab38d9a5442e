"""Splits an XML file into its records and parses each separately.

A syntax error then rejects only one record, and memory use is constant. The parser never receives
the DOCTYPE, so no DTD or entity can be resolved.
"""

import re
from collections.abc import Callable, Iterator
from typing import TextIO, TypeAlias

from lxml import etree

from citesift.bibliography.formats.parse_result import ParseContext

Element: TypeAlias = etree._Element

_BLOCK_CHARACTERS = 1 << 20
_CONTROLS = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:x0*(?:[0-8bcef]|1[0-9a-f])|0*(?:[0-8]|1[124-9]|2\d|3[01]));",
    re.I,
)
_UNESCAPED_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)")
_NAMESPACE = re.compile(r"""xmlns:(\w+)=["']([^"'<&]+)["']""")


def iterate_xml_records(
    text: TextIO, root: str, tags: str, context: ParseContext
) -> Iterator[tuple[int, Element]]:
    """Yield (line number, element) for each element in `tags` ("a|b"). Reject malformed ones."""
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, huge_tree=True)
    for line_number, markup, namespaces in _split_records(text, root, tags, context):
        try:
            yield line_number, _parse_markup(f"<r {namespaces}>{markup}</r>", parser)[0]
        except etree.XMLSyntaxError as error:
            reason = re.sub(r",? line \d+(, column \d+)?", "", error.msg)
            context.reject_record(line_number, f"The record's XML is damaged ({reason}).")


def get_text(element: Element | None) -> str:
    """Return the text of `element` and its descendants, or "" for None."""
    return "" if element is None else "".join(element.itertext()).strip()


def find_texts(element: Element, path: str) -> list[str]:
    return [text for child in element.iterfind(path) if (text := get_text(child))]


def find_first_text(element: Element, *paths: str) -> str:
    return next((text for path in paths for text in find_texts(element, path)), "")


def collect_texts(
    element: Element, is_value: Callable[[Element], bool], path: str = ""
) -> Iterator[tuple[str, Element, str]]:
    """Yield (path, descendant, text) for each leaf of `element`, and each that `is_value`."""
    for child in element.iterchildren("*"):
        child_path = path + str(child.tag).rpartition("}")[2]
        if len(child) and not is_value(child):
            yield from collect_texts(child, is_value, f"{child_path}/")
        elif text := get_text(child):
            yield child_path, child, text


def has_own_text(element: Element) -> bool:
    """Return whether `element` has text beside its children, which are then inline markup."""
    return any((text or "").strip() for text in (element.text, *(child.tail for child in element)))


def _parse_markup(markup: str, parser: etree.XMLParser) -> Element:
    try:
        return etree.fromstring(markup, parser)
    except etree.XMLSyntaxError:  # EndNote writes control characters; edits leave unescaped "&"
        return etree.fromstring(
            _UNESCAPED_AMPERSAND.sub("&amp;", _CONTROLS.sub(" ", markup)), parser
        )


def _split_records(
    text: TextIO, root: str, tags: str, context: ParseContext
) -> Iterator[tuple[int, str, str]]:
    """Yield (line number, markup, the root's namespace declarations) for each record."""
    tag_pattern = re.compile(rf"<!--|-->|<(/?)({tags}|{root})(?:\s[^<>]*)?>")
    line_number, start_line, namespaces = 1, 0, ""
    parts: list[str] | None = None  # the current record's markup; None between records
    is_root_closed = in_comment = False
    for block in _read_blocks(text):
        counted_offset = record_offset = 0
        for match in tag_pattern.finditer(block):
            line_number += block.count("\n", counted_offset, match.start())
            counted_offset = match.start()
            if not match[2] or in_comment:
                in_comment = parts is None and match[0] != "-->"
                continue
            if match[2] == root:
                is_root_closed = bool(match[1]) or match[0].endswith("/>")
                declared = dict(_NAMESPACE.findall(match[0]))
                namespaces = " ".join(f'xmlns:{name}="{uri}"' for name, uri in declared.items())
            if not re.fullmatch(tags, match[2]):
                continue
            if match[1] and parts is not None:
                yield start_line, "".join([*parts, block[record_offset : match.end()]]), namespaces
            elif match[1] or parts is not None:
                context.reject_record(
                    line_number if match[1] else start_line,
                    "The record lacks its start or end tag.",
                )
            parts, start_line, record_offset = None if match[1] else [], line_number, match.start()
        line_number += block.count("\n", counted_offset)
        if parts is not None:
            parts.append(block[record_offset:])
    if parts is not None or not is_root_closed:
        context.is_truncated = True
        context.reject_record(
            line_number if parts is None else start_line,
            "The XML is cut short here, and any later records are missing. Download it again.",
        )


def _read_blocks(text: TextIO) -> Iterator[str]:
    """Yield `text` in blocks that do not end inside a tag."""
    pending_parts: list[str] = []
    while block := text.read(_BLOCK_CHARACTERS):
        complete_text, bracket, remainder = block.rpartition(">")
        if bracket:
            yield "".join([*pending_parts, complete_text, bracket])
            pending_parts.clear()
        pending_parts.append(remainder)
    yield "".join(pending_parts)
