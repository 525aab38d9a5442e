"""Writes other tools' exports from synthetic records, and moves them in."""

import csv
import io
from collections import Counter

from django.core.files.base import ContentFile

from screening.imports.actions import upload_files
from screening.imports.moves.actions import MoveChoices, move_in, preview_move, undo_move
from screening.reviews.synthetic_records import generate_records
from tests.reviews import run_jobs

RECORDS = generate_records(100)


def write_csv(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue().encode()


def format_rayyan_note(reasons="", labels="", notes=None, **verdicts):
    votes = ", ".join(f'"{name}"=>"{verdict}"' for name, verdict in verdicts.items())
    user_notes = ", ".join(f'"{name}"=>["{note}"]' for name, note in (notes or {}).items())
    parts = [
        votes and f"RAYYAN-INCLUSION: {{{votes}}}",
        labels and f"RAYYAN-LABELS: {labels}",
        reasons and f"RAYYAN-EXCLUSION-REASONS: {reasons}",
        user_notes and f"USER-NOTES: {{{user_notes}}}",
    ]
    return " | ".join(filter(None, ["Cited By: 3", *parts]))


def write_rayyan_csv(notes, records=RECORDS):
    rows = [
        (f"rayyan-{index}", record.title, record.abstract, record.authors, record.year, note)
        for index, (record, note) in enumerate(zip(records, notes, strict=False))
    ]
    return write_csv(["key", "title", "abstract", "authors", "year", "notes"], rows)


def write_covidence_csv(records, notes="", tags=""):
    header = ["Title", "Authors", "Abstract", "Published Year", "Covidence #", "Study", "Notes"]
    rows = [
        (item.title, item.authors, item.abstract, item.year, f"#{n}", f"Study {n}", notes, tags)
        for n, item in enumerate(records, 1)
    ]
    return write_csv([*header, "Tags"], rows)


def upload(member, content, name="articles.csv"):
    (source,) = upload_files(member=member, files=[ContentFile(content, name=name)])
    run_jobs()
    source.refresh_from_db()
    member.review.refresh_from_db()
    return source


def move(member, source, stage="abstract", same_search=True, **people):
    """Move `source` in, with a membership for each name in `people`, and return the preview."""
    choices = MoveChoices({name: m.user for name, m in people.items()}, stage, "", same_search)
    preview = preview_move(member=member, source=source, choices=choices)
    move_in(member=member, source=source, choices=choices)
    run_jobs()
    source.refresh_from_db()
    return preview


def undo(member, source):
    undo_move(member=member, source=source)
    run_jobs()
    source.refresh_from_db()


def get_ids(source):
    return list(source.citations.order_by("pk").values_list("pk", flat=True))


def count_outcomes(member):
    return Counter(member.review.decisions.values_list("stage", "outcome"))


def list_votes(member):
    votes = member.review.votes.select_related("reviewer", "citation")
    return sorted(
        (vote.citation.title, vote.stage, str(vote.reviewer), vote.verdict, vote.reason, vote.note)
        for vote in votes
    )
