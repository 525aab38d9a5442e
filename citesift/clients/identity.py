"""Tests whether PubMed's record for a PMID is the publication that a file describes."""

from citesift.bibliography.duplicates.fields import (
    TitleSimilarity,
    compare_titles,
    get_year_difference,
    has_distinctive_title,
    is_title_substring,
    match_authors,
    match_pages,
    match_values,
    match_volume,
    match_volume_and_page,
)
from citesift.bibliography.duplicates.profile import NormalizedRecord
from citesift.bibliography.record import Record

# A shorter title in a list of included studies may be a label, such as "Smith 2019".
MIN_TITLE_LETTERS = 20


def is_same_publication(local_record: Record, pubmed_record: Record) -> bool:
    """Compare two records with one PMID: by DOI if both have one, else by title and source.

    Titles that are merely similar do not match, because related trials differ in one word.
    """
    local, pubmed = NormalizedRecord(local_record), NormalizedRecord(pubmed_record)
    if (dois_match := match_values(local.doi, pubmed.doi)) is not None:
        return dois_match
    if get_year_difference(local, pubmed) > 1:
        return False
    if match_volume(local, pubmed) is False and match_pages(local, pubmed) is False:
        return False  # such as a conference abstract and the later paper
    authors_match = match_authors(local, pubmed)
    if not local.title:
        return authors_match is not False
    title_similarity = compare_titles(local, pubmed)
    if title_similarity is TitleSimilarity.SAME:
        return authors_match is not False or has_distinctive_title(local, pubmed)
    if authors_match and match_volume_and_page(local, pubmed):
        return True  # the title is a translation
    lacks_subtitle = title_similarity is TitleSimilarity.SIMILAR and is_title_substring(
        local, pubmed
    )
    return lacks_subtitle and authors_match is not False and local.notice == pubmed.notice


def is_other_publication(local_record: Record, pubmed_record: Record) -> bool:
    """Return whether the DOI or a full title of `local_record` contradicts `pubmed_record`."""
    local, pubmed = NormalizedRecord(local_record), NormalizedRecord(pubmed_record)
    is_comparable = bool(local.doi and pubmed.doi) or len(local.title) >= MIN_TITLE_LETTERS
    return is_comparable and not is_same_publication(local_record, pubmed_record)
