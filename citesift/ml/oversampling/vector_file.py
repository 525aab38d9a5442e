"""Detects the format of a word2vec file from its first bytes, without loading it."""

import gzip
import re
import zlib
from dataclasses import dataclass
from typing import IO

from citesift.ml.registry import StudyError

MAX_DIMENSIONS = 2_000
HEAD_BYTES = 1 << 17
GZIP_SIGNATURE = b"\x1f\x8b"
HEADER_PATTERN = re.compile(rb"([1-9]\d{0,9})[ \t]+([1-9]\d{0,9})\s*?\n")
TEXT_ENTRY_PATTERN = re.compile(rb"[^ \n]* (?:[-+.\deE]+ ?)++\r?(?:\n|$)")
UNSUPPORTED_SIGNATURES = {
    b"\x80": "a pickle, such as gensim's own .model file. CiteSift never opens those, since they "
    "can run programs. Export it with save_word2vec_format",
    b"PK": "a zip archive. Unpack it, and choose the model.bin or model.txt inside",
    b"\xba\x16\x4f\x2f": "a fastText model. Choose its .vec file",
}


@dataclass(frozen=True)
class VectorFormat:
    dimensions: int
    is_binary: bool


def detect_vector_format(file: IO[bytes], name: str) -> VectorFormat:
    """Return the format of `file`, and rewind it.

    For any other file type, raises StudyError with a message that starts with `name`.
    """
    is_gzipped = file.read(len(GZIP_SIGNATURE)) == GZIP_SIGNATURE
    file.seek(0)
    try:
        head = (gzip.GzipFile(fileobj=file, mode="rb") if is_gzipped else file).read(HEAD_BYTES)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise StudyError(f"{name} is cut off or damaged. Download it again.") from None
    file.seek(0)
    for signature, description in UNSUPPORTED_SIGNATURES.items():
        if head.startswith(signature):
            raise StudyError(f"{name} is {description}.")
    if not (header := HEADER_PATTERN.match(head)):
        raise StudyError(
            f"{name} is not a word2vec file. Its first line must give the number of words and "
            "their dimensions, as in “100000 300”."
        )
    dimensions = int(header[2])
    if dimensions > MAX_DIMENSIONS:
        raise StudyError(
            f"{name} has {dimensions:,} dimensions. Choose vectors of up to {MAX_DIMENSIONS:,}."
        )
    if is_gzipped != name.lower().endswith(".gz"):  # gensim detects compression by the suffix
        state, remedy = ("is", "Add .gz to") if is_gzipped else ("is not", "Take .gz off")
        raise StudyError(f"{name} {state} compressed with gzip. {remedy} its name.")
    return VectorFormat(dimensions, not TEXT_ENTRY_PATTERN.match(head, header.end()))
