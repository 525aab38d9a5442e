"""Converts the values of a version 1 archive to the present format."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from django.db.models import F, Q, QuerySet

from citesift.jobs.runner import JobContext
from citesift.limits import MAX_STORED_REASONS
from citesift.stored_formats import StoredField, StoredSchema
from screening.archive.validation import clean_value
from screening.core.transactions import iterate_throttled_batches, open_review_transaction
from screening.models import VOTE_ORIGINS, Citation, Label, Review, Stage, Verdict
from screening.models.reasons import ReasonList, normalize_name

# The keys of `review` in the manifest that version 2 has replaced.
REPLACED_SCHEMA = StoredSchema(
    "the review",
    StoredField("exclusion_reasons", str),
    StoredField("pilot_reviewers", int),
    StoredField("exposed_at", str | None),
)


def upgrade_review_values(values: dict[str, Any]) -> dict[str, Any]:
    names = REPLACED_SCHEMA.load_values(values)["exclusion_reasons"].splitlines()
    reasons = ReasonList.from_names(names)
    return values | {"reason_list": reasons.serialize()}


def upgrade_stored_rows(context: JobContext, review: Review, values: dict[str, Any]) -> None:
    """Fill the fields that version 1 lacks from `values`, the `review` object of the manifest."""
    pilot_vote_count = clean_value(Citation, "pilot_vote_count", values["pilot_reviewers"] or None)
    exposed_at = clean_value(Label, "revealed_at", values["exposed_at"] or None)
    pilot_ids = list(review.citations.filter(in_pilot=True).values_list("pk", flat=True))
    for ids in iterate_throttled_batches(pilot_ids, 900):
        with context.open_transaction():
            Citation.objects.filter(pk__in=ids).update(pilot_vote_count=pilot_vote_count)
    reason_list = list_used_reasons(review).serialize()
    with open_review_transaction(context, review):  # reloads the review
        review.reason_list = reason_list
        review.save(update_fields=["reason_list"])
    keys = {normalize_name(reason.name): reason.key for reason in review.load_reasons()}
    for ids in iterate_throttled_batches(list(review.labels.values_list("pk", flat=True)), 900):
        labels, ids_by_key = Label.objects.filter(pk__in=ids), defaultdict(list)
        for label_id, text in labels.exclude(reason="").values_list("pk", "reason"):
            ids_by_key[keys.get(normalize_name(text))].append(label_id)
        with context.open_transaction():
            upgrade_votes(review, labels.filter(origin__in=VOTE_ORIGINS), exposed_at)
            for key, label_ids in ids_by_key.items():
                Label.objects.filter(pk__in=label_ids).update(reason_key=key)


def upgrade_votes(review: Review, labels: QuerySet[Label], exposed_at: datetime | None) -> None:
    is_on_pilot_record = Q(citation__in_pilot=True) | Q(citation__duplicate_of__in_pilot=True)
    labels.filter(is_on_pilot_record, stage=Stage.ABSTRACT).update(in_pilot=True)
    votes = labels.exclude(verdict="")
    if exposed_at:
        votes.filter(created_at__lt=exposed_at).update(revealed_at=exposed_at)
    if not review.is_blinded:
        votes.filter(revealed_at=None).update(revealed_at=F("created_at"))


def list_used_reasons(review: Review) -> ReasonList:
    """Return the review's reasons, and after them those that only its full-text labels name.

    Any beyond MAX_STORED_REASONS stay free text.
    """
    reasons = review.load_reasons()
    known_names = {normalize_name(reason.name) for reason in reasons}
    exclusions = review.labels.filter(Q(verdict=Verdict.EXCLUDE) | Q(is_remark=True))
    used_names = exclusions.filter(stage=Stage.FULL_TEXT).exclude(reason="").order_by("reason")
    for name in used_names.values_list("reason", flat=True).distinct():
        if normalize_name(name) not in known_names and len(known_names) < MAX_STORED_REASONS:
            known_names.add(normalize_name(name))
            reasons.append(name, is_offered=False)
    return reasons
