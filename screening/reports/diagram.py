"""Lays out the PRISMA diagram: a main column of boxes, with the exclusions to its right."""

import re
import textwrap
from dataclasses import dataclass

from django.template.loader import render_to_string

from screening.reports.prisma import PrismaFlow

LINE_HEIGHT, PADDING, ROW_GAP, MARGIN = 19, 13, 34, 16  # pixels
BOX_WIDTH, LEFT_COLUMN_X, RIGHT_COLUMN_X = 350, 62, 462
MAX_LINE_CHARACTERS = 44  # fits BOX_WIDTH in 14 px Arial, with a margin for wide letters
INDENT = 16
INVALID_XML_CHARACTERS = re.compile("[\x00-\x1f\ufffe\uffff]")

BoxEntry = tuple[str, int | None, bool]  # text, count, and whether it is indented as a detail


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    height: int
    lines: list[tuple[int, int, str]]  # x, baseline and text

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def middle(self) -> int:
        return self.y + self.height // 2


def build_diagram_rows(flow: PrismaFlow) -> list[tuple[list[BoxEntry], list[BoxEntry]]]:
    """Return the entries of the left and the right box of each row."""

    def build_entries(
        text: str, count: int | None = None, breakdown: dict[str, int] | None = None
    ) -> list[BoxEntry]:
        return [
            (text, count, False),
            *((name, part_count, True) for name, part_count in (breakdown or {}).items()),
        ]

    def build_entries_if_nonzero(text: str, count: int) -> list[BoxEntry]:
        return build_entries(text, count) if count else []

    abstracts, full_texts = flow.abstracts, flow.full_texts
    other_entries = build_entries("From other methods", flow.other_method_count, flow.other_methods)
    return [
        (
            build_entries("Records identified", flow.identified)
            + build_entries("From databases", sum(flow.databases.values()), flow.databases)
            + build_entries("From registers", sum(flow.registers.values()), flow.registers)
            + (other_entries if flow.other_methods else []),
            build_entries("Removed before screening:")
            + build_entries("Duplicate records", flow.duplicates),
        ),
        (
            build_entries("Records after duplicates removed", abstracts.total),
            build_entries_if_nonzero("Left unread after stopping", flow.left_unread)
            + ([(flow.stop_note, None, True)] if flow.stop_note else [])
            + build_entries_if_nonzero("Awaiting screening", flow.awaiting_screening),
        ),
        (
            build_entries("Records screened", abstracts.settled),
            build_entries("Records excluded by reviewers", abstracts.excluded),
        ),
        (
            build_entries("Reports sought for retrieval", full_texts.total),
            build_entries("Reports not retrieved", full_texts.not_retrieved)
            + build_entries_if_nonzero("Awaiting assessment", flow.awaiting_full_text),
        ),
        (
            build_entries("Reports assessed for eligibility", flow.assessed),
            build_entries("Reports excluded", full_texts.excluded, flow.reasons),
        ),
        (build_entries("Reports of included studies", full_texts.included), []),
    ]


def wrap_entries(entries: list[BoxEntry]) -> list[tuple[int, str]]:
    lines = []
    for text, count, is_detail in entries:
        text = INVALID_XML_CHARACTERS.sub(" ", text) + (
            "" if count is None else f" (n\xa0=\xa0{count:,})"
        )
        width = MAX_LINE_CHARACTERS - 3 * is_detail
        lines += [(INDENT * is_detail, line) for line in textwrap.wrap(text, width)]
    return lines


def build_box(lines: list[tuple[int, str]], x: int, y: int, height: int) -> Box:
    first_baseline = y + (height - LINE_HEIGHT * len(lines)) // 2 + 14
    positioned_lines = [
        (x + PADDING + indent, first_baseline + LINE_HEIGHT * index, text)
        for index, (indent, text) in enumerate(lines)
    ]
    return Box(x, y, height, positioned_lines)


def render_prisma_svg(flow: PrismaFlow) -> str:
    """Return the diagram as a standalone SVG document."""
    main_boxes, side_boxes, y = [], [], MARGIN
    for left, right in (
        (wrap_entries(left), wrap_entries(right)) for left, right in build_diagram_rows(flow)
    ):
        height = max(3, len(left), len(right)) * LINE_HEIGHT + PADDING
        main_boxes.append(build_box(left, LEFT_COLUMN_X, y, height))
        if right:
            side_boxes.append(build_box(right, RIGHT_COLUMN_X, y, height))
        y += height + ROW_GAP
    spans = {"Identification": (0, 1), "Screening": (2, 4), "Included": (5, 5)}
    phases = {
        name: Box(MARGIN, main_boxes[first].y, main_boxes[last].bottom - main_boxes[first].y, [])
        for name, (first, last) in spans.items()
    }
    centre = LEFT_COLUMN_X + BOX_WIDTH // 2
    arrows = [f"M{centre} {box.bottom}v{ROW_GAP}" for box in main_boxes[:-1]]
    arrows += [f"M{LEFT_COLUMN_X + BOX_WIDTH} {box.middle}H{RIGHT_COLUMN_X}" for box in side_boxes]
    context = {
        "width": RIGHT_COLUMN_X + BOX_WIDTH + MARGIN,
        "height": y - ROW_GAP + MARGIN,
        "box_width": BOX_WIDTH,
        "boxes": sorted([*main_boxes, *side_boxes], key=lambda box: box.y),
        "phases": phases,
        "arrows": arrows,
    }
    return render_to_string("screening/reports/prisma.svg", context)
