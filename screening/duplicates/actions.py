"""Merges and unmerges duplicates. A label stays on the copy that it was created for."""

from collections.abc import Sequence
from dataclasses import replace

from django.db import connection, transaction
from django.utils import timezone

from citesift.accounts.models import User
from citesift.db.ids import inline_ids
from citesift.db.operations import delete_rows
from citesift.jobs.queue import enqueue_once
from screening.core.audit import record_audit_event
from screening.core.exceptions import StaleStateError
from screening.core.locks import authorize_and_lock_review
from screening.decisions.consensus import compute_current_votes, replay_history
from screening.decisions.histories import (
    filter_copies,
    load_histories,
    load_labels,
    map_canonical_ids,
)
from screening.decisions.recompute import recompute_decisions
from screening.duplicates.job_types import MERGE_DUPLICATES
from screening.duplicates.queries import build_duplicate_search_key
from screening.duplicates.regrouping import NO_PILOT_VALUES, merge_groups, regroup_citations
from screening.models import (
    PASSING_OUTCOMES,
    Citation,
    Label,
    Membership,
    Origin,
    Pair,
    PairState,
    Review,
    Role,
    Stage,
)
from screening.models.citation import build_canonical_id
from screening.ranking.actions import refresh_pool


def split_group(member: Membership, canonical_id: int, subgroups: Sequence[Sequence[int]]) -> None:
    """Make a separate record of each of `subgroups`, which partition the group `canonical_id`."""
    review, copy_ids = member.review, [pk for subgroup in subgroups for pk in subgroup]
    passed = review.decisions.filter(
        citation=canonical_id, stage=Stage.ABSTRACT, outcome__in=PASSING_OUTCOMES
    )
    abstract_outcome = passed.values_list("outcome", flat=True).first()
    # The most complete copy stays canonical for the copies that remain with it. If it holds
    # nothing from the others, those need not be loaded.
    canonical = Citation.objects.filter(pk=canonical_id)
    intact_ids: Sequence[int] = []
    if canonical.filter(borrowed="", **NO_PILOT_VALUES).exists():
        intact_ids = next(subgroup for subgroup in subgroups if canonical_id in subgroup)
        subgroups = [subgroup for subgroup in subgroups if subgroup is not intact_ids]
    else:
        restore_pilot_membership(canonical_id, copy_ids)
    texts_changed = regroup_citations(review, subgroups, intact_ids=intact_ids)
    if abstract_outcome:
        add_inherited_decisions(member, copy_ids, abstract_outcome)
    refresh_pool(review, texts_changed=texts_changed)


def restore_pilot_membership(canonical_id: int, copy_ids: list[int]) -> None:
    """Move the pilot fields of `canonical_id` to the copies that have the pilot's votes."""
    pilot_votes = Label.objects.filter(citation__in=inline_ids(copy_ids), in_pilot=True)
    if voted_ids := set(pilot_votes.values_list("citation", flat=True)):
        canonical = Citation.objects.filter(pk=canonical_id)
        pilot_fields = canonical.values("in_pilot", "pilot_vote_count").get()
        canonical.update(in_pilot=False, pilot_vote_count=None)
        Citation.objects.filter(pk__in=voted_ids).update(**pilot_fields)


def add_inherited_decisions(member: Membership, copy_ids: list[int], abstract_outcome: str) -> None:
    """Give `abstract_outcome` to each separated record whose full-text votes would not count.

    The abstract votes that let it pass may be on another of `copy_ids`.
    """
    review, reasons = member.review, member.review.load_reasons()
    passed = review.decisions.filter(stage=Stage.ABSTRACT, outcome__in=PASSING_OUTCOMES)
    records = Citation.objects.filter_pool().filter(pk__in=inline_ids(copy_ids))
    ids = list(records.exclude(pk__in=passed.values("citation")).values_list("pk", flat=True))
    for pk, labels in load_labels(ids, Label.objects.filter(stage=Stage.FULL_TEXT)).items():
        if any(vote.verdict for vote in compute_current_votes(labels, reasons).values()):
            append_inherited_label(member, pk, abstract_outcome)


