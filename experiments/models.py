from django.db import models
from django.urls import reverse
from django.utils import timezone

from citesift.accounts.models import User
from citesift.jobs.models import Job
from screening.models import Review


class Benchmark(models.Model):
    """One run of a study. Its state derives from its jobs: one per cell, and a final summary."""

    kind = models.CharField(max_length=20, help_text="A name in experiments.registry.STUDY_TYPES")
    settings = models.JSONField()
    units = models.PositiveIntegerField(help_text="How many there are in all")
    jobs = models.ManyToManyField(Job, related_name="+")
    summary = models.JSONField(null=True, help_text="Read it through experiments.queries.names")
    summarised = models.PositiveIntegerField(default=0, help_text="Units that the summary covers")
    summary_due = models.DateTimeField(default=timezone.now)
    launched_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Benchmark {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("experiments:benchmark", args=[self.pk])

    @property
    def job_scope(self) -> str:
        return f"benchmark:{self.pk}"


class Dataset(models.Model):
    """A run's copy of texts and labels. Only the deletion of its review changes it."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="datasets")
    name = models.TextField()
    basis = models.TextField(help_text="Where its labels came from, in the user's words")
    review = models.ForeignKey(Review, models.SET_NULL, null=True, related_name="+")
    is_upload = models.BooleanField()
    table = models.CharField(max_length=100, help_text="See experiments.dataset_storage")
    classes = models.JSONField(help_text="Records by the name of their class")
    size = models.PositiveIntegerField()
    units = models.PositiveIntegerField()

    class Meta:
        ordering = ["pk"]  # results refer to a data set by its index in this order

    def __str__(self) -> str:
        return self.name

    @property
    def is_deleted(self) -> bool:
        """Whether its review has been deleted, and its texts and title with it."""
        return self.review_id is None and not self.is_upload


class UnitResult(models.Model):
    """A finished unit. An unfinished one has no row."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="results", db_index=False)
    number = models.PositiveIntegerField()
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="+")
    seconds = models.FloatField(help_text="By the clock, for the time left")
    result = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "number"], name="one_result")]

    def __str__(self) -> str:
        return f"Unit {self.number}"


class Purpose(models.TextChoices):
    LABELS = "labels", "Includes and excludes"
    CLASSES = "classes", "Texts in classes"
    VECTORS = "vectors", "Word vectors"


class Upload(models.Model):
    """A file that its owner can select for any number of runs."""

    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    purpose = models.CharField(max_length=10, choices=Purpose, default=Purpose.LABELS)
    name = models.CharField(max_length=300)
    file = models.CharField(max_length=100, help_text="The original's name in the storage")
    table = models.CharField(max_length=100, blank=True, help_text="Set once the file is read")
    classes = models.JSONField(default=dict)
    left_out = models.PositiveIntegerField(default=0, help_text="Unlabelled or unreadable records")
    notices = models.JSONField(default=list, help_text="What to know of its classes before a run")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.name

    @property
    def job_scope(self) -> str:
        return f"uploads:{self.owner_id}"


class Transfer(models.Model):
    """A review's unlabelled citations, ranked by a strategy that was trained on a data set."""

    requested_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    review = models.ForeignKey(Review, models.CASCADE, related_name="+")
    registry_only = models.BooleanField()
    data = models.CharField(max_length=40, help_text="The key of the data set to train on")
    trained_on = models.TextField()
    training_review = models.ForeignKey(
        Review, models.SET_NULL, null=True, related_name="+", help_text="Named in `trained_on`"
    )
    learner = models.CharField(max_length=20)
    balancing = models.CharField(max_length=30)
    metric = models.CharField(max_length=30)
    settings = models.JSONField()
    scores = models.JSONField(null=True, help_text="[citation id, score] pairs, best first")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Ranking {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("experiments:transfer", args=[self.pk])
