"""Refuses a text file with an overlong line at once, which its reader would do only slowly."""

import re
from typing import IO

from citesift.bibliography.formats.parse_result import SizeLimitError
from citesift.limits import MAX_LINE_BYTES

_BLOCK_BYTES = 1 << 20
# JSON and XML, in UTF-8 or UTF-16, may be one line. So may a zip, gzip or OLE file.
_UNLINED_FORMAT = re.compile(rb"[\xef\xbb\xbf\xfe\xff\0\s]*[<{\[]|PK\x03\x04|\x1f\x8b|\xd0\xcf")


def check_line_lengths(file: IO[bytes], name: str) -> None:
    """Raise SizeLimitError if `file` has consecutive blocks of MAX_LINE_BYTES with no line end."""
    file.seek(0)
    if _UNLINED_FORMAT.match(file.read(512)):
        return
    line_bytes = 0
    while block := file.read(_BLOCK_BYTES):
        line_bytes = 0 if b"\n" in block or b"\r" in block else line_bytes + len(block)
        if line_bytes > MAX_LINE_BYTES:
            raise SizeLimitError(
                f"{name}: The line that holds byte {file.tell():,} is longer than the limit "
                f"of {MAX_LINE_BYTES >> 20} MB. Export the search again."
            )
