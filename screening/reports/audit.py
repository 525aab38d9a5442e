"""Builds the audit trail from events and labels, without the votes that a member may not see."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet, Value

from citesift.db.batches import iterate_batches
from screening.decisions.blinding import filter_visible_labels
from screening.models import Citation, Event, Label, Membership

AUDIT_COLUMNS = [
    *("time", "person", "kind", "records", "title", "text"),
    *("stage", "verdict", "origin", "reason", "tool"),
]


@dataclass(frozen=True)
class AuditEntry:
    time: datetime
    person: str
    kind: str
    citation_ids: list[int]
    title: str  # of the first citation
    text: str  # what happened, or a label's note
    stage: str = ""
    verdict: str = ""
    origin: str = ""
    reason: str = ""
    tool: str = ""  # the other tool in which a vote or decision was made

    def to_csv_row(self) -> list[str]:
        """Return the cells of AUDIT_COLUMNS."""
        citation_ids = " ".join(map(str, self.citation_ids))
        return [
            *(self.time.isoformat(), self.person, self.kind, citation_ids, self.title, self.text),
            *(self.stage, self.verdict, self.origin, self.reason, self.tool),
        ]


def get_audit_keys(member: Membership, *, with_labels: bool = True) -> QuerySet[Any]:
    """Return (time, is_label, id) of each entry, newest first, for `load_audit_entries`."""
    events = member.review.events.annotate(is_label=Value(False))
    keys = events.values_list("created_at", "is_label", "pk")
    if with_labels:
        labels = (
            filter_visible_labels(member)
            .filter(review=member.review)
            .annotate(is_label=Value(True))
        )
        keys = keys.union(labels.values_list("created_at", "is_label", "pk"), all=True)
    return keys.order_by("-created_at")


def load_audit_entries(keys: Iterable[tuple[datetime, bool, int]]) -> Iterator[AuditEntry]:
    for batch in iterate_batches(keys):
        event_ids = [pk for _, is_label, pk in batch if not is_label]
        label_ids = [pk for _, is_label, pk in batch if is_label]
        events = Event.objects.select_related("actor").in_bulk(event_ids)
        labels = Label.objects.select_related("reviewer").in_bulk(label_ids)
        citation_ids = [label.citation_id for label in labels.values()]
        citation_ids += [event.records[0] for event in events.values() if event.records]
        titles = dict(Citation.objects.filter(pk__in=citation_ids).values_list("pk", "title"))
        for time, is_label, pk in batch:
            if is_label:
                label = labels[pk]
                person, citation_id = str(label.reviewer), label.citation_id
                vote = (label.stage, label.action_name, label.origin, label.reason, label.tool)
                yield AuditEntry(
                    time, person, "decision", [citation_id], titles[citation_id], label.note, *vote
                )
            else:
                event = events[pk]
                title = titles.get(event.records[0], "") if event.records else ""
                person = str(event.actor or "CiteSift")
                yield AuditEntry(time, person, event.kind, event.records, title, event.text)
