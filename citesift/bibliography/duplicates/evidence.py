"""Weighs all fields of a pair together, so that one corrupt field cannot prevent a merge.

Two scores are kept apart, because each has its own near misses. A conference abstract and its
paper have the same content in different locations. Related abstracts on one page have the same
location and different content. A merge needs both scores.
"""

from dataclasses import dataclass

from citesift.bibliography.duplicates.fields import (
    TitleSimilarity,
    compare_titles,
    get_year_difference,
    has_common_location,
    has_conflicting_title_numbers,
    has_distinctive_title,
    has_typing_slip,
    match_abstract,
    match_authors,
    match_issue,
    match_journal,
    match_page_range,
    match_pages,
    match_values,
    match_volume,
)
from citesift.bibliography.duplicates.profile import NormalizedRecord

MIN_CONTENT_SCORE = 3
MIN_LOCATION_SCORE = 4
MIN_TOTAL_SCORE = 8
MIN_DOUBTFUL_SCORE = 6
# Letters and their replies can share a shorter page range, under one title.
MIN_FULL_ARTICLE_PAGES = 6
MAX_YEARS_AHEAD_OF_PRINT = 2


@dataclass(frozen=True, slots=True)
class Evidence:
    content_score: int  # from the title, authors and abstract
    location_score: int  # from the DOI, year, journal, volume, issue and pages

    @property
    def total_score(self) -> int:
        return self.content_score + self.location_score

    @property
    def is_conclusive(self) -> bool:
        return (
            self.content_score >= MIN_CONTENT_SCORE
            and self.location_score >= MIN_LOCATION_SCORE
            and self.total_score >= MIN_TOTAL_SCORE
        )

    @property
    def is_suggestive(self) -> bool:
        return (
            self.content_score > 0
            and self.location_score >= 0
            and self.total_score >= MIN_DOUBTFUL_SCORE
        )


def weigh_evidence(a: NormalizedRecord, b: NormalizedRecord) -> Evidence:
    abstracts_match = match_abstract(a, b, percent=90)
    content_score = (
        score_titles(a, b)
        + score_match(match_authors(a, b), agreement=2, conflict=-4)
        + score_match(abstracts_match, agreement=3, conflict=-2)
        + score_exclusive_page_range(a, b)
    )
    # A paper's abstract is rewritten from that of its conference version.
    abstract_score = score_match(abstracts_match, agreement=1, conflict=-2)
    return Evidence(content_score, score_location(a, b) + abstract_score)


def score_match(is_match: bool | None, *, agreement: int, conflict: int) -> int:
    """Return the weight `agreement` or `conflict`, or 0 if `is_match` is None."""
    return 0 if is_match is None else agreement if is_match else conflict


def score_titles(a: NormalizedRecord, b: NormalizedRecord) -> int:
    similarity = compare_titles(a, b)
    if similarity is TitleSimilarity.SAME:
        return 4 if has_distinctive_title(a, b) else score_short_titles(a, b)
    if has_typing_slip(a, b):
        return 3 if has_distinctive_title(a, b) else score_short_titles(a, b)
    has_same_pages = has_common_location(a, b) or (
        has_overlapping_pages(a, b) and 1 not in (a.first_page, b.first_page)
    )
    if not has_same_pages or has_conflicting_title_numbers(a, b) or not (a.title and b.title):
        return -4
    if a.is_translated or b.is_translated:
        return -3 if a.in_supplement or b.in_supplement else 0
    return 0 if similarity and not (a.is_brief or b.is_brief) else -3


def score_short_titles(a: NormalizedRecord, b: NormalizedRecord) -> int:
    """Score equal titles that unrelated papers, or the instalments of a column, may share."""
    word_count = min(len(a.title_words), len(b.title_words))
    if word_count > 3 and match_pages(a, b) and a.first_page != 1:
        return 2
    if not (a.is_brief or b.is_brief):
        return 1
    return 0 if word_count > 2 else -2  # "Editorial", "In reply"


def score_exclusive_page_range(a: NormalizedRecord, b: NormalizedRecord) -> int:
    """Score a common page range, as evidence of content: it has room for only one article."""
    if a.in_supplement or b.in_supplement or a.first_page == 1 or not has_same_range(a, b):
        return 0
    if match_volume(a, b) is False and not (match_journal(a, b) and match_issue(a, b)):
        return 0
    return 3 if a.page_count >= MIN_FULL_ARTICLE_PAGES else 2 if match_page_range(a, b) else 0


def score_location(a: NormalizedRecord, b: NormalizedRecord) -> int:
    dois_match, volumes_match = match_values(a.doi, b.doi), match_volume(a, b)
    year_difference = get_year_difference(a, b)
    score = (
        score_match(dois_match, agreement=5, conflict=-4)
        + score_match(match_journal(a, b), agreement=1, conflict=-2)
        + score_match(volumes_match, agreement=1, conflict=-1)
        + score_match(match_issue(a, b), agreement=1, conflict=-1)
        + score_pages(a, b)
    )
    if match_values(a.record.year, b.record.year):
        score += 1
    elif year_difference > 1:
        score -= 1 if year_difference <= MAX_YEARS_AHEAD_OF_PRINT else 2
    if year_difference and volumes_match is False and not dois_match:
        score -= 4  # an annual guideline can keep its title, authors and pages
    if is_ahead_of_print(a, b) or is_ahead_of_print(b, a):
        score += 3
    return score


def score_pages(a: NormalizedRecord, b: NormalizedRecord) -> int:
    pages_match = match_pages(a, b)
    if pages_match is None or a.is_versioned or b.is_versioned:
        return 0
    if pages_match:
        if a.first_page == 1:
            return 1  # every article of an online journal starts on page 1
        if has_same_range(a, b):
            return 4
        return 3 if a.last_page == b.last_page else 2
    if has_overlapping_pages(a, b):
        return 1
    # A conference abstract or an erratum is not printed in the same issue as its paper.
    is_same_issue = match_volume(a, b) and match_issue(a, b) and has_distinctive_title(a, b)
    return 0 if is_same_issue else -3


def has_same_range(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    return a.page_count > 1 and (a.first_page, a.last_page) == (b.first_page, b.last_page)


def has_overlapping_pages(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    """Return whether at least half of the shorter page range lies within the other."""
    if a.in_supplement != b.in_supplement:
        return False
    overlap_count = len(range(max(a.pages.start, b.pages.start), min(a.pages.stop, b.pages.stop)))
    return overlap_count > 0 and overlap_count * 2 >= min(a.page_count, b.page_count)


def is_ahead_of_print(online: NormalizedRecord, printed: NormalizedRecord) -> bool:
    """Return whether `online` may be the version of `printed` that had no volume or pages yet."""
    if online.volume or online.first_page not in (None, 1) or not printed.volume:
        return False
    if online.in_supplement or printed.is_brief or printed.is_versioned:
        return False
    online_year, print_year = online.record.year, printed.record.year
    return bool(
        online_year
        and print_year
        and 0 <= print_year - online_year <= MAX_YEARS_AHEAD_OF_PRINT
        and match_journal(online, printed)
    )
