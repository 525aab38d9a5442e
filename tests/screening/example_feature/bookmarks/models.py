from django.db import models

from citesift.accounts.models import User
from screening.models import Citation


class Bookmark(models.Model):
    """Stored on the copy that it was created for."""

    citation = models.ForeignKey(Citation, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    note = models.TextField()

    def __str__(self):
        return self.note


class BookmarkCount(models.Model):
    """Derived: the number of bookmarks in the duplicate group of a canonical citation."""

    citation = models.OneToOneField(Citation, models.CASCADE, related_name="+")
    count = models.PositiveIntegerField()

    def __str__(self):
        return str(self.count)