def revoke_inherited_decision(member: Membership, canonical_id: int) -> None:
    """Withdraw the label of `add_inherited_decisions` if the merged record passes without it."""
    labels = Label.objects.filter(citation__in=filter_copies([canonical_id]))
    if not labels.filter(origin=Origin.INHERITED).exists():
        return
    if history := load_histories([canonical_id]).get(canonical_id):
        other_labels = [label for label in history.labels if label.origin != Origin.INHERITED]
        review, other_history = member.review, replace(history, labels=other_labels)
        consensus = next(replay_history(review, review.load_reasons(), other_history)).consensus
        if consensus and consensus.outcome in PASSING_OUTCOMES:
            append_inherited_label(member, canonical_id, "")


def append_inherited_label(member: Membership, canonical_id: int, verdict: str) -> None:
    member.review.labels.create(
        citation_id=canonical_id,
        reviewer_id=member.user_id,
        stage=Stage.ABSTRACT,
        verdict=verdict,
        origin=Origin.INHERITED,
        covers=sorted(map_canonical_ids([canonical_id]).keys() - {canonical_id}),
    )
    recompute_decisions(member.review, [canonical_id])


def get_canonical_ids(review: Review, citation_ids: Sequence[int]) -> list[int]:
    citations = Citation.objects.filter_identified().filter(pk__in=citation_ids, review=review)
    if len(citations) != len(set(citation_ids)):
        raise StaleStateError("One of these records is not in the review.")
    return sorted({citation.canonical_id for citation in citations})


@transaction.atomic
def merge_citations(
    *, member: Membership, first_id: int, second_id: int, expects_undecided: bool = False
) -> None:
    """With `expects_undecided`, raise StaleStateError if the pair has been marked as distinct."""
    review = authorize_and_lock_review(member, Role.REVIEWER)
    canonical_ids = get_canonical_ids(review, [first_id, second_id])
    if len(canonical_ids) == 2:
        canonical_by_copy = map_canonical_ids(canonical_ids)
        distinct_ids = list_distinct_pair_ids(canonical_ids)
        if expects_undecided and distinct_ids:
            raise StaleStateError(
                "These records have been kept apart meanwhile, and that stands. To merge them all "
                "the same, open one of them and flag it as a duplicate."
            )
        texts_changed = merge_groups(review, [canonical_ids])
        revoke_inherited_decision(member, get_canonical_ids(review, [first_id])[0])
        delete_rows(Pair.objects.filter(pk__in=inline_ids(distinct_ids)))
        first_group_ids = [
            pk
            for pk, canonical_id in canonical_by_copy.items()
            if canonical_id == canonical_by_copy[first_id]
        ]
        chosen_by = member.user if expects_undecided else None
        save_pair(review, first_id, second_id, PairState.MERGED, chosen_by, first_group_ids)
        record_audit_event(review, member.user, "merge", "Merged as duplicates.", *canonical_ids)
        refresh_pool(review, texts_changed=texts_changed)


@transaction.atomic
def unmerge_citation(*, member: Membership, citation_id: int) -> None:
    """Remove `citation_id` from its group, and mark it so that no import merges it again."""
    review = authorize_and_lock_review(member, Role.REVIEWER)
    (canonical_id,) = get_canonical_ids(review, [citation_id])
    other_ids = sorted(map_canonical_ids([canonical_id]).keys() - {citation_id})
    if other_ids:
        split_group(member, canonical_id, [[citation_id], other_ids])
        save_distinct_pairs(citation_id, other_ids)
        record_audit_event(review, member.user, "merge", "Undid a merge.", citation_id, *other_ids)


