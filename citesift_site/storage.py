"""The storage backend of the uploads directory."""

from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage


class UploadStorage(FileSystemStorage):
    def _save(self, name: str, content: File) -> str:
        """Delete a partially written file, so that it does not keep the disk full."""
        try:
            return super()._save(name, content)  # type: ignore[misc]
        except OSError:
            Path(self.path(name)).unlink(missing_ok=True)
            raise
