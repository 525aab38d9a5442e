"""The Job row is the authoritative state of background work. Messages only wake workers."""

from django.db import models


class Queue(models.TextChoices):
    """A queue, which users know as a lane. Each has its own workers, so that a ranking never
    waits behind a benchmark."""

    RANKING = "ranking"
    IMPORTS = "imports"
    BENCHMARKS = "benchmarks"


class JobState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE_STATES = (JobState.QUEUED, JobState.RUNNING)


class Job(models.Model):
    task = models.CharField(max_length=200, help_text="The name of a registered JobType")
    arguments = models.JSONField(default=dict)
    lane = models.CharField(max_length=20, choices=Queue)
    key = models.CharField(
        max_length=100,
        blank=True,
        db_index=True,
        help_text="Queued jobs with one key merge, and never run at the same time",
    )
    scope = models.CharField(
        max_length=100, blank=True, help_text="Workers take turns between scopes, such as reviews"
    )
    state = models.CharField(max_length=20, choices=JobState, default=JobState.QUEUED)
    attempt = models.PositiveIntegerField(default=0, help_text="Raised by every claim")
    interruptions = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True)
    lease_until = models.DateTimeField(null=True, blank=True)
    progress = models.FloatField(default=0, help_text="From 0 to 1")
    message = models.TextField(blank=True)
    error = models.TextField(blank=True)
    may_retry = models.BooleanField(default=True, help_text="Whether another try can end otherwise")
    created_at = models.DateTimeField(auto_now_add=True)
    failed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["state", "lane", "id"])]
        constraints = [
            models.UniqueConstraint(
                fields=["key"],
                condition=models.Q(state=JobState.RUNNING) & ~models.Q(key=""),
                name="one_running_job_a_key",
            )
        ]

    def __str__(self) -> str:
        return f"{self.task} ({self.state})"

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE_STATES


class Worker(models.Model):
    """A worker or sweeper process, with the time of its latest heartbeat."""

    name = models.CharField(max_length=300, primary_key=True, help_text="Host and process id")
    role = models.CharField(max_length=20, help_text="Its lane, or “sweeper”")
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
