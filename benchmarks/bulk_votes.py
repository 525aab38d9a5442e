"""Stores many votes in a running site's database, to reach a late state without HTTP requests.

Run it in the site's environment. Standard input holds JSON: the review's id, and a list of
(username, citation id, verdict).
"""

import json
import sys

import django


def main() -> None:
    django.setup()
    from django.db import transaction

    from citesift.accounts.models import User
    from citesift.db.operations import update_statistics
    from screening.decisions.recompute import enqueue_recompute
    from screening.models import Label, Origin, Review, Stage

    review_id, votes = json.load(sys.stdin)
    review, user_ids = (
        Review.objects.get(pk=review_id),
        dict(User.objects.values_list("username", "pk")),
    )
    common = {"review": review, "stage": Stage.ABSTRACT, "origin": Origin.SERVED}
    with transaction.atomic():
        Label.objects.bulk_create(
            Label(**common, reviewer_id=user_ids[username], citation_id=pk, verdict=verdict)
            for username, pk, verdict in votes
        )
        update_statistics(Label)
        enqueue_recompute(review)


if __name__ == "__main__":
    main()
