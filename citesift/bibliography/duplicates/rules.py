"""Classifies a pair of records as certain duplicates, a pair for manual review, or different."""

from dataclasses import dataclass

from citesift.bibliography.duplicates.conflicts import (
    find_conflict,
    find_source_conflict,
    has_conflicting_ids,
    has_shifted_fields,
)
from citesift.bibliography.duplicates.evidence import MIN_LOCATION_SCORE, weigh_evidence
from citesift.bibliography.duplicates.fields import (
    TitleSimilarity,
    compare_titles,
    get_year_difference,
    has_common_location,
    has_conflicting_title_numbers,
    has_distinctive_title,
    is_title_substring,
    is_title_translated,
    match_abstract,
    match_authors,
    match_issue,
    match_journal,
    match_page_range,
    match_values,
    match_volume,
    match_volume_and_page,
)
from citesift.bibliography.duplicates.profile import NormalizedRecord


@dataclass(frozen=True, slots=True)
class PairClassification:
    is_certain: bool = False
    review_reason: str = ""  # not empty if a person should compare the pair


CERTAIN = PairClassification(is_certain=True)
DIFFERENT = PairClassification()


def classify_pair(a: NormalizedRecord, b: NormalizedRecord) -> PairClassification:
    if has_conflicting_ids(a, b):
        return DIFFERENT
    title_similarity = compare_titles(a, b)
    if a.record.pmid and a.record.pmid == b.record.pmid:
        return classify_same_pmid(a, b, title_similarity)
    if a.registry_number:
        return CERTAIN
    classification = classify_by_title(a, b, title_similarity)
    if classification.is_certain:
        return classification
    if title_similarity or (has_common_location(a, b) and match_authors(a, b) is not False):
        return classify_by_evidence(a, b, title_similarity, classification)
    return classification


def classify_by_evidence(
    a: NormalizedRecord,
    b: NormalizedRecord,
    title_similarity: TitleSimilarity,
    classification: PairClassification,
) -> PairClassification:
    """Raise `classification` to certain or doubtful if all fields together justify that."""
    evidence = weigh_evidence(a, b)
    if evidence.is_conclusive and not find_conflict(a, b):
        return CERTAIN
    may_be_retitled = (
        title_similarity is TitleSimilarity.SIMILAR
        and evidence.location_score >= MIN_LOCATION_SCORE
        and match_authors(a, b)
        and not has_conflicting_title_numbers(a, b)
    )
    if (evidence.is_suggestive or may_be_retitled) and not classification.review_reason:
        weakness = find_conflict(a, b) or describe_weakness(title_similarity)
        return PairClassification(review_reason=f"Most details are the same, but {weakness}.")
    return classification


def describe_weakness(title_similarity: TitleSimilarity) -> str:
    is_same_title = title_similarity is TitleSimilarity.SAME
    return "they are too few to be sure" if is_same_title else "the titles differ"


def classify_by_title(
    a: NormalizedRecord, b: NormalizedRecord, title_similarity: TitleSimilarity
) -> PairClassification:
    if not title_similarity:
        return classify_different_title(a, b)
    if title_similarity is TitleSimilarity.SIMILAR:
        return classify_similar_title(a, b)
    return classify_same_title(a, b)


def classify_same_pmid(
    a: NormalizedRecord, b: NormalizedRecord, title_similarity: TitleSimilarity
) -> PairClassification:
    if (
        title_similarity
        or not a.title
        or not b.title
        or match_values(a.doi, b.doi)
        or match_volume_and_page(a, b)
    ):
        return CERTAIN
    return PairClassification(review_reason="The PMID is the same, but the titles differ.")


def classify_same_title(a: NormalizedRecord, b: NormalizedRecord) -> PairClassification:
    conflict = find_conflict(a, b)
    if not conflict and is_confirmed(a, b):
        return CERTAIN
    if not needs_manual_review(a, b):
        return DIFFERENT
    if not conflict and match_abstract(a, b, percent=90) is False:
        conflict = "the abstracts differ"
    if not conflict and get_year_difference(a, b):
        conflict = "the years differ"
    return PairClassification(
        review_reason=f"The title is the same, but {conflict or 'little else can be compared'}."
    )


