"""Translates what another tool recorded about a record into labels."""

from dataclasses import dataclass, replace
from datetime import datetime

from django.db import models

from citesift.bibliography.formats.screening_tools.history import FileHistory, FileVote, Tool
from citesift.limits import MAX_NOTE_LENGTH, MAX_REASON_LENGTH
from citesift.stored_formats import StoredField, StoredFormatError, StoredSchema
from screening.imports.moves.models import MovedVoter
from screening.imports.moves.summary import load_summary
from screening.models import PASSING_OUTCOMES, Origin, Source, Stage, Verdict
from screening.registries.stages import STAGES

MISSING_REASON = "Reason not recorded"


class CovidenceList(models.TextChoices):
    """The values are those in the names of Covidence's files."""

    SCREEN = "screen", "Title and abstract screening: not decided yet"
    IRRELEVANT = "irrelevant", "Irrelevant: excluded by title and abstract"
    SELECT = "select", "Full text review: awaiting a full-text decision"
    EXCLUDED = "excluded", "Excluded: by full text"
    INCLUDED = "included", "Included: by full text"


VERDICTS_BY_LIST: dict[str, dict[str, str]] = {
    CovidenceList.SCREEN: {},
    CovidenceList.IRRELEVANT: {Stage.ABSTRACT: Verdict.EXCLUDE},
    CovidenceList.SELECT: {Stage.ABSTRACT: Verdict.INCLUDE},
    CovidenceList.EXCLUDED: {Stage.ABSTRACT: Verdict.INCLUDE, Stage.FULL_TEXT: Verdict.EXCLUDE},
    CovidenceList.INCLUDED: {Stage.ABSTRACT: Verdict.INCLUDE, Stage.FULL_TEXT: Verdict.INCLUDE},
}
# The format of `Source.move`, which is empty unless the import is moved in.
MOVE_SCHEMA = StoredSchema(
    "the move of an import",
    StoredField("key", str),  # differs for each move, so that a stale page cannot undo a later one
    StoredField("stage", str),
    StoredField("covidence_list", str),
    StoredField("was_same_search", bool),  # `Source.is_same_search` before the move
)


@dataclass(frozen=True)
class MovePlan:
    tool: str
    stage: str  # of the votes; also the stage whose blinding applies to tags and raw text
    covidence_list: str
    user_ids: dict[str, int]  # by the name in the file


@dataclass(frozen=True)
class PlannedLabel:
    origin: str
    stage: str
    verdict: str
    reason: str = ""
    note: str = ""
    voter_id: int | None = None  # None for the team's decision, which is stored under the importer
    made_at: datetime | None = None
    restored_vote_at: datetime | None = None  # when an undone move first stored this verdict


def load_plan(source: Source) -> MovePlan | None:
    if not source.move:
        return None
    values = MOVE_SCHEMA.load_values(source.move)
    if values["stage"] not in STAGES or values["covidence_list"] not in ("", *VERDICTS_BY_LIST):
        raise StoredFormatError(f"the move of import {source.pk} has an unknown stage or list")
    user_ids = dict(MovedVoter.objects.filter(source=source).values_list("name", "user"))
    return MovePlan(load_summary(source).tool, values["stage"], values["covidence_list"], user_ids)


def plan_labels(history: FileHistory, plan: MovePlan) -> list[PlannedLabel]:
    if plan.tool == Tool.COVIDENCE:
        return [
            plan_label(history, Origin.IMPORTED, stage, verdict, history.note)
            if stage == plan.stage
            else PlannedLabel(Origin.IMPORTED, stage, verdict)
            for stage, verdict in VERDICTS_BY_LIST[plan.covidence_list].items()
        ]
    labels = [
        plan_vote(history, vote, plan) for vote in history.votes if vote.name in plan.user_ids
    ]
    if plan.stage == Stage.FULL_TEXT:
        labels.insert(0, PlannedLabel(Origin.IMPORTED, Stage.ABSTRACT, Verdict.INCLUDE))
    if history.decision and not is_full_text_maybe(history.decision, plan):
        sides = get_vote_sides(history)
        if len(sides) != 1:
            origin = Origin.ADJUDICATED if sides else Origin.IMPORTED
            labels.append(plan_label(history, origin, plan.stage, history.decision))
    return labels


def get_vote_sides(history: FileHistory) -> set[bool]:
    """Return the distinct values of "keeps the record" among the votes."""
    return {vote.verdict in PASSING_OUTCOMES for vote in history.votes if vote.verdict}


def is_decision_overruled(history: FileHistory) -> bool:
    """Return whether the team's decision contradicts all votes, which then decide the record."""
    is_passing = history.decision in PASSING_OUTCOMES
    return bool(history.decision) and get_vote_sides(history) == {not is_passing}


def is_full_text_maybe(verdict: str, plan: MovePlan) -> bool:
    """Return whether `verdict` is a Maybe at full text, a stage that has no such verdict."""
    return plan.stage == Stage.FULL_TEXT and verdict == Verdict.MAYBE


def plan_vote(history: FileHistory, vote: FileVote, plan: MovePlan) -> PlannedLabel:
    verdict, note = vote.verdict, vote.note
    if is_full_text_maybe(verdict, plan):
        verdict, note = "", f"Maybe in {plan.tool}.\n{note}"
    label = plan_label(history, Origin.MOVED, plan.stage, verdict, note)
    return replace(label, voter_id=plan.user_ids[vote.name], made_at=history.voted_at)


def plan_label(
    history: FileHistory, origin: str, stage: str, verdict: str, note: str = ""
) -> PlannedLabel:
    """An exclusion gets the record's reasons. At full text it has one, and the rest are noted."""
    reason = ""
    if verdict == Verdict.EXCLUDE and stage == Stage.FULL_TEXT:
        reason, *other_reasons = history.reasons or [MISSING_REASON]
        if other_reasons:
            note = f"Further reasons: {'; '.join(other_reasons)}.\n{note}"
    elif verdict == Verdict.EXCLUDE:
        reason = "; ".join(history.reasons)
    return fit_to_limits(PlannedLabel(origin, stage, verdict, reason, note.strip()))


def fit_to_limits(label: PlannedLabel) -> PlannedLabel:
    """Copy an overlong reason into the note, and end whichever is truncated with an ellipsis."""
    if len(label.reason) > MAX_REASON_LENGTH:
        note = f"{label.reason}\n{label.note}".strip()
        label = replace(label, reason=f"{label.reason[: MAX_REASON_LENGTH - 1]}…", note=note)
    if len(label.note) > MAX_NOTE_LENGTH:
        label = replace(label, note=f"{label.note[: MAX_NOTE_LENGTH - 1]}…")
    return label
