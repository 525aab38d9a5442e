"""Which votes on one record, at one stage, were made without access to a colleague's vote."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from screening.decisions.consensus import get_scope
from screening.models import VOTE_ORIGINS, Label, Origin


def iterate_independent_labels(labels: Sequence[Label]) -> Iterator[Label]:
    """Yield those of one stage's `labels` (oldest first) that are independent votes or remarks.

    `Label.saw_others` records what its author had access to. A label is also dependent if its
    author already had a vote beside a colleague's, which shows or implies that vote, or if a vote
    had been revealed on a copy that was merged only later. The author's later labels on the same
    copies stay dependent. A vote that was made in another tool is always yielded, although its
    independence is unknown, and the reports say so.
    """
    votes: list[Label] = []
    voted_copies: dict[int, set[int]] = defaultdict(set)  # by reviewer, while the vote stands
    exposed_copies: dict[int, set[int]] = defaultdict(set)
    for label in labels:
        if label.origin not in VOTE_ORIGINS:
            continue
        reviewer_id, scope = label.reviewer_id, get_scope(label)
        has_own_vote = bool(voted_copies[reviewer_id] & scope)
        could_see_colleague = any(
            has_own_vote
            if vote.citation_id in scope
            else vote.revealed_at and vote.revealed_at < label.created_at
            for vote in votes
            if vote.reviewer_id != reviewer_id
        )
        is_exposed = label.saw_others or could_see_colleague or exposed_copies[reviewer_id] & scope
        if is_exposed and label.origin != Origin.MOVED:
            exposed_copies[reviewer_id] |= scope
        else:
            yield label
        if label.verdict:
            votes.append(label)
            voted_copies[reviewer_id].add(label.citation_id)
        elif not label.is_remark:
            voted_copies[reviewer_id] -= scope
