from django.db import models
from django.utils import timezone

from citesift.accounts.models import User
from screening.models.review import Review


class Event(models.Model):
    """An audit trail entry other than a label. Every member can read it, so it names no vote."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="events")
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    kind = models.CharField(max_length=20)
    text = models.TextField()
    records = models.JSONField(default=list, help_text="Ids of the citations that it concerns")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["review", "kind", "actor"])]

    def __str__(self) -> str:
        return self.text
