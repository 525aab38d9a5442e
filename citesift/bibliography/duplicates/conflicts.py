"""Finds the field conflicts that prevent an automatic merge, and the exceptions to them."""

from citesift.bibliography.duplicates.evidence import weigh_evidence
from citesift.bibliography.duplicates.fields import (
    TitleSimilarity,
    compare_titles,
    get_year_difference,
    has_distinctive_title,
    match_abstract,
    match_authors,
    match_issue,
    match_journal,
    match_page_range,
    match_pages,
    match_values,
    match_volume,
    match_volume_and_page,
)
from citesift.bibliography.duplicates.profile import NormalizedRecord


def has_conflicting_ids(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    return match_values(a.record.pmid, b.record.pmid) is False or a.registration != b.registration


def find_conflict(a: NormalizedRecord, b: NormalizedRecord) -> str:
    """Return the reason why `a` and `b` must not be merged automatically, or ""."""
    if match_values(a.record.pmid, b.record.pmid) or a.registry_number:
        return ""
    if a.notice != b.notice and not is_unmarked_erratum(a, b):
        return "one may be an erratum, a comment or a reply"
    conflict = find_field_conflict(a, b)
    return conflict if conflict and not weigh_evidence(a, b).is_conclusive else ""


def find_field_conflict(a: NormalizedRecord, b: NormalizedRecord) -> str:
    """Return a description of the first field in which `a` and `b` conflict, or ""."""
    if get_year_difference(a, b) > 1:
        return "the years differ"
    if match_values(a.doi, b.doi) is False and not has_same_text_and_source(a, b):
        return "the DOIs differ"
    if match_authors(a, b) is False and not has_same_text_and_source(a, b):
        return "the authors differ"
    source_conflict = find_source_conflict(a, b)
    return "" if source_conflict and has_citation_error(a, b) else source_conflict


def list_differing_fields(a: NormalizedRecord, b: NormalizedRecord) -> set[str]:
    """Return the conflicts in DOI, year and source, whether or not they are outweighed."""
    field_matches = {
        "the years differ": get_year_difference(a, b) <= 1,
        "the DOIs differ": match_values(a.doi, b.doi),
        "the journals differ": match_journal(a, b),
        "the volumes differ": match_volume(a, b),
        "the issues differ": match_issue(a, b),
        "the pages differ": match_pages(a, b),
    }
    return {conflict for conflict, is_match in field_matches.items() if is_match is False}


def find_source_conflict(a: NormalizedRecord, b: NormalizedRecord) -> str:
    """Return a description of a conflict in journal, volume, issue or pages, or ""."""
    if has_shifted_fields(a, b):
        return "" if match_journal(a, b) else "the journals differ"
    if match_volume(a, b) is False:
        return "the volumes differ"
    if match_pages(a, b) is False:
        return "the pages differ"
    if match_page_range(a, b) and has_distinctive_title(a, b):
        return ""
    if match_issue(a, b) is False:
        return "the issues differ"
    has_same_location = match_values(a.doi, b.doi) or (
        match_volume_and_page(a, b) and match_authors(a, b) and a.first_page != 1
    )
    if match_journal(a, b) is False and not has_same_location:
        return "the journals differ"
    return ""


def has_shifted_fields(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    """Return whether one record has the other's volume as its issue, and its issue as its pages.

    Some import filters cause this.
    """
    shifted_record, correct_record = sorted((a.record, b.record), key=lambda record: record.volume)
    shifted_values = (shifted_record.issue, shifted_record.pages)
    return (
        not shifted_record.volume
        and all(shifted_values)
        and shifted_values == (correct_record.volume, correct_record.issue)
    )


def is_unmarked_erratum(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    """Return whether both are one erratum, which one database lists under the paper's title."""
    return (
        {a.notice, b.notice} == {"", "erratum"}
        and match_volume_and_page(a, b)
        and a.last_page == b.last_page
        and bool(match_issue(a, b) and match_authors(a, b))
    )


def has_same_distinctive_title(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    return has_distinctive_title(a, b) and compare_titles(a, b) is TitleSimilarity.SAME


def has_same_text_and_source(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    return bool(
        match_pages(a, b)
        and match_issue(a, b) is not False
        and match_values(a.record.year, b.record.year)
        and match_journal(a, b)
        and has_same_distinctive_title(a, b)
        and match_abstract(a, b, percent=95)
    )


def has_citation_error(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    """Return whether enough fields match to treat one source conflict as a citation error."""
    if not has_same_distinctive_title(a, b):
        return False
    abstracts_match = match_abstract(a, b, percent=95)
    if match_values(a.doi, b.doi) and abstracts_match:
        return True  # ahead of print, and in print
    if not match_authors(a, b) or not match_values(a.record.year, b.record.year):
        return False
    volumes_match, issues_match, pages_match = (
        match_volume(a, b),
        match_issue(a, b),
        match_pages(a, b),
    )
    journals_match = match_journal(a, b)
    if [journals_match, volumes_match, issues_match, pages_match].count(False) > 1:
        return False
    if (
        (volumes_match or match_values(a.doi, b.doi))
        and journals_match
        and is_conference_abstract_listed_twice(a, b)
    ):
        return True
    if abstracts_match is False:
        return False
    if journals_match is False:
        return bool(volumes_match)
    if pages_match is False and not issues_match:
        return False  # perhaps a paper and its conference abstract
    if pages_match and a.last_page != b.last_page:
        return False  # perhaps a paper and an erratum that cites its first page
    return bool(journals_match) and (
        bool(abstracts_match) or [volumes_match, issues_match, pages_match].count(True) == 2
    )


def is_conference_abstract_listed_twice(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    are_single_pages = all(normalized.first_page == normalized.last_page for normalized in (a, b))
    have_no_issue_number = not a.record.issue.isdigit() and not b.record.issue.isdigit()
    return (a.in_supplement or b.in_supplement) and are_single_pages and have_no_issue_number
