"""Builds the files that a browser saves, and the responses that send small ones."""

import io
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import IO

from django.http import Http404, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from citesift.bibliography.exports import EXPORTS


@dataclass(frozen=True)
class Download:
    name: str
    suffix: str
    content_type: str
    write: Callable[[IO[bytes]], None]  # can be called once

    @property
    def filename(self) -> str:
        return f"{slugify(self.name, allow_unicode=True)[-100:] or 'citesift'}.{self.suffix}"


def build_table_download(
    columns: Sequence[str], rows: Iterable[Sequence[object]], *, name: str, suffix: str = "csv"
) -> Download:
    if suffix not in EXPORTS:
        raise Http404
    export = EXPORTS[suffix]
    return Download(
        name, suffix, export.content_type, lambda file: file.writelines(export.write(columns, rows))
    )


def build_zip_download(files: Iterable[tuple[str, Iterable[bytes]]], *, name: str) -> Download:
    def write_zip(file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for filename, content in files:
                with archive.open(filename, "w", force_zip64=True) as entry:
                    entry.writelines(content)

    return Download(name, "zip", "application/zip", write_zip)


def send_download(download: Download) -> StreamingHttpResponse:
    """Write `download` in this thread first, so that a failure cannot truncate the response."""
    buffer = io.BytesIO()
    download.write(buffer)
    headers = {
        "Content-Disposition": content_disposition_header(True, download.filename),
        "Content-Length": buffer.tell(),
    }
    return StreamingHttpResponse([buffer.getvalue()], download.content_type, headers=headers)


def build_download_response(
    content: Iterable[bytes], *, name: str, suffix: str, content_type: str
) -> StreamingHttpResponse:
    return send_download(
        Download(name, suffix, content_type, lambda file: file.writelines(content))
    )


def download_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], *, name: str, suffix: str = "csv"
) -> StreamingHttpResponse:
    return send_download(build_table_download(columns, rows, name=name, suffix=suffix))
