import uuid
from enum import StrEnum

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from citesift.accounts.models import User
from citesift.jobs.models import Job
from citesift.limits import FIELD_LIMITS
from screening.models.reasons import ReasonList, build_default_reasons
from screening.registries.stages import STAGES

LIMITS = FIELD_LIMITS["review"]
REVIEWER_COUNT_CHOICES = [(1, "One reviewer"), (2, "Two independent reviewers")]
# The names in citesift.ml.stopping.rules, which loads NumPy.
STOPPING_RULES = [
    ("hypergeometric", "Hypergeometric test"),
    ("calibrated", "Calibrated rule (empirical)"),
]


class Stage(StrEnum):
    """The names of the built-in stages. `screening.registries.stages` has their definitions."""

    ABSTRACT = "abstract"
    FULL_TEXT = "full-text"


class ReviewManager(models.Manager["Review"]):
    def get_queryset(self) -> models.QuerySet["Review"]:
        """Omit the deleted reviews, whose rows remain until a job has purged them."""
        return super().get_queryset().filter(deleted_at=None)


class Review(models.Model):
    title = models.CharField(max_length=LIMITS["title"])
    question = models.TextField(blank=True, max_length=LIMITS["question"])
    inclusion_criteria = models.TextField(blank=True, max_length=LIMITS["inclusion_criteria"])
    exclusion_criteria = models.TextField(blank=True, max_length=LIMITS["exclusion_criteria"])
    reason_list = models.JSONField(
        default=build_default_reasons,
        help_text="The serialized screening.models.reasons.ReasonList",
    )
    abstract_reviewers = models.PositiveSmallIntegerField(choices=REVIEWER_COUNT_CHOICES, default=1)
    full_text_reviewers = models.PositiveSmallIntegerField(
        choices=REVIEWER_COUNT_CHOICES, default=1
    )
    pilot_size = models.PositiveIntegerField(default=0, validators=[MaxValueValidator(1000)])
    is_blinded = models.BooleanField(default=True)
    is_example = models.BooleanField(default=False)
    stopping_rule = models.CharField(
        max_length=20, choices=STOPPING_RULES, default="hypergeometric"
    )
    target_recall = models.PositiveSmallIntegerField(
        default=95, validators=[MinValueValidator(50), MaxValueValidator(99)], help_text="Per cent"
    )
    confidence = models.PositiveSmallIntegerField(
        default=95, validators=[MinValueValidator(80), MaxValueValidator(99)], help_text="Per cent"
    )
    stopped_at = models.DateTimeField(null=True, blank=True)
    stop_figures = models.JSONField(
        default=dict, blank=True, help_text="Where the rule stood at the latest stop"
    )
    created_at = models.DateTimeField(default=timezone.now)
    quota_megabytes = models.PositiveIntegerField(
        "storage quota (MB)", null=True, blank=True, help_text="Empty for the site's default"
    )

    pool_size = models.PositiveIntegerField(default=0, help_text="Citations to be screened")
    text_version = models.UUIDField(default=uuid.uuid4, help_text="Names the ranker's input")
    revision = models.PositiveIntegerField(default=0, help_text="Rises when rankings go stale")
    restoring = models.ForeignKey(
        Job, models.SET_NULL, null=True, blank=True, help_text="Set until an archive is read in"
    )
    placeholders = models.ManyToManyField(
        User, related_name="+", help_text="Accounts created for the people in its archive"
    )
    deleted_at = models.DateTimeField(null=True, blank=True)

    objects = ReviewManager()

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("screening:overview", args=[self.pk])

    @property
    def job_scope(self) -> str:
        return f"review:{self.pk}"

    def load_reasons(self) -> ReasonList:
        return ReasonList(self.reason_list)

    @property
    def reasons(self) -> list[str]:
        """The names of the exclusion reasons that a reviewer can select."""
        return self.load_reasons().list_offered_names()

    def get_required_vote_count(self, stage: str, pilot_vote_count: int | None = None) -> int:
        """Return the number of votes that settles a record with `pilot_vote_count` at `stage`."""
        reviewer_count = getattr(self, STAGES[stage].reviewer_count_attribute)
        is_pilot_stage = STAGES[stage].previous is None
        return max(reviewer_count, (pilot_vote_count or 0) if is_pilot_stage else 0)
