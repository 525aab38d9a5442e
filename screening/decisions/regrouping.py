"""Recomputes decisions after a merge or an undone merge."""

from django.db.models import Exists, OuterRef, Q

from citesift.db.ids import inline_ids
from screening.decisions.recompute import recompute_decisions
from screening.models import Citation, Decision, Review, Vote


def recompute_regrouped_decisions(review: Review, citation_ids: list[int]) -> None:
    """Recompute those of `citation_ids` that are canonical, or have rows from when they were."""
    has_rows = (Exists(model.objects.filter(citation=OuterRef("pk"))) for model in (Vote, Decision))
    citations = Citation.objects.filter(
        Q(*has_rows, duplicate_of=None, _connector=Q.OR), pk__in=inline_ids(citation_ids)
    )
    recompute_decisions(review, list(citations.values_list("pk", flat=True)))
