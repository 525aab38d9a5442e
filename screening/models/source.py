import uuid
from enum import StrEnum

from django.db import models
from django.urls import reverse
from django.utils import timezone

from citesift.accounts.models import User
from citesift.jobs.models import Job
from citesift.limits import FIELD_LIMITS
from screening.models.review import Review
from screening.registries.source_types import SOURCE_TYPES, SourceType, list_source_type_choices


class SourceKind(StrEnum):
    """The names of the built-in source types."""

    FILE = "file"
    PUBMED = "pubmed"
    PMIDS = "pmids"
    REGISTRY = "registry"
    TYPED = "typed"  # entered by hand, and found by no search
    TRAINING = "training"  # trains the ranker, and is never screened or counted


class SourceState(models.TextChoices):
    IMPORTING = "importing"  # or failed, which `Source.job` tells; its citations are hidden
    DONE = "done"
    REMOVED = "removed"  # hidden, but kept along with the decisions on it


class FileDecisions(models.TextChoices):
    IGNORE = "ignore", "Screen every record afresh"
    KEEP = "keep", "Keep the file's decisions"
    INCLUDE = "include", "Mark every record as included"
    EXCLUDE = "exclude", "Mark every record as excluded"


def upload_path(source: "Source", name: str) -> str:
    """Return a random name, so that the uploaded `name` never reaches the file system."""
    return uuid.uuid4().hex


class Source(models.Model):
    """One import of records into a review."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="sources")
    kind = models.CharField(
        max_length=10, choices=list_source_type_choices, default=SourceKind.FILE.value
    )
    state = models.CharField(max_length=10, choices=SourceState, default=SourceState.IMPORTING)
    name = models.CharField(max_length=FIELD_LIMITS["source"]["name"])
    database = models.CharField(max_length=FIELD_LIMITS["source"]["database"], blank=True)
    is_register = models.BooleanField(default=False)
    file = models.FileField(upload_to=upload_path, blank=True)
    query = models.TextField(blank=True)
    options = models.JSONField(default=dict, help_text="How the user asked for it to be read")
    details = models.JSONField(default=dict, help_text="What reading it found out")
    problems = models.JSONField(default=list, help_text="Each has line, reason and rejected")
    imported = models.PositiveIntegerField(default=0)
    rejected = models.PositiveIntegerField(default=0)
    without_abstract = models.PositiveIntegerField(default=0)
    text_bytes = models.PositiveBigIntegerField(
        default=0, db_default=0, help_text="The size of its records as imported, for the quota"
    )
    decisions = models.CharField(max_length=10, choices=FileDecisions, blank=True)
    is_same_search = models.BooleanField(
        default=False,
        help_text="Its decisions were made on this search, so its includes count towards recall",
    )
    move = models.JSONField(
        default=dict, help_text="How it is moved in from another tool, if it is"
    )
    replaces = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="+", help_text="Removed once this is in"
    )
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    added_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    ranked_at = models.DateTimeField(
        null=True, help_text="When its records took their places in the ranking"
    )

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("screening:source", args=[self.review_id, self.pk])

    @property
    def source_type(self) -> SourceType:
        return SOURCE_TYPES[self.kind]

    @property
    def is_screened(self) -> bool:
        """False for an import whose records only train the ranker."""
        return self.source_type.prisma_box is not None

    @property
    def found(self) -> int:
        return self.imported + self.rejected

    @property
    def description_state(self) -> str:
        """The fields that `describe_source` sets, for a form to post as its `base`."""
        return f"{self.is_register:d}:{' '.join(self.database.split())}".strip()

    @property
    def decisions_state(self) -> str:
        """The fields that `choose_decisions` sets, for a form to post as its `base`."""
        return f"{self.is_same_search:d}:{self.decisions}"

    @property
    def is_working(self) -> bool:
        return self.job is not None and self.job.is_active

    @property
    def error(self) -> str:
        return self.job.error if self.job else ""

    @property
    def is_truncated(self) -> bool:
        return bool(self.details.get("is_truncated"))

    @property
    def needs_database(self) -> bool:
        """Whether the PRISMA diagram counts its records but lacks the name of their database."""
        is_counted = self.state == SourceState.DONE and self.is_screened
        return is_counted and not self.database

    @property
    def awaits_choice(self) -> bool:
        """Whether the file has labels that no owner has yet chosen to keep or ignore."""
        has_labels = bool(self.details.get("label_column"))
        return self.state == SourceState.DONE and has_labels and not (self.decisions or self.move)

    @property
    def can_move(self) -> bool:
        """Whether the file has another tool's votes or lists, which are not moved in."""
        return self.state == SourceState.DONE and "history" in self.details and not self.move

    @property
    def awaits_move(self) -> bool:
        """Whether it can be moved in, and no owner has chosen anything else for its decisions."""
        return self.can_move and not self.decisions
