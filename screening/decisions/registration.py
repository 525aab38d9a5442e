"""Registers the two stages, the label tables and the screening tabs."""

from citesift.stored_formats import StoredField, StoredSchema
from screening.decisions.regrouping import recompute_regrouped_decisions
from screening.models import (
    Decision,
    Label,
    Role,
    Stage,
    Tally,
    Verdict,
    Vote,
)
from screening.registries.pages import Tab, register_tab
from screening.registries.stages import StageDefinition, register_stage
from screening.registries.tables import PEOPLE, ArchiveFile, register_table

LABELS_FILE = ArchiveFile(
    "labels",
    StoredSchema(
        "a label",
        StoredField("citation_id"),
        StoredField("reviewer_id"),
        StoredField("stage"),
        StoredField("verdict"),
        StoredField("reason"),
        StoredField("reason_key", default=None),
        StoredField("note"),
        StoredField("origin"),
        StoredField("is_remark"),
        StoredField("saw_others"),
        StoredField("in_pilot", default=False),
        StoredField("revealed_at", default=None),
        StoredField("restored_vote_at", default=None),
        StoredField("covers"),
        StoredField("tool", default=""),
        StoredField("made_at", default=None),
        StoredField("created_at"),
    ),
    references={"citation_id": "citations", "reviewer_id": PEOPLE, "covers": "citations"},
)

register_stage(
    StageDefinition(
        name=Stage.ABSTRACT.value,
        label="Title and abstract",
        previous=None,
        verdicts=(Verdict.INCLUDE, Verdict.MAYBE, Verdict.EXCLUDE),
        reviewer_count_attribute="abstract_reviewers",
        requires_exclusion_reason=False,
        activity="screened the title and abstract of",
        noun="record",
        adjective="title and abstract",
    )
)
register_stage(
    StageDefinition(
        name=Stage.FULL_TEXT.value,
        label="Full text",
        previous=Stage.ABSTRACT.value,
        verdicts=(Verdict.INCLUDE, Verdict.NOT_RETRIEVED, Verdict.EXCLUDE),
        reviewer_count_attribute="full_text_reviewers",
        requires_exclusion_reason=True,
        activity="assessed the full text of",
        noun="report",
        adjective="full-text",
    )
)

register_table(Label, archive_file=LABELS_FILE, author_field="reviewer")
# `on_regroup` also derives the votes and the counters.
register_table(Decision, on_regroup=recompute_regrouped_decisions)
register_table(Vote)
register_table(Tally)

register_tab(Tab(40, "Screen", "screening:screen", Role.REVIEWER, (Stage.ABSTRACT,)))
register_tab(Tab(50, "Conflicts", "screening:conflicts", Role.REVIEWER))
register_tab(Tab(60, "Full text", "screening:screen", Role.REVIEWER, (Stage.FULL_TEXT,)))
