"""Builds the methods text's sentences on one stage's reviewers, independence and agreement."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from screening.decisions.conflicts import AdjudicatorEntry, load_adjudicator_entries
from screening.models import PASSING_OUTCOMES, Decision, Membership, Origin, Outcome, Stage, Verdict
from screening.registries.stages import STAGES
from screening.reports.other_tools import (
    describe_moved_votes,
    format_decision_origins,
    list_moved_adjudication_ids,
)
from screening.reports.wording import format_count, format_count_with_verb
from screening.teams.agreement import (
    PairAgreement,
    SharedRecord,
    load_shared_records,
    may_have_hidden_conflicts,
    measure_pair_agreements,
)

READ_OUTCOMES = [Outcome.INCLUDE, Outcome.MAYBE, Outcome.EXCLUDE]  # without NOT_RETRIEVED


def describe_stage(member: Membership, stage: str, *, has_moves: bool) -> list[str]:
    """Return the sentences for `stage`, some of them empty. They reveal no hidden vote.

    `has_moves` is whether any of the review's labels were made in another tool.
    """
    review, noun = member.review, STAGES[stage].noun
    read_decisions = review.decisions.filter(stage=stage, outcome__in=READ_OUTCOMES)
    rows = list(read_decisions.values_list("citation", "outcome", "origin"))
    votes = review.votes.filter(stage=stage, citation__in=read_decisions.values("citation"))
    verdicts: dict[int, dict[int, str]] = defaultdict(dict)
    for pk, user_id, verdict in votes.exclude(verdict="").values_list(
        "citation", "reviewer", "verdict"
    ):
        verdicts[pk][user_id] = verdict
    shared_records = load_shared_records(member, stage)
    origin_counts = Counter(origin for _, _, origin in rows)
    moved_sentences = describe_moved_votes(review, stage, shared_records) if has_moves else []
    own_records = [record for record in shared_records if not record.has_moved_vote]
    independence = describe_independence(own_records, noun)
    if moved_sentences and independence:
        independence = (
            f"Where all votes were given in CiteSift, {independence[0].lower()}{independence[1:]}"
        )
    adjudicated = [
        Decision(citation_id=pk, stage=stage, origin=origin)
        for pk, _, origin in rows
        if origin == Origin.ADJUDICATED
    ]
    entries = load_adjudicator_entries(review, adjudicated)
    moved_ids = list_moved_adjudication_ids(review, stage) if has_moves and entries else set()
    sentences = [
        describe_readers(stage, verdicts),
        describe_conflicts(stage, verdicts, shared_records, entries, moved_ids),
        *moved_sentences,
        independence,
        describe_agreement(member, stage, shared_records),
    ]
    if count := origin_counts[Origin.IMPORTED]:
        origins = format_decision_origins(review, stage) if has_moves else "elsewhere"
        sentences.append(f"Decisions on {format_count(count, noun)} were imported from {origins}.")
    if count := origin_counts[Origin.INHERITED]:
        sentences.append(
            f"{format_count(count, noun)} went on to full-text assessment as the presumed "
            "duplicate of another, from which it was separated later."
        )
    if stage == Stage.ABSTRACT:
        outcomes = {pk: outcome for pk, outcome, _ in rows}
        sentences.append(describe_maybes(outcomes, verdicts, shared_records))
    return sentences


def describe_readers(stage: str, verdicts: dict[int, dict[int, str]]) -> str:
    """`verdicts` maps citation id to user id to verdict. Not-retrieved votes are not counted."""
    all_readers = (
        {user_id for user_id, verdict in by_user.items() if verdict != Verdict.NOT_RETRIEVED}
        for by_user in verdicts.values()
    )
    readers = [user_ids for user_ids in all_readers if user_ids]
    if not readers:
        return ""
    reviewer_count = len(set().union(*readers))
    single_count = sum(len(user_ids) == 1 for user_ids in readers)
    if reviewer_count == 1:
        detail = ""
    elif single_count == len(readers):
        detail = ", each by one reviewer"
    elif single_count == 0:
        detail = ", each by at least two"
    else:
        shared_count = len(readers) - single_count
        detail = f", {single_count:,} by one reviewer and {shared_count:,} by at least two"
    reviewers = format_count(reviewer_count, "reviewer")
    records = format_count(len(readers), STAGES[stage].noun)
    return f"In all, {reviewers} {STAGES[stage].activity} {records}{detail}."


def describe_conflicts(
    stage: str,
    verdicts: dict[int, dict[int, str]],
    shared_records: Sequence[SharedRecord],
    entries: dict[tuple[int, str], list[AdjudicatorEntry]],
    moved_ids: set[int],
) -> str:
    """`moved_ids` are the records that were adjudicated in another tool, by an unknown person."""
    clauses = []
    if entries:
        third_count = sum(
            entry.user_id not in verdicts[citation_id]
            for (citation_id, _), record_entries in entries.items()
            for entry in record_entries
            if entry.verdict and citation_id not in moved_ids
        )
        by_third = f" ({third_count:,} by a reviewer who had not voted on the {STAGES[stage].noun})"
        clauses.append(
            f"{format_count_with_verb(len(entries))} in conflict and settled by adjudication"
            f"{by_third if third_count else ''}"
        )
    reconciled = [
        record
        for record in shared_records
        if record.was_reconciled and record.outcome in READ_OUTCOMES
    ]
    if reconciled:
        clauses.append(
            f"{format_count_with_verb(len(reconciled))} in conflict and settled by a reviewer "
            "changing their vote"
        )
    return f"Of these, {', and '.join(clauses)}." if clauses else ""


def describe_independence(records: Sequence[SharedRecord], noun: str) -> str:
    if not records:
        return ""
    if all(record.has_sighted_voter for record in records):
        return "Reviewers could see each other's votes before giving their own."
    cause = "a vote was given or changed after a colleague's could be seen or inferred"
    dependent_count = sum(not record.is_independent for record in records)
    if dependent_count == len(records):
        return f"On every {noun} with more than one vote, {cause}."
    exception = f", except for {format_count(dependent_count, noun)} on which {cause}"
    return (
        "Reviewers voted independently, blinded to each other's votes"
        f"{exception if dependent_count else ''}."
    )


def describe_agreement(member: Membership, stage: str, records: Sequence[SharedRecord]) -> str:
    if may_have_hidden_conflicts(member, stage):
        return f"[Agreement is given once the {STAGES[stage].noun}s in progress are settled.]"
    pairs = measure_pair_agreements(stage, records)
    if not pairs:
        return ""
    subject = "Agreement between independent votes, on keeping or excluding,"
    if any(record.has_moved_vote for record in records):
        subject = "Agreement on keeping or excluding, with imported votes as they stood at export,"
    if len(pairs) > 1:
        return f"{subject} was {format_pair_range(pairs)}."
    agreement = pairs[0].agreement
    kappa = "undefined" if agreement.kappa is None else f"{agreement.kappa:.2f}"
    if agreement.kappa_low is not None:
        kappa += f", 95% CI {agreement.kappa_low:.2f} to {agreement.kappa_high:.2f}"
    record_count_text = format_count(agreement.record_count, STAGES[stage].noun)
    return f"{subject} was {agreement.raw:.0%} on {record_count_text} (Cohen's kappa {kappa})."


def format_pair_range(pairs: Sequence[PairAgreement]) -> str:
    raw_range = format_range([pair.agreement.raw for pair in pairs], ".0%")
    kappas = [pair.agreement.kappa for pair in pairs if pair.agreement.kappa is not None]
    kappa_range = format_range(kappas, ".2f") if kappas else "undefined"
    if 0 < len(kappas) < len(pairs):
        kappa_range += f"; undefined for {format_count(len(pairs) - len(kappas), 'pair')}"
    return f"{raw_range} in the {len(pairs):,} pairs of reviewers (Cohen's kappa {kappa_range})"


def format_range(values: Sequence[float], specification: str) -> str:
    limits = (format(limit, specification) for limit in (min(values), max(values)))
    return " to ".join(dict.fromkeys(limits))


def describe_maybes(
    settled_outcomes: dict[int, str],
    verdicts: dict[int, dict[int, str]],
    shared_records: Sequence[SharedRecord],
) -> str:
    """Describe the settled records with a Maybe as a vote, an independent vote or the decision."""
    marked_ids = {pk for pk, by_user in verdicts.items() if Verdict.MAYBE in by_user.values()}
    marked_ids |= {
        record.citation_id
        for record in shared_records
        if Verdict.MAYBE in record.independent_verdicts.values()
    }
    outcomes = [
        outcome
        for pk, outcome in settled_outcomes.items()
        if pk in marked_ids or outcome == Outcome.MAYBE
    ]
    passed_count = sum(outcome in PASSING_OUTCOMES for outcome in outcomes)
    if passed_count == len(outcomes):
        return "Records marked Maybe went on to full-text assessment." if outcomes else ""
    excluded = f"{format_count_with_verb(len(outcomes) - passed_count)} excluded in the end"
    passed = f" and {format_count_with_verb(passed_count)} kept for full-text assessment"
    return (
        f"Of {format_count(len(outcomes), 'record')} marked Maybe by a reviewer, "
        f"{excluded}{passed if passed_count else ''}."
    )
