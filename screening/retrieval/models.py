from django.db import models

from citesift.accounts.models import User
from citesift.jobs.models import Job
from screening.models import Review, Source


class Contact(models.Model):
    """The e-mail address and API key that requests to NCBI carry. There is at most one row."""

    email = models.EmailField(blank=True)
    api_key = models.CharField(max_length=100, blank=True)

    def __str__(self) -> str:
        return self.email

    @classmethod
    def get_current(cls) -> "Contact":
        return cls.objects.first() or cls(pk=1)


class Turn(models.Model):
    """The earliest time of the next request to `service` from any worker or web thread."""

    service = models.CharField(max_length=20, primary_key=True)
    next_at = models.FloatField(default=0, help_text="Seconds since 1970")

    def __str__(self) -> str:
        return self.service


class Checkpoint(models.Model):
    """An intermediate result of an unfinished import. checkpoints.py defines the formats."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="checkpoints", db_index=False)
    name = models.CharField(max_length=30)
    value = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "name"], name="one_checkpoint")]

    def __str__(self) -> str:
        return self.name


class AbstractFill(models.Model):
    """A review's latest request to fill in missing abstracts."""

    review = models.OneToOneField(Review, models.CASCADE, related_name="+")
    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    last_citation = models.BigIntegerField(default=0, help_text="Those up to this id are done")
    asked = models.PositiveIntegerField(default=0)
    filled = models.PositiveIntegerField(default=0)
    announced = models.PositiveIntegerField(default=0, help_text="Filled, audited and ranked")
    mismatched = models.JSONField(default=list, help_text="Citations whose PMID is another paper's")
    unsent_count = models.PositiveIntegerField(
        default=0, help_text="Citations whose PMID PubMed lists, but whose record it did not send"
    )

    def __str__(self) -> str:
        return f"{self.filled} of {self.asked} abstracts"

    @property
    def is_working(self) -> bool:
        return self.job is not None and self.job.is_active

    @property
    def unavailable_count(self) -> int:
        return self.asked - self.filled - len(self.mismatched) - self.unsent_count
