"""A reference model of a review's history, written from docs/teams.md and not from the source.

It receives each accepted action. From the database it takes only which citations are merged, which
are in the pool and how many votes each pilot record requires.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations, count

STAGES = ["abstract", "full-text"]
VERDICT_ORDER = ["include", "maybe", "not-retrieved", "exclude", ""]
PASSING = ("include", "maybe")
SYSTEM_VOTERS = ("adjudicated", "imported", "inherited")


@dataclass(eq=False)
class Entry:
    voter: str  # a username, or one of SYSTEM_VOTERS
    author: str
    stage: str
    citation_id: int
    scope: frozenset
    verdict: str  # empty for a withdrawal
    reason_key: int | None
    sequence: int
    vote_sequence: int  # differs from `sequence` where an undo has restored an earlier verdict
    in_pilot: bool = False
    visible_votes: set = field(default_factory=set)  # colleagues' entries, when this one was made


@dataclass
class Record:
    """One stage of one merged group."""

    canonical_id: int
    entries: list
    votes: dict
    outcome: str | None = None
    reason: str = ""
    decided_by: str = "votes"
    adjudicator: str = ""

    @property
    def is_settled(self):
        return self.outcome in VERDICT_ORDER


def select_current_entries(entries):
    """Map each voter to their most inclusive current entry, with the union of their scopes."""
    by_voter = defaultdict(dict)
    for entry in entries:
        by_copy = by_voter[entry.voter]
        for citation_id in entry.scope:
            by_copy.pop(citation_id, None)
        by_copy[entry.citation_id] = entry
    current = {}
    for voter, by_copy in by_voter.items():
        if cast := [entry for entry in by_copy.values() if entry.verdict]:
            best = min(cast, key=lambda entry: VERDICT_ORDER.index(entry.verdict))
            scope = frozenset().union(*(entry.scope for entry in cast))
            current[voter] = Entry(**vars(best) | {"scope": scope})
            current[voter].sequence = max(entry.vote_sequence for entry in cast)
    return current


def select_votes(entries):
    current = select_current_entries(entries)
    return {voter: entry for voter, entry in current.items() if voter not in SYSTEM_VOTERS}


def compute_kappa(answer_pairs):
    pair_count = len(answer_pairs)
    observed = sum(first == second for first, second in answer_pairs) / pair_count
    first_rate, second_rate = (
        sum(column) / pair_count for column in zip(*answer_pairs, strict=True)
    )
    chance = first_rate * second_rate + (1 - first_rate) * (1 - second_rate)
    return observed, None if chance == 1 else (observed - chance) / (1 - chance)


class HistoryModel:
    def __init__(self, review):
        self.review, self.entries, self.counter = review, [], count(1)
        self.required_votes = dict.fromkeys(STAGES, 1)
        self.is_blinded = True
        self.reason_names = dict(enumerate(review.reasons, 1))
        self.reason_merges = {}
        self.public_votes, self.private_votes = set(), defaultdict(set)
        self.refresh_records()

    def get_reason_name(self, key):
        while key in self.reason_merges:
            key = self.reason_merges[key]
        return self.reason_names.get(key, "")

    def refresh_records(self):
        """Read the groups, compute every record's outcome, and update who can see which vote."""
        self.groups = defaultdict(set)
        for pk, canonical_id in self.review.citations.values_list("pk", "duplicate_of"):
            self.groups[canonical_id or pk].add(pk)
        self.pilot_counts = dict(
            self.review.citations.filter_pool().values_list("pk", "pilot_vote_count")
        )
        self.records = {stage: {} for stage in STAGES}
        for canonical_id in self.pilot_counts:
            for stage in STAGES:
                record = self.records[stage][canonical_id] = self.compute_record(
                    canonical_id, stage
                )
                cast = {e for e in record.entries if e.verdict and e.voter not in SYSTEM_VOTERS}
                if record.outcome not in (None, "waiting") or not self.is_blinded:
                    self.public_votes |= cast
                for voter in record.votes:
                    self.private_votes[voter] |= cast
                if record.outcome not in PASSING:
                    break

    def find_canonical_id(self, citation_id):
        return next(canonical_id for canonical_id, ids in self.groups.items() if citation_id in ids)

    def list_entries(self, canonical_id, stage):
        group = self.groups[canonical_id]
        return [e for e in self.entries if e.stage == stage and e.citation_id in group]

    def add_entry(self, voter, stage, citation_id, verdict, reason_key=None, author=""):
        canonical_id = self.find_canonical_id(citation_id)
        scope = {citation_id} if voter == "imported" else self.groups[canonical_id]
        sequence = next(self.counter)
        entry = Entry(
            *(voter, author or voter, stage, citation_id, frozenset(scope), verdict, reason_key),
            *(sequence, sequence),
            in_pilot=stage == "abstract" and bool(self.pilot_counts.get(canonical_id)),
        )
        visible = self.public_votes | self.private_votes[voter]
        entry.visible_votes = {other for other in visible if other.voter != voter}
        self.entries.append(entry)
        return entry

    def undo_vote(self, voter, stage, canonical_id):
        entries = self.list_entries(canonical_id, stage)
        limit = select_current_entries(entries)[voter].sequence
        previous = select_current_entries([e for e in entries if e.sequence < limit]).get(voter)
        entry = self.add_entry(voter, stage, canonical_id, previous.verdict if previous else "")
        if previous:
            entry.reason_key, entry.vote_sequence = previous.reason_key, previous.vote_sequence

    def are_in_agreement(self, votes, stage, get_reason=None):
        verdicts = {vote.verdict for vote in votes}
        if stage == "full-text" and verdicts == {"exclude"}:
            return len({(get_reason or self.get_reason_name)(v.reason_key) for v in votes}) == 1
        return len(verdicts) == 1 or verdicts <= set(PASSING)

    def compute_record(self, canonical_id, stage, ignored_voter=None):
        entries = [e for e in self.list_entries(canonical_id, stage) if e.voter != ignored_voter]
        current, record = select_current_entries(entries), Record(canonical_id, entries, {})
        adjudication, imported, inherited = (current.pop(voter, None) for voter in SYSTEM_VOTERS)
        record.votes, votes = current, list(current.values())

        def is_superseding(entry, others):
            return entry and all(
                other.vote_sequence < entry.vote_sequence and other.scope & entry.scope
                for other in others
            )

        def apply_entry(entry):
            record.outcome, record.decided_by = entry.verdict, entry.voter
            record.reason, record.adjudicator = self.get_reason_name(entry.reason_key), entry.author
            return record

        if is_superseding(inherited, votes):
            return apply_entry(inherited)
        if not votes:
            return apply_entry(imported) if imported else record
        pilot_count = self.pilot_counts[canonical_id] if stage == "abstract" else 0
        if len(votes) < max(self.required_votes[stage], pilot_count or 0):
            if inherited and all(vote.verdict in PASSING for vote in votes):
                return apply_entry(inherited)
            record.outcome = "waiting"
            return record
        voted_ids = frozenset().union(*(vote.scope for vote in votes))
        votes += [e for e in (imported, inherited) if e and not e.scope & voted_ids]
        disputed = [
            v
            for v in votes
            if not (v is inherited and adjudication and adjudication.verdict in PASSING)
        ]
        if not self.are_in_agreement(votes, stage, str) and is_superseding(adjudication, disputed):
            return apply_entry(adjudication)
        if not self.are_in_agreement(votes, stage):
            record.outcome = "conflict"
            return record
        record.outcome = min((vote.verdict for vote in votes), key=VERDICT_ORDER.index)
        names = {self.get_reason_name(vote.reason_key) for vote in votes}
        record.reason = "; ".join(sorted(names - {""}))
        return record

    def is_visible(self, record, username, is_adjudicator):
        is_open = record.is_settled or (record.outcome == "conflict" and is_adjudicator)
        return bool(record.outcome) and (is_open or username in record.votes or not self.is_blinded)

    def get_independent_votes(self, record):
        return {voter: e.verdict for voter, e in self.get_independent_entries(record).items()}

    def is_independent(self, record):
        def summarize_votes(votes):
            return {v: (e.verdict, self.get_reason_name(e.reason_key)) for v, e in votes.items()}

        return summarize_votes(record.votes) == summarize_votes(
            self.get_independent_entries(record)
        )

    def get_independent_entries(self, record):
        """Map each voter to their last vote before a vote on the record was visible to them."""
        independent, exposed_ids = [], defaultdict(set)
        for entry in record.entries:
            ids = self.groups[record.canonical_id] | entry.scope
            sees_colleague = any(
                other.stage == entry.stage and other.citation_id in ids
                for other in entry.visible_votes
            )
            if sees_colleague or exposed_ids[entry.voter] & entry.scope:
                exposed_ids[entry.voter] |= entry.scope
            else:
                independent.append(entry)
        return select_votes(independent)

    def list_shared_records(self, stage, username):
        """Return the records with several voters that the adjudicator `username` may see."""
        return [
            record
            for record in self.records[stage].values()
            if self.is_visible(record, username, is_adjudicator=True)
            and len({e.voter for e in record.entries if e.verdict} - {*SYSTEM_VOTERS}) > 1
        ]

    def has_disagreed(self, record, stage):
        prefixes = (record.entries[: end + 1] for end in range(len(record.entries)))
        current = (list(select_votes(prefix).values()) for prefix in prefixes)
        return any(len(votes) > 1 and not self.are_in_agreement(votes, stage) for votes in current)

    def compute_agreements(self, stage, username):
        """Map each pair of usernames to its record count, raw agreement and kappa."""
        answers = defaultdict(list)
        for record in self.list_shared_records(stage, username):
            votes = self.get_independent_votes(record)
            is_passing = {voter: v in PASSING for voter, v in votes.items() if v != "not-retrieved"}
            for first, second in combinations(sorted(is_passing), 2):
                answers[first, second].append((is_passing[first], is_passing[second]))
        return {pair: (len(rows), *compute_kappa(rows)) for pair, rows in answers.items()}
