from django.db import models
from django.utils import timezone

from citesift.accounts.models import User
from screening.models import Citation, Review
from screening.registries.stages import list_stage_choices

MAX_TAG_LENGTH = 100  # characters


class Tag(models.Model):
    review = models.ForeignKey(Review, models.CASCADE, related_name="tags", db_index=False)
    name = models.CharField(max_length=MAX_TAG_LENGTH)
    color = models.CharField(max_length=20, blank=True)
    shortcut_key = models.CharField(max_length=1, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["review", "name"], name="one_tag")]

    def __str__(self) -> str:
        return self.name


class CitationTag(models.Model):
    """Stored on the copy that it was set for, and blinded like a vote at `stage`."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="citation_tags")
    citation = models.ForeignKey(Citation, models.CASCADE, related_name="citation_tags")
    tag = models.ForeignKey(Tag, models.CASCADE, related_name="citation_tags")
    stage = models.CharField(max_length=10, choices=list_stage_choices)
    user = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", help_text="Null if a file names nobody"
    )
    tool = models.CharField(max_length=20, blank=True, help_text="Where else it was set")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Tag {self.tag_id} on citation {self.citation_id}"