def is_confirmed(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    """Return whether other fields confirm two records that have the same title and no conflict."""
    authors_match, dois_match, locations_match = (
        match_authors(a, b),
        match_values(a.doi, b.doi),
        match_volume_and_page(a, b),
    )
    is_distinctive = has_distinctive_title(a, b)
    if (dois_match or locations_match) and (
        authors_match or (is_distinctive and (dois_match or match_journal(a, b)))
    ):
        return True
    if (
        authors_match
        and is_distinctive
        and match_journal(a, b)
        and match_volume(a, b)
        and match_issue(a, b)
    ):
        return True
    if get_year_difference(a, b):
        return False  # a review's update keeps its title, its authors and most of its abstract
    abstracts_match = match_abstract(a, b, percent=90)
    if abstracts_match is False:
        return False
    if authors_match and match_values(a.record.year, b.record.year) and has_same_source(a, b):
        return True
    if abstracts_match and is_distinctive:
        return bool(match_abstract(a, b, percent=95))
    if abstracts_match:
        return bool(dois_match or locations_match or a.abstract == b.abstract)
    if is_distinctive:
        return has_same_details(a, b)
    return bool(locations_match and (dois_match or (match_journal(a, b) and match_issue(a, b))))


def has_same_source(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    """Return whether the sources match, given equal authors and year and a missing page number."""
    journals_match = match_journal(a, b)
    if journals_match and (
        has_shifted_fields(a, b) or (match_issue(a, b) and len(a.title_words) > 3)
    ):
        return True
    if not has_distinctive_title(a, b):
        return False
    if not journals_match:
        return bool(match_volume(a, b))  # one may name the congress, the other its journal
    if match_abstract(a, b, percent=90):
        return True
    # A journal may hold the conference abstract or the erratum of a paper of the same year.
    a_is_brief, b_is_brief = (
        normalized.in_supplement or normalized.has_one_page for normalized in (a, b)
    )
    if a_is_brief == b_is_brief:
        return True
    # Without an issue, a single page number is probably an article number.
    has_page_in_issue = any(
        normalized.has_one_page and normalized.record.issue for normalized in (a, b)
    )
    return a.in_supplement == b.in_supplement and bool(match_volume(a, b) or not has_page_in_issue)


def has_same_details(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    """Return whether all compared fields are equal, as when one file is imported twice."""
    first, second = (
        (
            normalized.author_words,
            normalized.record.year,
            normalized.abstract,
            normalized.journal,
            normalized.volume,
            normalized.doi,
        )
        for normalized in (a, b)
    )
    return first == second


def needs_manual_review(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    if has_common_location(a, b):
        if has_distinctive_title(a, b):
            return True
        return match_authors(a, b) is not False and not find_source_conflict(a, b)
    if is_same_work_and_year(a, b):
        return True
    if a.notice != b.notice or match_authors(a, b) is False or get_year_difference(a, b) > 1:
        return False
    field_matches = [match_values(a.doi, b.doi), match_journal(a, b), match_volume(a, b)]
    if [*field_matches, match_values(a.first_page, b.first_page)].count(False) > 1:
        return False  # published twice, as a conference abstract and its paper are
    if has_distinctive_title(a, b) or match_abstract(a, b, percent=90):
        return True
    return bool(match_authors(a, b) and not get_year_difference(a, b) and not find_conflict(a, b))


def is_same_work_and_year(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    """Return whether a long title, the authors and the year match, with no other DOI or text."""
    return bool(
        has_distinctive_title(a, b)
        and match_authors(a, b)
        and match_values(a.record.year, b.record.year)
        and match_values(a.doi, b.doi) is not False
        and match_abstract(a, b, percent=90) is not False
    )


def classify_similar_title(a: NormalizedRecord, b: NormalizedRecord) -> PairClassification:
    if (
        has_conflicting_title_numbers(a, b)
        or match_authors(a, b) is False
        or get_year_difference(a, b) > 1
    ):
        return DIFFERENT
    conflict = find_conflict(a, b)
    has_same_location = has_common_location(a, b)
    if has_same_location and not conflict and match_authors(a, b) and is_retitled(a, b):
        return CERTAIN
    if has_same_location and not find_source_conflict(a, b):
        caveat = f", but {conflict}" if conflict else ""
        matching_fields = "DOI is" if match_values(a.doi, b.doi) else "volume and page are"
        return PairClassification(
            review_reason=f"The titles are alike and the {matching_fields} the same{caveat}."
        )
    if conflict:
        return DIFFERENT
    abstracts_match = match_abstract(a, b, percent=90)
    if abstracts_match:
        return PairClassification(
            review_reason="The titles are alike and the abstracts are nearly the same."
        )
    if (
        abstracts_match is None
        and match_authors(a, b)
        and match_values(a.record.year, b.record.year)
    ):
        return PairClassification(
            review_reason="The titles are alike, and the authors and year are the same."
        )
    return DIFFERENT


def is_retitled(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    """Return whether similar titles with equal authors and location are one paper's."""
    abstracts_match = match_abstract(a, b, percent=90)
    if abstracts_match is False:
        return False
    if is_title_substring(a, b):
        # An abstract too short to be compared still confirms a DOI, unless a supplement shares it.
        has_same_short_abstract = a.record.abstract and a.record.abstract == b.record.abstract
        has_own_doi = match_values(a.doi, b.doi) and not (a.in_supplement or b.in_supplement)
        return bool(
            abstracts_match
            or match_volume_and_page(a, b)
            or (has_own_doi and has_same_short_abstract)
        )
    # Some supplements give every abstract the pages of its whole session.
    return match_page_range(a, b) and not (a.in_supplement or b.in_supplement)


def classify_different_title(a: NormalizedRecord, b: NormalizedRecord) -> PairClassification:
    """Classify a pair by its other fields, since a title may be missing or translated."""
    lacks_title = not a.title or not b.title
    dois_match = match_values(a.doi, b.doi)
    has_same_location = match_page_range(a, b) or (
        lacks_title and (dois_match or match_volume_and_page(a, b))
    )
    prefixes_match = a.record.abstract[:60].lower() == b.record.abstract[:60].lower()
    abstracts_match = (prefixes_match or dois_match) and match_abstract(a, b, percent=97)
    if (
        not (has_same_location or abstracts_match)
        or find_conflict(a, b)
        or has_conflicting_title_numbers(a, b)
    ):
        return DIFFERENT
    if (lacks_title and dois_match and abstracts_match) or (
        has_same_location and is_title_translated(a, b) and match_authors(a, b)
    ):
        return CERTAIN
    title_clause = "a title is missing" if lacks_title else "the titles differ"
    if abstracts_match:
        return PairClassification(review_reason=f"The abstract is the same, but {title_clause}.")
    if dois_match or match_authors(a, b):
        matching_fields = "DOI is" if dois_match else "authors, volume and page are"
        return PairClassification(
            review_reason=f"The {matching_fields} the same, but {title_clause}."
        )
    return DIFFERENT
