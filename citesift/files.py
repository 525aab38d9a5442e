"""Atomic file writes: a reader sees the previous content or all of the new content."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO


@contextmanager
def open_atomic_file(path: Path, *, is_private: bool = False) -> Iterator[BinaryIO]:
    """Yield a readable and writable temporary file, which replaces `path` if the block succeeds.

    By default a symbolic link is followed and an existing file's permissions are kept. With
    `is_private`, `path` itself is replaced by a file with mode 0o600.
    """
    target_path = path if is_private else path.resolve()
    temporary_path = target_path.with_name(f".citesift-{secrets.token_hex(8)}.part")
    opener = partial(os.open, mode=0o600 if is_private else 0o666)
    try:
        with open(temporary_path, "x+b", opener=opener) as file:
            if not is_private and target_path.is_file():
                temporary_path.chmod(target_path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target_path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text_atomically(path: Path, text: str, *, is_private: bool = False) -> None:
    """Write `text` as UTF-8 through `open_atomic_file`."""
    with open_atomic_file(path, is_private=is_private) as file:
        file.write(text.encode())
