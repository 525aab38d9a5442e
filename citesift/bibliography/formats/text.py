"""Decodes a text file, detects its format from its first characters, and calls that reader."""

import io
import re
from typing import BinaryIO, TextIO

import chardet

from citesift.bibliography.formats.delimited import read_delimited
from citesift.bibliography.formats.dialects import DIALECTS, OVID, RIS, Dialect
from citesift.bibliography.formats.parse_result import ParseContext, ParseError
from citesift.bibliography.formats.pubmed_text import is_pubmed_text, read_pubmed_text
from citesift.bibliography.formats.tagged import read_tagged
from citesift.text import NUL

ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European (Windows)",
    "cp1250": "Central European (Windows)",
    "cp1251": "Cyrillic (Windows)",
    "cp1254": "Turkish (Windows)",
    "mac-roman": "Western European (Mac)",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp932": "Japanese",
    "cp949": "Korean",
}

# chardet's names for the variants of ENCODINGS that it reports.
_ENCODING_ALIASES = {"utf-8-sig": "utf-8", "big5hkscs": "cp950"}
_SAMPLE_BYTES = 1 << 20
_HEAD_CHARACTERS = 1 << 16
_XML_ROOT = re.compile(r"\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>\s*)*+"
                       r"<([A-Za-z][\w:.-]*)[\s/>]", re.S | re.I)  # fmt: skip
_BIBTEX_ENTRY = re.compile(r"^[ \t]*@[A-Za-z]+\s*[{(][^,\n]*,\s*[\w-]+\s*=", re.M)


def read_text(file: BinaryIO, context: ParseContext) -> None:
    selected_encoding = context.options.encoding
    context.encoding = encoding = selected_encoding or _detect_file_encoding(file)
    file.seek(0)
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    text = io.TextIOWrapper(file, codec, errors="replace" if selected_encoding else "strict")
    try:
        head = text.read(_HEAD_CHARACTERS)
        text.seek(0)
        _dispatch_to_reader(text, head.replace("\ufeff", ""), context)
    except UnicodeError:
        raise ParseError(
            f"Part of the file is not {ENCODINGS.get(encoding, encoding)} text: it mixes "
            "encodings or is cut short. Choose an encoding to read it with."
        ) from None
    finally:
        text.detach()


def detect_encoding(content: bytes) -> str | None:
    """Return the key of ENCODINGS that best fits the start of `content`, or None if binary."""
    encoding = chardet.detect(
        content,
        max_bytes=_SAMPLE_BYTES,
        include_encodings=[*ENCODINGS, *_ENCODING_ALIASES],
        compat_names=False,
    )["encoding"]
    return encoding and _ENCODING_ALIASES.get(encoding, encoding)


def _detect_file_encoding(file: BinaryIO) -> str:
    # The file may be 500 MB, so the sample is only its first block with a non-ASCII byte.
    while (sample := file.read(_SAMPLE_BYTES)) and sample.isascii():
        pass
    if not (encoding := detect_encoding(sample)):
        raise ParseError(
            "The file is not text in a usual encoding. If it is an export, choose its encoding."
        )
    return encoding


def _dispatch_to_reader(text: TextIO, head: str, context: ParseContext) -> None:
    if not head.strip() and len(head) < _HEAD_CHARACTERS - 1:
        raise ParseError("The file is empty. Export the search again.")
    if head.count(NUL) > len(head) // 20:
        raise ParseError(
            "The file is binary, or UTF-16 without a byte-order mark. Export it as RIS or CSV."
        )
    if root := _XML_ROOT.match(head):
        _read_xml(text, root[1], head, context)
    elif re.match(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\]\s*$', head):
        _read_json(text, head, context)
    elif _is_bibtex(head):
        from citesift.bibliography.formats.bibtex import read_bibtex

        read_bibtex(text, context)
    elif dialect := _detect_dialect(head):
        read_tagged(text, dialect, context)
    elif is_pubmed_text(head) and not _has_table_header(head):
        read_pubmed_text(text, head, context)
    else:
        read_delimited(text, context)


def _read_json(text: TextIO, head: str, context: ParseContext) -> None:
    from citesift.bibliography.formats.csl_json import read_csl_json
    from citesift.bibliography.formats.registry import read_studies

    (read_studies if '"protocolSection"' in head else read_csl_json)(text, context)


def _is_bibtex(head: str) -> bool:
    """Return whether `head` has a BibTeX entry, other than one quoted in a tagged record."""
    entry = _BIBTEX_ENTRY.search(head)
    if not entry or _has_table_header(head):
        return False
    return not _detect_dialect(head[: entry.start()])


def _detect_dialect(head: str) -> Dialect | None:
    """Return the dialect whose signature occurs first in `head`, or None if `head` is a table."""
    matches = [
        (match.start(), candidate)
        for candidate in DIALECTS
        if (match := candidate.signature.search(head))
    ]
    if not matches:
        return (
            RIS if re.search(r"^(TI|T1)  - ", head, re.M) and not _has_table_header(head) else None
        )
    dialect = min(matches, key=lambda match: match[0])[1]
    return dialect if dialect is OVID or not _has_table_header(head) else None


def _has_table_header(head: str) -> bool:
    first_line = head.lstrip().partition("\n")[0]
    return bool(re.search(r'(^|[,;\t|])"?title"?([,;\t|]|$)', first_line, re.I))


def _read_xml(text: TextIO, root: str, head: str, context: ParseContext) -> None:
    from citesift.bibliography.formats.ebsco_xml import read_ebsco
    from citesift.bibliography.formats.endnote_xml import read_endnote
    from citesift.bibliography.formats.flat_xml import read_ictrp, read_refworks
    from citesift.bibliography.formats.pubmed_xml import read_articles
    from citesift.bibliography.formats.registry import read_legacy_studies

    if root.startswith("Pubmed"):
        read_articles(text, root, context)
    elif root in ("xml", "records") and re.search(r"<record[\s>]", head):
        read_endnote(text, root, context)
    elif re.search(r"<rec[\s>]", head) and "<controlInfo" in head:
        read_ebsco(text, root, context)
    elif "ICTRP" in root or "<TrialID>" in head:
        read_ictrp(text, root, context)
    elif root.lower() == "refworks":
        read_refworks(text, root, context)
    elif root in ("clinical_study", "search_results") or "<clinical_study" in head:
        read_legacy_studies(text, root, context)
    elif root.lower() in ("html", "head", "body", "table", "div", "meta"):
        raise ParseError(
            "This is a web page (HTML), not an export. Sign in to the database, use its export "
            "button and choose RIS or CSV."
        )
    else:
        raise ParseError(
            f"This XML (<{root[:40]}>) holds no records of PubMed, EndNote, EBSCO, RefWorks, "
            "ClinicalTrials.gov or WHO ICTRP. Export the search as RIS or CSV."
        )
