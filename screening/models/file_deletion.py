from django.db import models


class FileDeletion(models.Model):
    """A stored file that is to be deleted. The row is removed once the file is gone."""

    storage_name = models.TextField()
    due_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.storage_name
