from django.db import models

from citesift.accounts.models import User
from screening.models.review import Review

ID_TYPECODE, SCORE_TYPECODE = "q", "f"  # type codes that `array` and NumPy share


class Ranking(models.Model):
    """A ranking packed in one row. A row per score would hold the write lock 100 times longer."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="rankings")
    reviewer = models.ForeignKey(
        User, models.CASCADE, null=True, related_name="+", help_text="Empty for the shared one"
    )
    revision = models.PositiveIntegerField(help_text="The review's, when its input was read")
    includes = models.PositiveIntegerField()
    excludes = models.PositiveIntegerField()
    queue = models.BinaryField(help_text="Ids of the citations still to read, best first")
    order = models.BinaryField(help_text="Ids of the whole pool, best first")
    scores = models.BinaryField(help_text="In the same order")
    word_weights = models.BinaryField(default=b"", help_text="For citesift.ml.ranking.explanation")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["review", "reviewer"], name="one_ranking")]

    def __str__(self) -> str:
        return f"Ranking {self.pk}"
