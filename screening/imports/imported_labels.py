"""Makes an import's labels and tags match its file's decisions, or its move from another tool."""

from dataclasses import dataclass, field

from django.utils import timezone

from citesift.bibliography.formats.screening_tools.history import Tool
from citesift.bibliography.formats.screening_tools.separation import parse_history
from screening.decisions.histories import load_labels
from screening.decisions.recompute import recompute_decisions
from screening.imports.moves.changes import LabelBuilder, compute_changes
from screening.imports.moves.plan import MovePlan, PlannedLabel, fit_to_limits, plan_labels
from screening.imports.queries import CANONICAL_ID
from screening.models import Citation, FileDecisions, Label, Origin, Source, SourceState, Stage
from screening.models.citation import FILE_DECISION_FIELDS
from screening.ranking.actions import invalidate_rankings
from screening.tags.models import CitationTag
from screening.tags.storage import delete_citation_tags, get_or_create_tag_ids


@dataclass(frozen=True)
class PlannedRows:
    labels: list[PlannedLabel]
    tags: list[str] = field(default_factory=list)


def list_ids_in_labelling_order(source: Source, plan: MovePlan | None) -> list[int]:
    """Return the ids of the citations of `source`. Without a recorded order, that of the file."""
    citations = source.citations.order_by("pk")
    if not plan or plan.tool != Tool.ASREVIEW:
        return list(citations.values_list("pk", flat=True))
    rows = citations.values_list("pk", "file_history").iterator()
    positions = {pk: parse_history(text, plan.tool).position or 0 for pk, text in rows}
    return sorted(positions, key=positions.__getitem__)


def plan_rows(
    source: Source, plan: MovePlan | None, citation_ids: list[int]
) -> dict[int, PlannedRows]:
    """Return what each of `citation_ids` should have, in their order. It needs no transaction."""
    citations = Citation.objects.only("file_history", *FILE_DECISION_FIELDS).in_bulk(citation_ids)
    planned = {}
    for pk in citation_ids:
        if plan:
            history = parse_history(citations[pk].file_history, plan.tool)
            labels, tags = plan_labels(history, plan), history.tags
        else:
            labels, tags = plan_file_decisions(source, citations[pk]), []
        if source.state != SourceState.DONE:  # votes outlast a removal, as those given here do
            labels = [label for label in labels if label.origin != Origin.IMPORTED]
        planned[pk] = PlannedRows(labels, tags)
    return planned


def plan_file_decisions(source: Source, citation: Citation) -> list[PlannedLabel]:
    """Return the decisions that `source.decisions` asks for."""
    if source.decisions == FileDecisions.KEEP:
        decisions = [
            (Stage.ABSTRACT, citation.file_label, citation.file_reason),
            (Stage.FULL_TEXT, citation.file_full_text_label, citation.file_full_text_reason),
        ]
    else:
        verdict = "" if source.decisions == FileDecisions.IGNORE else source.decisions
        decisions = [(Stage.ABSTRACT, verdict, "")]
    return [
        fit_to_limits(PlannedLabel(Origin.IMPORTED, stage, verdict, reason))
        for stage, verdict, reason in decisions
    ]


def update_imported_labels(
    source: Source, plan: MovePlan | None, planned: dict[int, PlannedRows]
) -> None:
    """Revoke and append labels until the citations in `planned` have the planned ones."""
    review, tool = source.review, plan.tool if plan else ""
    canonical_ids = dict(Citation.objects.filter(pk__in=planned).values_list("pk", CANONICAL_ID))
    stored_labels = load_labels(set(canonical_ids.values()), Label.objects.all())
    builder = LabelBuilder(source, tool, review.load_reasons(), timezone.now())
    revoked, added = list[Label](), list[Label]()
    for pk, rows in planned.items():
        changes = compute_changes(pk, rows.labels, stored_labels[canonical_ids[pk]], tool)
        revoked += changes.revoked
        added += [builder.build_label(pk, label) for label in changes.added]
    if not (changed := revoked + added):
        return
    if (reason_list := builder.reasons.serialize()) != review.reason_list:
        review.reason_list = reason_list
        review.save(update_fields=["reason_list"])
    Label.objects.filter(pk__in=[label.pk for label in revoked]).update(origin=Origin.REVOKED)
    Label.objects.bulk_create(added)
    recompute_decisions(review, {canonical_ids[label.citation_id] for label in changed})
    if any(label.tool and label.stage == Stage.ABSTRACT for label in changed):
        # The stopping rule restarts once the ranking has learnt from the change.
        Source.objects.filter(pk=source.pk).update(ranked_at=None)
    invalidate_rankings(review)


def update_imported_tags(
    source: Source, plan: MovePlan | None, planned: dict[int, PlannedRows]
) -> None:
    """Store the planned tags of the citations that have none from the file, or delete all such."""
    stored = CitationTag.objects.filter(citation__in=planned).exclude(tool="")
    if not plan:
        delete_citation_tags(stored)
    elif tag_names := {pk: rows.tags for pk, rows in planned.items() if rows.tags}:
        tagged_ids = set(stored.values_list("citation", flat=True))
        all_names = (name for names in tag_names.values() for name in names)
        tag_ids = get_or_create_tag_ids(source.review, all_names)
        CitationTag.objects.bulk_create(
            CitationTag(
                review=source.review,
                citation_id=pk,
                tag_id=tag_id,
                stage=plan.stage,
                tool=plan.tool,
            )
            for pk, names in tag_names.items()
            if pk not in tagged_ids
            for tag_id in {tag_ids[name] for name in names}
        )
