"""Completes `Source.details` and `Source.database` for imports that release 0.1.0 stored."""

from contextlib import suppress

from citesift.bibliography.isolated import read_file
from citesift.bibliography.record import CitationError
from citesift.jobs.runner import JobContext
from screening.core.transactions import open_review_transaction
from screening.imports.stored_fields import load_read_options
from screening.imports.tasks.repeats import compare_imports
from screening.models import Review, Source, SourceKind, SourceState

# Parts of that release's problem messages, used when the file is absent, as after an archive.
TRUNCATION_PHRASES = ("seems to stop in the middle", "no closing ER line", "cut short")


def inspect_stored_imports(context: JobContext, review_id: int) -> None:
    """Fill in the missing details. Citations, decisions and named databases do not change."""
    review = Review.objects.filter(pk=review_id).first()
    if review is None:
        return
    files = review.sources.filter(kind=SourceKind.FILE).exclude(state=SourceState.IMPORTING)
    for source in files.exclude(details__has_key="is_truncated"):
        database, is_truncated = read_file_details(source)
        with open_review_transaction(context, review):
            source.refresh_from_db()
            source.details["is_truncated"] = is_truncated
            source.database = source.database or database
            source.save(update_fields=["details", "database"])
    compare_imports(context, review)


def read_file_details(source: Source) -> tuple[str, bool]:
    """Return the file's database, and whether it is truncated."""
    if source.file:
        with suppress(FileNotFoundError, CitationError), source.file.open("rb") as file:
            result = read_file(file.file, source.name, load_read_options(source))
            return result.database, result.is_truncated
    last_line = max((problem["line"] or 0 for problem in source.problems), default=0)
    reasons = [problem["reason"] for problem in source.problems if problem["line"] == last_line]
    return "", any(phrase in reason for reason in reasons for phrase in TRUNCATION_PHRASES)
