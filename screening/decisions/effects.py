"""Predicts what a change of settings would do to existing decisions, without storing it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any

from django.template.defaultfilters import pluralize

from citesift.db.batches import iterate_batches
from screening.decisions.consensus import replay_history
from screening.decisions.histories import list_labelled_ids, load_histories
from screening.models import SETTLED_OUTCOMES, Decision, Origin, Outcome, Review, Stage
from screening.registries.stages import STAGES

# Formatted with the count, the stage's adjective and the plural suffix.
EFFECT_TEXTS = {
    "unsettled": "{count:,} settled {stage} decision{s} will wait for another vote.",
    "conflict": "{count:,} settled {stage} decision{s} will be in conflict.",
    "suspended": "{count:,} full-text decision{s} will not count until the title and abstract "
    "are settled again.",
    "closed": "{count:,} half-screened {stage} record{s} will close on the votes given so far, "
    "which the team can then see.",
}


def describe_effects(review: Review, fields: Mapping[str, Any]) -> list[str]:
    """Return a sentence for each way in which setting `fields` would change a record's status."""
    changed = {name for name, value in fields.items() if getattr(review, name) != value}
    ends_pilot = "pilot_size" in changed and not fields["pilot_size"]
    labels = review.labels.exclude(origin=Origin.IMPORTED)
    if "abstract_reviewers" not in changed:
        affected = labels.none()
        if ends_pilot:
            affected |= labels.filter(in_pilot=True)
        if changed & {"full_text_reviewers", "reason_list"}:
            affected |= labels.filter(stage=Stage.FULL_TEXT)
        labels = affected
    proposed = copy(review)
    vars(proposed).update(fields)
    counts = count_effects(proposed, list_labelled_ids(labels), ends_pilot=ends_pilot)
    return [
        text.format(count=count, stage=stage.adjective, s=pluralize(count))
        for stage in STAGES.values()
        for effect, text in EFFECT_TEXTS.items()
        if (count := counts[stage.name, effect])
    ]


def count_effects(
    proposed: Review, citation_ids: Iterable[int], *, ends_pilot: bool
) -> Counter[tuple[str, str]]:
    """Count the stored decisions that `proposed` would change, by stage and EFFECT_TEXTS key."""
    counts, reasons = Counter[tuple[str, str]](), proposed.load_reasons()
    for ids in iterate_batches(citation_ids):
        outcomes = {}
        for pk, history in load_histories(ids).items():
            history = replace(history, pilot_vote_count=None) if ends_pilot else history
            for result in replay_history(proposed, reasons, history):
                if result.consensus:
                    outcomes[pk, result.stage] = result.consensus.outcome
        stored = Decision.objects.filter(citation__in=ids)
        for pk, stage, outcome in stored.values_list("citation", "stage", "outcome"):
            counts[stage, classify_effect(outcome, outcomes.get((pk, stage)))] += 1
    return counts


def classify_effect(old_outcome: str, new_outcome: str | None) -> str:
    if old_outcome == Outcome.WAITING:
        return "closed" if new_outcome not in (None, Outcome.WAITING) else ""
    if old_outcome not in SETTLED_OUTCOMES or new_outcome in SETTLED_OUTCOMES:
        return ""
    if new_outcome is None:
        return "suspended"
    return "unsettled" if new_outcome == Outcome.WAITING else "conflict"
