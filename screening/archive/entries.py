"""Reads the lines of an archive's zip file. It needs no Django, so a child process can use it."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from citesift.limits import MAX_ARCHIVE_LINE_BYTES
from citesift.stored_formats import StoredFormatError
from citesift.text import contains_json_nul

SURROGATE_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F]")


@contextmanager
def translate_file_errors() -> Iterator[None]:
    """Wrap only calls to zipfile and json, so that a bug is never reported as a damaged file."""
    try:
        yield
    # RuntimeError: an encrypted entry, an unknown compression method, or JSON nested too deeply.
    # OverflowError: an entry's offset is too large to seek to.
    except (BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError) as error:
        raise StoredFormatError(str(error)) from error


def parse_json(line: bytes) -> Any:
    # PostgreSQL cannot store NUL, so a site with one could never move there.
    if contains_json_nul(line):
        raise StoredFormatError("it holds a NUL character")
    with translate_file_errors():
        value = json.loads(line.decode())
    if SURROGATE_ESCAPE.search(line):
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError as error:
            raise StoredFormatError("it holds a lone surrogate, which is not text") from error
    return value


class ArchiveEntries:
    """Each read stops one byte past MAX_ARCHIVE_LINE_BYTES, so that the excess can be detected."""

    def __init__(self, file: IO[bytes]) -> None:
        with translate_file_errors():
            self.zip_file = ZipFile(file)
        self.sizes = {entry.filename: entry.file_size for entry in self.zip_file.infolist()}

    def open_entry(self, name: str) -> IO[bytes]:
        if name not in self.sizes:
            raise StoredFormatError(f"it lacks {name}")
        if self.zip_file.getinfo(name).header_offset < 0:  # zipfile would raise OSError
            raise StoredFormatError("its beginning is missing")
        return self.zip_file.open(name)

    def read_entry(self, name: str) -> bytes:
        with translate_file_errors(), self.open_entry(name) as entry:
            return entry.read(MAX_ARCHIVE_LINE_BYTES + 1)

    def iterate_lines(self, name: str) -> Iterator[bytes]:
        with translate_file_errors(), self.open_entry(name) as entry:
            yield from iter(lambda: entry.readline(MAX_ARCHIVE_LINE_BYTES + 1), b"")
