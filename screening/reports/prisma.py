"""Computes the counts of the PRISMA 2020 flow diagram (Page et al., BMJ 2021;372:n71)."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count

from citesift.db.operations import open_snapshot
from screening.decisions.progress import StageProgress, get_progress
from screening.imports.repeats import count_repeats, normalize_database
from screening.models import Outcome, Review, Source, Stage
from screening.registries.source_types import PrismaBox
from screening.reports.stopping import summarize_stop
from screening.stopping.queries import (
    StoppingStatistics,
    get_recorded_statistics,
    get_stopping_status,
)

UNNAMED_SOURCE_LABELS = {
    PrismaBox.DATABASES: "Database not named",
    PrismaBox.REGISTERS: "Register not named",
    PrismaBox.OTHER: "Method not named",
}


@dataclass(frozen=True)
class PrismaFlow:
    databases: dict[str, int]
    registers: dict[str, int]
    other_methods: dict[str, int]  # records that were typed in, by how they were found
    duplicates: int
    abstracts: StageProgress
    full_texts: StageProgress
    stop: StoppingStatistics | None  # the current statistics; None unless screening is stopped
    recorded_stop: StoppingStatistics | None  # the statistics that the stop recorded
    reasons: dict[str, int]

    @property
    def identified(self) -> int:
        return self.search_count + self.other_method_count

    @property
    def search_count(self) -> int:
        return sum(self.databases.values()) + sum(self.registers.values())

    @property
    def other_method_count(self) -> int:
        return sum(self.other_methods.values())

    @property
    def left_unread(self) -> int:
        """The unread records that the stop covers. A typed record still awaits screening."""
        return self.stop.unread if self.stop else 0

    @property
    def stop_note(self) -> str:
        if self.stop and self.recorded_stop and self.left_unread:
            return summarize_stop(self.recorded_stop, self.stop)
        return ""

    @property
    def awaiting_screening(self) -> int:
        return self.abstracts.in_progress + self.abstracts.unread - self.left_unread

    @property
    def awaiting_full_text(self) -> int:
        return self.full_texts.in_progress + self.full_texts.unread

    @property
    def assessed(self) -> int:
        return self.full_texts.included + self.full_texts.excluded

    def list_rows(self) -> list[tuple[str, str, int]]:
        """Return the item, detail and count of each CSV row, in the diagram's order."""
        return [
            ("Records identified", "", self.identified),
            *(("Records from a database", name, count) for name, count in self.databases.items()),
            *(("Records from a register", name, count) for name, count in self.registers.items()),
            *(
                ("Records from another method", name, count)
                for name, count in self.other_methods.items()
            ),
            ("Duplicate records removed", "", self.duplicates),
            ("Records after duplicates removed", "", self.abstracts.total),
            ("Records left unread after stopping", self.stop_note, self.left_unread),
            ("Records awaiting screening", "", self.awaiting_screening),
            ("Records screened", "", self.abstracts.settled),
            ("Records excluded by reviewers", "", self.abstracts.excluded),
            ("Reports sought for retrieval", "", self.full_texts.total),
            ("Reports not retrieved", "", self.full_texts.not_retrieved),
            ("Reports awaiting assessment", "", self.awaiting_full_text),
            ("Reports assessed for eligibility", "", self.assessed),
            ("Reports excluded", "", self.full_texts.excluded),
            *(
                ("Reports excluded for a reason", name, count)
                for name, count in self.reasons.items()
            ),
            ("Reports included", "", self.full_texts.included),
        ]


def get_prisma_box(source: Source) -> PrismaBox:
    if source.is_register:
        return PrismaBox.REGISTERS
    is_other_method = source.source_type.prisma_box is PrismaBox.OTHER
    return PrismaBox.OTHER if is_other_method else PrismaBox.DATABASES


@open_snapshot()  # the counts are consistent only if no write commits between the queries
def compute_prisma_flow(review: Review) -> PrismaFlow:
    review.refresh_from_db()
    identified, repeats = review.citations.filter_identified(), count_repeats(review)
    counts_by_box: dict[PrismaBox, Counter[str]] = {box: Counter() for box in PrismaBox}
    citation_counts = dict(identified.values_list("source").annotate(Count("pk")))
    spellings: dict[str, str] = {}
    for source in review.sources.filter(pk__in=citation_counts).defer("problems").order_by("pk"):
        if identified_count := citation_counts[source.pk] - (
            repeats[source.pk].count if source.pk in repeats else 0
        ):
            box = get_prisma_box(source)
            name = source.database or UNNAMED_SOURCE_LABELS[box]
            spelling = spellings.setdefault(normalize_database(name), name)
            counts_by_box[box][spelling] += identified_count
    copy_count = identified.filter(duplicate_of__isnull=False).count()
    excluded = review.decisions.filter(stage=Stage.FULL_TEXT, outcome=Outcome.EXCLUDE)
    progress = get_progress(review)
    return PrismaFlow(
        databases=dict(counts_by_box[PrismaBox.DATABASES]),
        registers=dict(counts_by_box[PrismaBox.REGISTERS]),
        other_methods=dict(counts_by_box[PrismaBox.OTHER]),
        duplicates=copy_count - sum(repeat.count for repeat in repeats.values()),
        abstracts=progress[Stage.ABSTRACT],
        full_texts=progress[Stage.FULL_TEXT],
        stop=get_stopping_status(review, progress[Stage.ABSTRACT]).figures
        if review.stopped_at
        else None,
        recorded_stop=get_recorded_statistics(review),
        reasons=dict(Counter(sorted(excluded.values_list("reason", flat=True))).most_common()),
    )
