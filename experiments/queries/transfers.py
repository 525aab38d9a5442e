"""Rankings made with a strategy. Only the requester sees one, while a member of its review."""

from collections.abc import Iterator

from django.db.models import Case, F, Q, QuerySet, TextField, Value, When
from django.shortcuts import get_object_or_404

from citesift.accounts.models import User
from citesift.db.batches import iterate_batches
from experiments.models import Transfer
from screening.core.member_rows import get_readable_reviews
from screening.models import Citation


def get_readable_transfers(user: User) -> QuerySet[Transfer]:
    """Return the user's rankings. Their `training_name` names no review that `user` has left."""
    is_visible = Q(training_review=None) | Q(training_review__in=get_readable_reviews(user))
    training_name = Case(
        When(is_visible, then=F("trained_on")),
        default=Value("a review of which you are no longer a member"),
        output_field=TextField(),
    )
    transfers = Transfer.objects.filter(requested_by=user, review__in=get_readable_reviews(user))
    transfers = transfers.annotate(training_name=training_name)
    return transfers.select_related("review", "job").defer("scores").order_by("-pk")


def get_transfer_or_404(user: User, transfer_id: int) -> Transfer:
    return get_object_or_404(get_readable_transfers(user), pk=transfer_id)


def iterate_ranked_citations(transfer: Transfer) -> Iterator[tuple[int, float, Citation]]:
    """Yield (1-based rank, score, citation), highest score first."""
    for batch in iterate_batches(list(enumerate(transfer.scores or [], 1))):
        citations = Citation.objects.in_bulk([pk for _, (pk, _) in batch])
        yield from ((rank, score, citations[pk]) for rank, (pk, score) in batch)
