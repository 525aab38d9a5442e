"""Detects a file's type from its signature, and unpacks archives down to text or workbooks."""

import errno
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from citesift.bibliography.formats.parse_result import (
    AmbiguousTitleColumnError,
    ParseContext,
    ParseError,
    SizeLimitError,
    check_size,
)
from citesift.bibliography.formats.screening_tools import asreview_project, rayyan
from citesift.bibliography.formats.text import read_text

ProgressCallback = Callable[[float], None]

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # Office files from before 2007, and encrypted ones
_UNSUPPORTED_SIGNATURES = {
    "a PDF": (b"%PDF",),
    "an image": (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*"),
    "a Word or rich-text (RTF) document": (b"{\\rtf",),
    "a database, such as an EndNote or Zotero library": (b"SQLite format",),
    "an archive of a kind other than zip or gzip": (b"Rar!", b"7z\xbc\xaf", b"\xfd7zXZ", b"BZh9"),
}
_UNSUPPORTED_ZIP_DIRECTORIES = {
    "word/": "a Word document",
    "ppt/": "a PowerPoint file",
    "Index/": "a Numbers or Pages document",
    "sdb/": "an EndNote library",
}
_WORKBOOK_FORMAT_BY_MEMBER = {
    "xl/workbook.xml": "XLSX",
    "xl/workbook.bin": "XLSB",
    "content.xml": "ODS",
}
# Of Windows, ClinicalTrials.gov and Rayyan.
_METADATA_NAMES = ("Thumbs.db", "desktop.ini", "Contents.txt", rayyan.LOG_FILE_NAME)
_MAX_NESTING = 3
_BLOCK_BYTES = 1 << 20


def read_container(
    file: BinaryIO, context: ParseContext, progress: ProgressCallback, depth: int = 0
) -> None:
    size = file.seek(0, io.SEEK_END)
    check_size(size)
    file.seek(0)
    head = file.read(512)
    file.seek(0)
    if depth > _MAX_NESTING:
        raise ParseError("The file is an archive inside archives. Unpack it first.")
    for file_type, signatures in _UNSUPPORTED_SIGNATURES.items():
        if head.startswith(signatures):
            raise _build_unsupported_type_error(file_type)
    if head[257:262] == b"ustar":
        raise _build_unsupported_type_error("a tar archive")
    if head.startswith(b"\x1f\x8b"):
        with _unpack_to_temporary_file(
            lambda: gzip.GzipFile(fileobj=file, mode="rb"), context
        ) as unpacked_file:
            read_container(unpacked_file, context, progress, depth + 1)
    elif head.startswith((b"PK\3\4", b"PK\5\6")):
        _read_zip(file, context, progress, depth)
    elif head.startswith(_OLE_SIGNATURE):
        from citesift.bibliography.formats.workbook import read_workbook

        read_workbook(file, "XLS", context, progress)
    else:
        read_text(io.BufferedReader(_ProgressReader(file, size, progress), _BLOCK_BYTES), context)


def _read_zip(
    file: BinaryIO, context: ParseContext, progress: ProgressCallback, depth: int
) -> None:
    with _translate_archive_errors():
        archive = zipfile.ZipFile(file)
    names = archive.namelist()
    if asreview_project.is_project(names):  # its feature matrices are large, and are not unpacked
        return _read_asreview_project(archive, context, progress, depth)
    check_size(context.unpacked_bytes + sum(member.file_size for member in archive.infolist()))
    for directory, file_type in _UNSUPPORTED_ZIP_DIRECTORIES.items():
        if any(
            name.startswith(directory) and name.endswith((".xml", ".iwa", ".eni")) for name in names
        ):
            raise _build_unsupported_type_error(file_type)
    for member_name, file_type in _WORKBOOK_FORMAT_BY_MEMBER.items():
        if member_name in names:
            from citesift.bibliography.formats.workbook import check_extent, read_workbook

            with _translate_archive_errors():
                check_extent(archive)
            return read_workbook(file, file_type, context, progress)
    members = [member for member in archive.infolist() if _is_content(member)]
    return _read_members(archive, members, context, progress, depth)


def _read_asreview_project(
    archive: zipfile.ZipFile, context: ParseContext, progress: ProgressCallback, depth: int
) -> None:
    def read_member(name: str) -> bytes:
        with _unpack_to_temporary_file(partial(archive.open, name), context) as unpacked_file:
            unpacked_file.seek(0)
            return unpacked_file.read()

    parse_file = partial(read_container, progress=progress, depth=depth + 1)
    asreview_project.read_project(archive.namelist(), read_member, parse_file, context)


def _read_members(
    archive: zipfile.ZipFile,
    members: list[zipfile.ZipInfo],
    context: ParseContext,
    progress: ProgressCallback,
    depth: int,
) -> None:
    outer_prefix = context.location_prefix
    for member_index, member in enumerate(members):
        if member.flag_bits & 1:
            raise ParseError("The archive is locked with a password. Unpack it first.")

        def report_member_progress(fraction: float, member_index: int = member_index) -> None:
            progress((member_index + fraction) / len(members))

        context.location_prefix = f"{outer_prefix}{member.filename}: "
        record_count, format_count = len(context.records), len(context.formats)
        with _unpack_to_temporary_file(partial(archive.open, member), context) as unpacked_file:
            try:
                read_container(unpacked_file, context, report_member_progress, depth + 1)
            except (SizeLimitError, AmbiguousTitleColumnError):
                raise
            except ParseError as error:
                del context.records[record_count:], context.formats[format_count:]
                context.reject_record(None, str(error))
    context.location_prefix = outer_prefix


def _is_content(member: zipfile.ZipInfo) -> bool:
    """Return False for a directory, and for one of _METADATA_NAMES or a hidden file."""
    name = PurePosixPath(member.filename).name
    is_metadata = name.startswith(".") or name in _METADATA_NAMES
    return not (is_metadata or member.filename.endswith("/"))


@contextmanager
def _unpack_to_temporary_file(
    open_packed: Callable[[], Any], context: ParseContext
) -> Iterator[BinaryIO]:
    with TemporaryFile() as temporary_file:
        with _translate_archive_errors(), open_packed() as packed:
            while block := packed.read(_BLOCK_BYTES):
                context.unpacked_bytes += len(block)
                check_size(context.unpacked_bytes)
                temporary_file.write(block)
        yield temporary_file


@contextmanager
def _translate_archive_errors() -> Iterator[None]:
    """Convert the errors that zipfile and gzip raise for corrupt data into ParseError."""
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        RuntimeError,  # an unknown compression method, or a password
        OSError,
        ValueError,
    ) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        raise ParseError(
            "The archive or workbook is cut off or damaged. Download or save it again."
        ) from error


def _build_unsupported_type_error(file_type: str) -> ParseError:
    return ParseError(
        f"This is {file_type}, not a list of citations. Export the search as RIS, CSV or XLSX."
    )


class _ProgressReader(io.RawIOBase):
    """Wraps `file`, and calls `progress` with the fraction read before each block."""

    def __init__(self, file: BinaryIO, size: int, progress: ProgressCallback) -> None:
        self.file, self.size, self.progress = file, size, progress

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self.file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        self.progress(self.file.tell() / max(self.size, 1))
        block = self.file.read(len(buffer))
        buffer[: len(block)] = block
        return len(block)
