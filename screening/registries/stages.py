"""The stages of selection. A record reaches a stage when the one before it has kept the record."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StageDefinition:
    name: str  # stored in the `stage` columns; never changes once released
    label: str
    previous: str | None  # the name of the stage before it
    verdicts: tuple[str, ...]  # in the order of the buttons
    reviewer_count_attribute: str  # of Review: the number of votes that settles a record
    requires_exclusion_reason: bool  # from the review's list; reviewers must agree on it
    # For reports, as in "2 reviewers {activity} 30 {noun}s" and "3 {adjective} decisions".
    activity: str
    noun: str
    adjective: str


STAGES: dict[str, StageDefinition] = {}


def register_stage(stage: StageDefinition) -> None:
    """Append `stage`, which must name the last registered stage as `previous`."""
    if stage.previous != (last_name := next(reversed(STAGES), None)):
        raise ValueError(f"The stage {stage.name} follows {stage.previous}, not {last_name}.")
    STAGES[stage.name] = stage


def list_stage_choices() -> list[tuple[str, str]]:
    return [(stage.name, stage.label) for stage in STAGES.values()]
