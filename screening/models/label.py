"""Labels are the history. `recompute_decisions` derives votes and decisions from them."""

from django.db import models
from django.utils import timezone

from citesift.accounts.models import User
from screening.models.citation import Citation
from screening.models.review import Review
from screening.registries.stages import list_stage_choices


class Verdict(models.TextChoices):
    """The verdicts, ordered from the most inclusive to the least."""

    INCLUDE = "include", "Include"
    MAYBE = "maybe", "Maybe"
    NOT_RETRIEVED = "not-retrieved", "Not retrieved"
    EXCLUDE = "exclude", "Exclude"


class Outcome(models.TextChoices):
    INCLUDE = "include", "Included"
    MAYBE = "maybe", "Maybe"
    NOT_RETRIEVED = "not-retrieved", "Not retrieved"
    EXCLUDE = "exclude", "Excluded"
    WAITING = "waiting", "In progress"
    CONFLICT = "conflict", "Conflict"


SETTLED_OUTCOMES = Verdict.values
PASSING_OUTCOMES = [Outcome.INCLUDE.value, Outcome.MAYBE.value]  # these go on to full text


class Origin(models.TextChoices):
    SERVED = "served", "served in order"
    PICKED = "picked", "picked from the list"
    IMPORTED = "imported", "imported"
    ADJUDICATED = "adjudicated", "adjudicated"
    # The abstract decision of a merged group, kept by a copy whose full text was assessed.
    INHERITED = "inherited", "kept from before a merge was undone"
    MOVED = "moved", "made in another tool"  # a person's own vote
    REVOKED = "revoked", "imported, and no longer counted"  # by a move, or by undoing one


# Those of a person's own vote.
VOTE_ORIGINS = [Origin.SERVED.value, Origin.PICKED.value, Origin.MOVED.value]
# Those of labels that are not the work of their `reviewer`.
FILE_ORIGINS = [Origin.IMPORTED.value, Origin.REVOKED.value]


class Label(models.Model):
    """Append-only: an undo, a change and an edited note each add a row.

    Only `revealed_at`, `concealed_at` and `reason_key` are set after the insert. `reviewer` passes
    from a placeholder to a person, and the `origin` of a label from a file can become REVOKED.
    """

    review = models.ForeignKey(Review, models.CASCADE, related_name="labels")
    citation = models.ForeignKey(Citation, models.CASCADE, related_name="labels")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")
    stage = models.CharField(max_length=10, choices=list_stage_choices)
    verdict = models.CharField(max_length=15, choices=Verdict, blank=True)
    reason = models.TextField(blank=True)
    reason_key = models.PositiveIntegerField(null=True, help_text="Null for a free-text reason")
    note = models.TextField(blank=True)
    origin = models.CharField(max_length=15, choices=Origin)
    is_remark = models.BooleanField(default=False, help_text="Changes only the reason or note")
    saw_others = models.BooleanField(
        default=False, help_text="A colleague's vote could be seen or inferred when it was made"
    )
    in_pilot = models.BooleanField(default=False, help_text="Made on a record of a running pilot")
    revealed_at = models.DateTimeField(
        null=True, help_text="When people who had not voted could first see or infer this vote"
    )
    concealed_at = models.DateTimeField(
        null=True, help_text="Since when a revealed vote is hidden again; null while it is not"
    )
    restored_vote_at = models.DateTimeField(
        null=True, help_text="For an undo that returns to an earlier verdict, that verdict's time"
    )
    covers = models.JSONField(default=list, help_text="The copies merged with it at the time")
    tool = models.CharField(
        max_length=20,
        blank=True,
        db_default="",
        default="",
        help_text="Where else it was made",
    )
    made_at = models.DateTimeField(null=True, help_text="When, if that tool recorded the time")
    token = models.UUIDField(null=True, help_text="Makes a repeated request harmless")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(
                fields=["review", "created_at"],
                condition=models.Q(origin=Origin.IMPORTED.value),
                name="imported_labels",
            )
        ]

    def __str__(self) -> str:
        return f"Label {self.pk}"

    @property
    def action_name(self) -> str:
        return self.verdict or ("remark" if self.is_remark else "withdrawn")


class Vote(models.Model):
    """One person's current vote on a canonical citation. Without a verdict it is a draft."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="votes", db_index=False)
    citation = models.ForeignKey(Citation, models.CASCADE, related_name="votes", db_index=False)
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    stage = models.CharField(max_length=10, choices=list_stage_choices)
    verdict = models.CharField(max_length=15, choices=Verdict, blank=True)
    reason = models.TextField(blank=True)
    note = models.TextField(blank=True)
    voted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["citation", "stage", "reviewer"], name="one_vote")
        ]
        indexes = [models.Index(fields=["review", "stage", "reviewer", "voted_at"])]

    def __str__(self) -> str:
        return f"Vote {self.pk}"


class Decision(models.Model):
    """The outcome of a pool citation at one stage. No row means that nobody has voted."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="decisions", db_index=False)
    citation = models.ForeignKey(Citation, models.CASCADE, related_name="decisions", db_index=False)
    stage = models.CharField(max_length=10, choices=list_stage_choices)
    outcome = models.CharField(max_length=15, choices=Outcome)
    reason = models.TextField(blank=True)
    origin = models.CharField(max_length=15, choices=Origin)
    is_draw = models.BooleanField(help_text="Its first vote came from the ranked queue")
    read_at = models.DateTimeField(help_text="Its place in the reading sequence")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["citation", "stage"], name="one_decision")]
        indexes = [
            models.Index(fields=["review", "stage", "outcome", "citation"]),
            models.Index(
                fields=["review", "stage", "read_at", "citation", "outcome"],
                condition=models.Q(is_draw=True),
                name="reading_sequence",
            ),
        ]

    def __str__(self) -> str:
        return f"Decision {self.pk}"
