from django.db import models
from django.urls import reverse
from django.utils import timezone

from citesift.jobs.models import Job
from screening.models.team import Membership

EXPORTS_DIRECTORY = "exports"  # in the storage, which the workers share; backups leave it out


class Export(models.Model):
    """A download that a job writes for one member. It is ready once the job is done."""

    member = models.ForeignKey(Membership, models.CASCADE, related_name="exports")
    kind = models.CharField(max_length=40, help_text="The name of a registered ExportType")
    options = models.JSONField(default=dict)
    job = models.ForeignKey(Job, models.CASCADE, null=True, related_name="+")
    storage_name = models.CharField(max_length=100, blank=True)
    filename = models.TextField(blank=True, help_text="The name that the browser saves it under")
    content_type = models.TextField(blank=True)
    access_state = models.TextField(blank=True, help_text="What the member could see at the time")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Export {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("screening:export_progress", args=[self.member.review_id, self.pk])
