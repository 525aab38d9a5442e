"""Builds the cells of a ranked-list row that come from decisions and visible votes."""

from collections import defaultdict
from typing import NamedTuple

from citesift.accounts.models import User
from screening.decisions.blinding import build_visibility_filter, filter_visible_votes
from screening.decisions.conflicts import load_adjudicator_entries
from screening.models import SETTLED_OUTCOMES, Decision, Membership, Origin, Stage
from screening.registries.stages import STAGES
from screening.teams.queries import get_contributor_ids

BUILT_IN_STAGES = (Stage.ABSTRACT.value, Stage.FULL_TEXT.value)  # each has columns of its own


class DecisionCells(NamedTuple):
    """Each field fills the column of the same name, which docs/guide.md defines."""

    decision: str = ""
    reason: str = ""
    note: str = ""
    my_vote: str = ""
    full_text_decision: str = ""
    full_text_reason: str = ""
    stage: str = ""
    stage_decision: str = ""
    stage_reason: str = ""
    votes: str = ""


class VoteEntry(NamedTuple):
    stage: str
    user_id: int
    verdict: str
    reason: str
    note: str
    is_adjudicator: bool = False


class DecisionCellLoader:
    """Loads DecisionCells for `member`. An empty `stage` selects the latest settled decision."""

    def __init__(self, member: Membership, stage: str) -> None:
        self.member, self.stage = member, stage
        adjudications = member.review.labels.filter(origin=Origin.ADJUDICATED)
        rows = adjudications.values_list("citation", "citation__duplicate_of")
        self.adjudicated_ids = {canonical_id or pk for pk, canonical_id in rows}
        users = User.objects.filter(pk__in=get_contributor_ids(member.review))
        self.user_names = {user.pk: str(user) for user in users}

    def load_cells(self, citation_ids: list[int]) -> dict[int, DecisionCells]:
        settled: dict[int, dict[str, tuple[str, str]]] = defaultdict(dict)
        decisions = Decision.objects.filter(citation__in=citation_ids, outcome__in=SETTLED_OUTCOMES)
        for pk, stage, outcome, reason in decisions.values_list(
            "citation", "stage", "outcome", "reason"
        ):
            settled[pk][stage] = (outcome, reason)
        entries = self.load_entries(citation_ids)
        return {pk: self.build_cells(settled[pk], entries[pk]) for pk in citation_ids}

    def load_entries(self, citation_ids: list[int]) -> dict[int, list[VoteEntry]]:
        """Map each citation id to its votes in stage order, followed by its adjudications."""
        entries = defaultdict(list)
        votes = filter_visible_votes(self.member).filter(citation__in=citation_ids)
        for row in votes.order_by("stage", "reviewer").values_list(
            "citation", "stage", "reviewer", "verdict", "reason", "note"
        ):
            entries[row[0]].append(VoteEntry(*row[1:]))
        if adjudicated_ids := self.adjudicated_ids.intersection(citation_ids):
            decisions = Decision.objects.filter(
                build_visibility_filter(self.member), citation__in=adjudicated_ids
            )
            adjudications = load_adjudicator_entries(
                self.member.review, decisions.order_by("stage")
            )
            for (pk, stage), items in adjudications.items():
                entries[pk] += [
                    VoteEntry(stage, item.user_id, item.verdict, item.reason, item.note, True)
                    for item in items
                ]
        return entries

    def build_cells(
        self, settled: dict[str, tuple[str, str]], entries: list[VoteEntry]
    ) -> DecisionCells:
        """`settled` maps each settled stage to its outcome and reason."""
        abstract, full_text = BUILT_IN_STAGES
        decision, reason = settled.get(abstract, ("", ""))
        own_verdict = ""
        for entry in entries:
            is_own_vote = entry.user_id == self.member.user_id and not entry.is_adjudicator
            if is_own_vote and entry.stage == abstract:
                own_verdict, reason = entry.verdict, reason if decision else entry.reason
        stage = self.stage or (full_text if full_text in settled else abstract)
        return DecisionCells(
            decision,
            reason,
            "\n".join(entry.note for entry in entries if entry.note),
            own_verdict,
            *settled.get(full_text, ("", "")),
            stage if stage in settled else "",
            *settled.get(stage, ("", "")),
            "\n".join(filter(None, map(self.format_entry, entries))),
        )

    def format_entry(self, entry: VoteEntry) -> str:
        """Return "Name, stage: verdict; reason: …; note: …", with continuation lines indented."""
        note = entry.note and "note: " + entry.note.replace("\n", "\n  ")
        parts = [
            entry.verdict,
            entry.reason and f"reason: {entry.reason}",
            note,
        ]
        if not (text := "; ".join(filter(None, parts))):
            return ""
        role = " (adjudicating)" if entry.is_adjudicator else ""
        name = self.user_names.get(entry.user_id) or User.objects.get(pk=entry.user_id)
        return f"{name}{role}, {STAGES[entry.stage].label.lower()}: {text}"