@transaction.atomic
def mark_pair_distinct(*, member: Membership, first_id: int, second_id: int) -> None:
    review = authorize_and_lock_review(member, Role.REVIEWER)
    if len(get_canonical_ids(review, [first_id, second_id])) == 1:
        raise StaleStateError(
            "These records have been merged meanwhile, and that stands. You can undo the merge "
            "under “See the merged records”."
        )
    save_pair(review, first_id, second_id, PairState.DISTINCT, member.user)
    record_audit_event(
        review, member.user, "merge", "Kept apart, as different records.", first_id, second_id
    )


@transaction.atomic
def undo_pair_choice(
    *, member: Membership, first_id: int, second_id: int, base_state: str = ""
) -> None:
    """Undo a merge or a distinct mark, unless the pair no longer has the state `base_state`."""
    review = authorize_and_lock_review(member, Role.REVIEWER)
    canonical_ids = get_canonical_ids(review, [first_id, second_id])
    lower_id, higher_id = sorted([first_id, second_id])
    pair = (
        review.pairs.filter(first=lower_id, second=higher_id)
        .exclude(state=PairState.DOUBTFUL)
        .first()
    )
    if pair is None:
        return
    if base_state not in ("", pair.state):
        raise StaleStateError(
            "Another choice has been made on this pair since yours, and that stands."
        )
    group = map_canonical_ids(canonical_ids).keys()
    subgroups = [sorted(group & pair.one_side), sorted(group - pair.one_side)]
    if len(canonical_ids) == 1 and all(subgroups):
        split_group(member, canonical_ids[0], subgroups)
    save_pair(review, lower_id, higher_id, PairState.DOUBTFUL)
    record_audit_event(
        review, member.user, "merge", "Took back the choice on a pair.", lower_id, higher_id
    )


def save_pair(
    review: Review,
    first_id: int,
    second_id: int,
    state: PairState,
    chosen_by: User | None = None,
    one_side: Sequence[int] = (),
) -> None:
    """Store the pair's `state`. With `chosen_by`, it goes on top of that person's undo stack."""
    lower_id, higher_id = sorted([first_id, second_id])
    values = {
        "state": state,
        "one_side": list(one_side),
        "chosen_by": chosen_by,
        "chosen_at": timezone.now() if chosen_by else None,
    }
    review.pairs.update_or_create(first_id=lower_id, second_id=higher_id, defaults=values)


def list_distinct_pair_ids(canonical_ids: list[int]) -> list[int]:
    """Return the ids of the distinct pairs whose citations are both in these groups."""
    # With an id list on both columns, the database would probe its index for every combination.
    pairs = Pair.objects.filter(first__in=filter_copies(canonical_ids), state=PairState.DISTINCT)
    pairs = pairs.alias(second_canonical_id=build_canonical_id("second"))
    return list(pairs.filter(second_canonical_id__in=canonical_ids).values_list("pk", flat=True))


def save_distinct_pairs(citation_id: int, other_ids: list[int]) -> None:
    """Mark `citation_id` as distinct from each of `other_ids`, in one statement."""
    with connection.cursor() as cursor:  # `bulk_create` takes ten times as long
        cursor.execute(
            f"INSERT INTO {Pair._meta.db_table} "
            "(review_id, first_id, second_id, state, reason, one_side) "
            "SELECT review_id, CASE WHEN id < %(id)s THEN id ELSE %(id)s END, "
            "CASE WHEN id < %(id)s THEN %(id)s ELSE id END, %(state)s, '', '[]' "
            f"FROM {Citation._meta.db_table} WHERE id IN ({inline_ids(other_ids).sql}) "
            "ON CONFLICT (first_id, second_id) "
            "DO UPDATE SET state = excluded.state, one_side = excluded.one_side, "
            "chosen_by_id = NULL, chosen_at = NULL",
            {"id": citation_id, "state": PairState.DISTINCT.value},
        )


def request_duplicate_search(review: Review) -> None:
    enqueue_once(
        MERGE_DUPLICATES,
        scope=review.job_scope,
        key=build_duplicate_search_key(review),
        review_id=review.pk,
    )
