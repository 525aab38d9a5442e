"""Derives a decision from labels. docs/teams.md describes the rules.

Each function concerns one record, with all of its merged copies.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from screening.models import PASSING_OUTCOMES, VOTE_ORIGINS, Label, Origin, Outcome, Review, Verdict
from screening.models.reasons import ReasonList
from screening.registries.stages import STAGES

VoterKey = int | str  # a reviewer's id, or the origin of labels that are nobody's own vote
VERDICT_ORDER = [*Verdict.values, ""]


@dataclass(frozen=True)
class CurrentVote:
    verdict: str
    reason: str  # the current name, if it is one of the review's reasons
    reason_key: int | None  # as on the label, before any merge of reasons
    reason_verdict: str  # the verdict that the reason was given for; empty for a draft
    note: str
    origin: str
    author_id: int
    scope: frozenset[int]  # the copies that it was given for
    read_at: datetime  # when a verdict was first given
    voted_at: datetime  # when the present verdict was given
    latest_vote_at: datetime  # the maximum of `voted_at` over the merged copies
    was_cast: bool  # it has a verdict, or had one before an undo


@dataclass(frozen=True)
class ConsensusResult:
    outcome: str
    reason: str
    origin: str
    is_draw: bool
    read_at: datetime


@dataclass(frozen=True)
class RecordHistory:
    labels: Sequence[Label]  # of all copies and both stages, oldest first
    in_pilot: bool
    pilot_vote_count: int | None


@dataclass(frozen=True)
class StageResult:
    stage: str
    labels: list[Label]
    votes_by_voter: dict[VoterKey, CurrentVote]
    consensus: ConsensusResult | None


def replay_history(
    review: Review, reasons: ReasonList, history: RecordHistory
) -> Iterator[StageResult]:
    """Yield a result for each stage that the record has reached under the settings of `review`."""
    for stage in STAGES:
        labels = [label for label in history.labels if label.stage == stage]
        votes_by_voter = compute_current_votes(labels, reasons)
        required_count = review.get_required_vote_count(stage, history.pilot_vote_count)
        consensus = compute_consensus(
            votes_by_voter, stage=stage, required_count=required_count, in_pilot=history.in_pilot
        )
        yield StageResult(stage, labels, votes_by_voter, consensus)
        if not consensus or consensus.outcome not in PASSING_OUTCOMES:
            return  # full-text labels are ignored until the record is kept again


def get_voter_key(origin: str, reviewer_id: int) -> VoterKey:
    return reviewer_id if origin in VOTE_ORIGINS else origin


def get_scope(label: Label) -> frozenset[int]:
    """Return the ids of the copies that formed the record when `label` was made."""
    return frozenset([label.citation_id, *label.covers])


def compute_current_votes(
    labels: Iterable[Label], reasons: ReasonList
) -> dict[VoterKey, CurrentVote]:
    """Replay one stage's `labels`, oldest first, and return each voter's current vote."""
    copy_votes_by_voter: dict[VoterKey, dict[int, CurrentVote]] = {}
    author_by_time: dict[datetime, int] = {}
    for label in labels:
        if label.origin == Origin.REVOKED:
            continue
        votes_by_copy = copy_votes_by_voter.setdefault(
            get_voter_key(label.origin, label.reviewer_id), {}
        )
        scope = get_scope(label)
        reason = reasons.get_current_name(label.reason_key, label.reason)
        earlier_votes = {
            copy_id: votes_by_copy.pop(copy_id)
            for copy_id in sorted(scope)
            if copy_id in votes_by_copy
        }
        if label.is_remark and earlier_votes:
            votes_by_copy |= {
                copy_id: apply_remark(vote, label, reason)
                for copy_id, vote in earlier_votes.items()
            }
            continue
        voted_at = label.restored_vote_at or label.created_at
        author_by_time[label.created_at] = label.reviewer_id
        new_vote = CurrentVote(
            verdict=label.verdict,
            reason=reason,
            reason_key=label.reason_key,
            reason_verdict=label.verdict,
            note=label.note,
            origin=label.origin,
            author_id=author_by_time.get(voted_at, label.reviewer_id),
            scope=scope,
            read_at=label.created_at,
            voted_at=voted_at,
            latest_vote_at=voted_at,
            was_cast=bool(label.verdict),
        )
        if earlier_votes and (old_vote := merge_votes([*earlier_votes.values()])).was_cast:
            # A changed vote keeps its position in the reading sequence, also after an undo.
            new_vote = replace(
                new_vote, origin=old_vote.origin, read_at=old_vote.read_at, was_cast=True
            )
            if not label.verdict and reason == old_vote.reason:
                new_vote = replace(new_vote, reason_verdict=old_vote.reason_verdict)
        votes_by_copy[label.citation_id] = new_vote
    return {
        voter: merge_votes(list(votes_by_copy.values()))
        for voter, votes_by_copy in copy_votes_by_voter.items()
    }


def apply_remark(vote: CurrentVote, remark: Label, reason: str) -> CurrentVote:
    """Return `vote` with the reason and note of `remark`, unless another person wrote `vote`."""
    if remark.reviewer_id != vote.author_id:
        return vote
    if reason != vote.reason:
        # On any other verdict, a new reason may be the preparation for changing it to Exclude.
        reason_verdict = vote.verdict if vote.verdict == Verdict.EXCLUDE else ""
        vote = replace(
            vote, reason=reason, reason_key=remark.reason_key, reason_verdict=reason_verdict
        )
    return replace(vote, note=remark.note)


def merge_votes(votes: Sequence[CurrentVote]) -> CurrentVote:
    """Return the most inclusive of `votes`, with the notes and scopes of all of them."""
    if len(votes) == 1:
        return votes[0]
    most_inclusive = min(votes, key=lambda vote: VERDICT_ORDER.index(vote.verdict))
    cast_votes = [vote for vote in votes if vote.verdict]
    return replace(
        most_inclusive,
        note="\n".join(dict.fromkeys(vote.note for vote in votes if vote.note)),
        scope=frozenset().union(*(vote.scope for vote in cast_votes)),
        latest_vote_at=max(vote.latest_vote_at for vote in cast_votes or votes),
    )


def compute_consensus(
    votes_by_voter: dict[VoterKey, CurrentVote],
    *,
    stage: str,
    required_count: int,
    in_pilot: bool = False,
) -> ConsensusResult | None:
    cast_votes = {voter: vote for voter, vote in votes_by_voter.items() if vote.verdict}
    ruling = cast_votes.pop(Origin.ADJUDICATED, None)
    imported = cast_votes.pop(Origin.IMPORTED, None)
    inherited = cast_votes.pop(Origin.INHERITED, None)
    votes = list(cast_votes.values())
    if not votes:
        if (external_vote := inherited or imported) is None:
            return None
        return ConsensusResult(
            external_vote.verdict,
            external_vote.reason,
            external_vote.origin,
            is_draw=False,
            read_at=external_vote.read_at,
        )

    # The first vote removed the record from the unread ones, so it alone defines the draw.
    # A pilot record is no draw: it was sampled beforehand, possibly from a smaller pool.
    first_vote = min(votes, key=lambda vote: vote.read_at)
    origin, read_at = first_vote.origin, first_vote.read_at
    is_draw = origin == Origin.SERVED and not in_pilot
    is_unopposed = len(votes) < required_count and all(
        vote.verdict in PASSING_OUTCOMES for vote in votes
    )
    if inherited and (is_unopposed or is_superseding(inherited, votes)):
        return ConsensusResult(inherited.verdict, "", Origin.INHERITED, is_draw, read_at)
    if len(votes) < required_count:
        return ConsensusResult(Outcome.WAITING, "", origin, is_draw, read_at)
    # Votes override an imported or inherited decision, unless it is on a copy without votes.
    voted_copies = frozenset().union(*(vote.scope for vote in votes))
    votes += [vote for vote in (imported, inherited) if vote and not vote.scope & voted_copies]
    is_agreed = are_in_agreement(votes, stage)
    # Votes that agree only because two reasons were merged later do not void an adjudication.
    was_agreed = is_agreed and not (
        is_reasoned_exclusion(votes, stage) and len({vote.reason_key for vote in votes}) > 1
    )
    disputed = [
        vote
        for vote in votes
        if not (vote is inherited and ruling and ruling.verdict in PASSING_OUTCOMES)
    ]
    if ruling and not was_agreed and is_superseding(ruling, disputed):
        return ConsensusResult(ruling.verdict, ruling.reason, Origin.ADJUDICATED, is_draw, read_at)
    if not is_agreed:
        return ConsensusResult(Outcome.CONFLICT, "", origin, is_draw, read_at)
    reason = "; ".join(sorted({vote.reason for vote in votes if vote.reason}))
    return ConsensusResult(merge_votes(votes).verdict, reason, origin, is_draw, read_at)


def is_superseding(decision: CurrentVote, votes: Sequence[CurrentVote]) -> bool:
    """Return whether `decision` was made after all `votes`, and on the copies that they are on."""
    return all(vote.voted_at <= decision.voted_at and vote.scope & decision.scope for vote in votes)


def is_reasoned_exclusion(votes: Sequence[CurrentVote], stage: str) -> bool:
    return STAGES[stage].requires_exclusion_reason and all(
        vote.verdict == Verdict.EXCLUDE for vote in votes
    )


def are_in_agreement(votes: Sequence[CurrentVote], stage: str) -> bool:
    if is_reasoned_exclusion(votes, stage):
        return len({vote.reason for vote in votes}) == 1  # PRISMA counts one reason a report
    verdicts = {vote.verdict for vote in votes}
    return len(verdicts) == 1 or verdicts <= set(PASSING_OUTCOMES)
