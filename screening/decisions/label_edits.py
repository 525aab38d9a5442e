"""Turns a requested edit into the label to append, after checking what the edit was based on."""

from dataclasses import dataclass
from datetime import datetime

from citesift.text import contains_nul
from screening.core.exceptions import ActionError, StaleStateError
from screening.core.field_limits import check_input_lengths
from screening.decisions.consensus import CurrentVote
from screening.models import PASSING_OUTCOMES, Label, Origin, Verdict
from screening.models.reasons import ReasonList
from screening.registries.stages import STAGES


@dataclass(frozen=True)
class BaseState:
    """What the page showed when the edit was made. `reason` and `note` are None if not shown."""

    voted_at: datetime | None  # None for a record without a verdict
    reason: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class LabelEdit:
    """The requested values. None leaves a value unchanged."""

    verdict: str | None
    reason: str | None
    note: str | None
    base: BaseState | None
    may_replace: bool  # without `base`, whether an existing verdict may be overwritten
    is_undo: bool


@dataclass(frozen=True)
class CurrentState:
    vote: CurrentVote | None  # the member's vote, or the adjudication in force, or their draft
    note: str  # the member's own note
    voted_at: datetime | None  # the value that a current page has as `BaseState.voted_at`
    previous: CurrentVote | None  # for an undo, the vote before the present verdict


def apply_edit(label: Label, edit: LabelEdit, state: CurrentState, reasons: ReasonList) -> bool:
    """Set the verdict, reason and note of `label`. Return False if they would change nothing."""
    old_vote = state.vote
    old_verdict, old_reason = (old_vote.verdict, old_vote.reason) if old_vote else ("", "")
    verdict = old_verdict if edit.verdict is None else edit.verdict
    reason_key, reason = choose_reason(edit, old_vote, verdict, label.stage, reasons)
    changes_decision = verdict != old_verdict or reason != old_reason
    is_own = old_vote is None or old_vote.author_id == label.reviewer_id
    if changes_decision:
        check_base_state(label, edit, state, reasons)
        check_verdict(label.stage, verdict, reason, reasons)

    # A new reason for a colleague's adjudication is a new adjudication, under this member's name.
    label.is_remark = verdict == old_verdict and (is_own or not changes_decision)
    label.verdict = "" if label.is_remark else verdict
    label.reason_key, label.reason = reason_key, reason
    if edit.is_undo and old_verdict and (previous := state.previous) and previous.verdict:
        label.verdict, label.restored_vote_at = previous.verdict, previous.voted_at
        label.reason_key, label.reason = previous.reason_key, previous.reason
    label.note = merge_note(edit, state.note, has_verdict=bool(old_verdict))
    check_text(label)
    return changes_decision or label.note != state.note


def choose_reason(
    edit: LabelEdit, old_vote: CurrentVote | None, verdict: str, stage: str, reasons: ReasonList
) -> tuple[int | None, str]:
    """Return the key and text of the reason that accompanies `verdict`."""
    stored = (old_vote.reason_key, old_vote.reason) if old_vote else (None, "")
    requested = stored if edit.reason is None else reasons.resolve_text(edit.reason.strip())
    is_unedited = requested[1] in (stored[1], resolve_base_reason(edit, reasons))
    key, text = stored if is_unedited else requested
    if not verdict or (old_vote and verdict == old_vote.verdict):
        return key, text
    reason_verdict = old_vote.reason_verdict if old_vote and is_unedited else ""
    are_both_passing = reason_verdict in PASSING_OUTCOMES and verdict in PASSING_OUTCOMES
    is_for_other_verdict = reason_verdict not in ("", verdict) and not are_both_passing
    is_exclusion_reason = STAGES[stage].requires_exclusion_reason and key is not None
    is_unused_choice = is_exclusion_reason and verdict != Verdict.EXCLUDE
    return (None, "") if is_for_other_verdict or is_unused_choice else (key, text)


def resolve_base_reason(edit: LabelEdit, reasons: ReasonList) -> str | None:
    if edit.base is None or edit.base.reason is None:
        return None
    return reasons.resolve_text(edit.base.reason.strip())[1]


def check_base_state(
    label: Label, edit: LabelEdit, state: CurrentState, reasons: ReasonList
) -> None:
    """Raise StaleStateError if the verdict or reason has changed since the page showed it."""
    old_vote = state.vote
    old_verdict, old_reason = (old_vote.verdict, old_vote.reason) if old_vote else ("", "")
    is_own = old_vote is None or old_vote.author_id == label.reviewer_id
    if edit.base:
        is_stale = edit.base.voted_at != state.voted_at
        is_stale |= resolve_base_reason(edit, reasons) not in (None, old_reason)
    else:
        overwrites = edit.verdict not in (None, "", old_verdict) or not is_own
        is_stale = bool(old_verdict) and overwrites and not edit.may_replace
    if not is_stale:
        return
    if old_verdict:
        decision = f"{old_verdict} ({old_reason})" if old_reason else old_verdict
        raise StaleStateError(
            f"{'You have' if is_own else 'A colleague has'} decided this record, or a duplicate "
            f"of it, already: {decision}. That stands. You can change it from the Citations page."
        )
    subject = "A vote on" if label.origin == Origin.ADJUDICATED else "Your vote or reason for"
    raise StaleStateError(
        f"{subject} this record has changed since the page showed it. Look again."
    )


def merge_note(edit: LabelEdit, current_note: str, *, has_verdict: bool) -> str:
    """Return the note to store. Text written elsewhere since the page was shown is kept."""
    if edit.note is None:
        return current_note
    note = normalize_note(edit.note)
    if edit.base and edit.base.note is not None:
        base_note = normalize_note(edit.base.note)
    else:
        base_note = "" if has_verdict and not edit.may_replace else current_note
    if base_note == current_note:
        return note
    if note == base_note:
        return current_note
    if current_note in note:
        return note
    if base_note and f"\n{base_note}\n" in f"\n{current_note}\n":
        return f"\n{current_note}\n".replace(f"\n{base_note}\n", f"\n{note}\n", 1).strip()
    return f"{current_note}\n{note}".strip()


def normalize_note(note: str) -> str:
    return note.replace("\r\n", "\n").strip()


def check_verdict(stage: str, verdict: str, reason: str, reasons: ReasonList) -> None:
    if verdict and verdict not in STAGES[stage].verdicts:
        raise ActionError(f"At this stage the choices are {', '.join(STAGES[stage].verdicts)}.")
    needs_reason = STAGES[stage].requires_exclusion_reason and verdict == Verdict.EXCLUDE
    if needs_reason and reason not in reasons.list_offered_names():
        raise ActionError("To exclude a full text, choose a reason from the review's list.")


def check_text(label: Label) -> None:
    check_input_lengths("label", "The decision", reason=label.reason, note=label.note)
    if contains_nul(label.reason + label.note):
        raise ActionError("A reason or note cannot hold a NUL character.")
