from django.db import models

from screening.models.label import Outcome
from screening.models.review import Review
from screening.registries.stages import list_stage_choices

ALL_VOTERS = 0


class Tally(models.Model):
    """A running count of decisions, so that the screening card's cost does not grow with them."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="tallies", db_index=False)
    voter = models.BigIntegerField(help_text="Only records with this user's vote; 0 for all")
    stage = models.CharField(max_length=10, choices=list_stage_choices)
    outcome = models.CharField(max_length=15, choices=Outcome)
    number = models.IntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["review", "voter", "stage", "outcome"], name="one_tally"
            )
        ]

    def __str__(self) -> str:
        return f"{self.number} {self.outcome}"
