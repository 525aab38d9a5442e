from django.db import models

from citesift.accounts.models import User
from screening.models import Review, Source


class MovedVoter(models.Model):
    """The account that a name in an imported file stands for. It outlasts an undone move."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="moved_voters")
    source = models.ForeignKey(Source, models.CASCADE, related_name="moved_voters")
    name = models.TextField()
    user = models.ForeignKey(User, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return self.name
