"""Fills the fields of 0009 from the review-wide values that they replace."""

from datetime import timedelta
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import Exists, F, OuterRef, Q
from django.db.models.functions import Coalesce
from django.utils import timezone

VOTE_ORIGINS = ["served", "picked"]
INVITATION_LIFETIME = timedelta(days=7)


def fill_reviews(apps: Apps, editor: object) -> None:
    for review in apps.get_model("screening", "Review").objects.all():
        fill_pilot_fields(review)
        fill_revealed_at(review)
        fill_reason_list(review)
        fill_invitation_authors(review)
        link_placeholders(apps, review)
    linked = apps.get_model("screening", "Review").placeholders.through.objects.values("user")
    placeholders = apps.get_model("accounts", "User").objects.filter(is_placeholder=True)
    placeholders.filter(is_active=False).exclude(pk__in=linked).delete()


def fill_pilot_fields(review: Any) -> None:
    review.citations.filter(in_pilot=True).update(pilot_vote_count=review.pilot_reviewers or None)
    is_on_pilot_record = Q(citation__in_pilot=True) | Q(citation__duplicate_of__in_pilot=True)
    labels = review.labels.filter(is_on_pilot_record, stage="abstract", origin__in=VOTE_ORIGINS)
    labels.update(in_pilot=True)


def fill_revealed_at(review: Any) -> None:
    """Where the time is unknown, use the present: `saw_others` covers the votes cast until now."""
    hidden = review.labels.filter(origin__in=VOTE_ORIGINS, revealed_at=None).exclude(verdict="")
    if review.exposed_at:
        hidden.filter(created_at__lt=review.exposed_at).update(revealed_at=review.exposed_at)
    if not review.is_blinded:
        hidden.update(revealed_at=F("created_at"))
    kept_id = Coalesce(OuterRef("citation__duplicate_of"), OuterRef("citation"))
    decisions = review.decisions.filter(citation=kept_id, stage=OuterRef("stage"))
    closed = hidden.filter(Exists(decisions.exclude(outcome="waiting")))
    review.labels.filter(pk__in=closed.values("pk")).update(revealed_at=timezone.now())


def fill_reason_list(review: Any) -> None:
    """A full-text reason that is in use, but no longer listed, becomes one that is not offered."""
    listed_names = [line.strip() for line in review.exclusion_reasons.splitlines() if line.strip()]
    labels = review.labels.exclude(reason="").order_by("reason")
    exclusions = labels.filter(Q(verdict="exclude") | Q(is_remark=True), stage="full-text")
    reasons: dict[str, dict[str, Any]] = {}
    for name in [*listed_names, *exclusions.values_list("reason", flat=True).distinct()]:
        reason = {"key": len(reasons) + 1, "name": name, "is_offered": name in listed_names}
        reasons.setdefault(normalize_name(name), reason | {"merged_into": None, "former_names": []})
    review.reason_list = list(reasons.values())
    review.save(update_fields=["reason_list"])
    for text in list(labels.values_list("reason", flat=True).distinct()):
        if match := reasons.get(normalize_name(text)):
            review.labels.filter(reason=text).update(reason_key=match["key"])


def normalize_name(name: str) -> str:
    return " ".join(name.split()).casefold()


def fill_invitation_authors(review: Any) -> None:
    """The audit event that follows an invitation's creation names its author."""
    events = review.events.filter(kind="team", text__startswith="Made an invitation").order_by("pk")
    for invitation in review.invitations.all():
        event = events.filter(created_at__gte=invitation.expires_at - INVITATION_LIFETIME).first()
        invitation.created_by_id = event and event.actor_id
        invitation.invitee = invitation.replaces.name if invitation.replaces else ""
        invitation.save()


def link_placeholders(apps: Apps, review: Any) -> None:
    user_ids = {
        *review.labels.values_list("reviewer", flat=True).distinct(),
        *review.events.values_list("actor", flat=True).distinct(),
        *review.sources.values_list("added_by", flat=True),
        *review.memberships.values_list("user", flat=True),
    }
    if review.restoring:
        user_ids |= {user_id for _, user_id in review.restoring.arguments["people"]}
    users = apps.get_model("accounts", "User").objects.filter(pk__in=user_ids - {None})
    review.placeholders.set(users.filter(is_placeholder=True))


class Migration(migrations.Migration):
    dependencies = [("screening", "0009_vote_facts")]

    operations = [migrations.RunPython(fill_reviews, migrations.RunPython.noop)]
