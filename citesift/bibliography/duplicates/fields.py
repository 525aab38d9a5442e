"""Compares two records field by field. A result of None means that a value is missing."""

import re
from collections.abc import Iterator
from enum import IntEnum

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA, Indel

from citesift.bibliography.duplicates.profile import NormalizedRecord

# Unrelated papers share shorter titles, such as "Paroxysmal nocturnal haemoglobinuria".
MIN_DISTINCTIVE_TITLE_BYTES = 40
# Several letters or conference abstracts can share a shorter range; a longer one is a supplement.
ARTICLE_PAGE_COUNTS = range(3, 60)

TITLE_STOP_WORDS = {"a", "an", "the", "of", "and", "in"}
CONTRASTING_PREFIXES = re.compile(r"m[ia]cro|hyp(?:o|er)|int(?:er|ra)|e[nx]d?o|a[bd]duct")
ROMAN_NUMERALS = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5", "vi": "6"}


class TitleSimilarity(IntEnum):
    DIFFERENT = 0
    SIMILAR = 1  # an added subtitle or a few different words; may be a related paper
    SAME = 2  # identical except for spelling


def match_values(first: object, second: object) -> bool | None:
    return None if first in ("", None) or second in ("", None) else first == second


def compare_titles(a: NormalizedRecord, b: NormalizedRecord) -> TitleSimilarity:
    if not a.title or not b.title:
        return TitleSimilarity.DIFFERENT
    if a.title == b.title:
        return TitleSimilarity.SAME
    if fuzz.ratio(a.title, b.title, score_cutoff=85):
        return (
            TitleSimilarity.SAME
            if is_spelling_variant(a.title_words, b.title_words)
            else TitleSimilarity.SIMILAR
        )
    shorter, longer = sorted((a.title, b.title), key=len)
    if len(shorter) >= 20 and (
        fuzz.ratio(shorter, longer[: len(shorter)], score_cutoff=92)
        or fuzz.ratio(shorter, longer[-len(shorter) :], score_cutoff=92)
    ):
        return TitleSimilarity.SIMILAR
    return TitleSimilarity.DIFFERENT


def is_spelling_variant(first: list[str], second: list[str]) -> bool:
    """Return whether two lists of title words differ only by spacing, stop words and typos.

    "Type 1" and "type 2", or hypo- and hyper-, are not spelling variants.
    """
    segments = iterate_differing_segments(remove_stop_words(first), remove_stop_words(second))
    return all(is_typo(*segment_pair) for segment_pair in segments)


def iterate_differing_segments(first: list[str], second: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the runs of words in which `first` and `second` differ, joined without spaces."""
    start_first = start_second = 0
    for block in Indel.editops(first, second).as_matching_blocks():
        first_segment, second_segment = (
            "".join(first[start_first : block.a]),
            "".join(second[start_second : block.b]),
        )
        start_first, start_second = block.a + block.size, block.b + block.size
        if first_segment != second_segment:
            yield first_segment, second_segment


def remove_stop_words(title_words: list[str]) -> list[str]:
    # After the first word, "a" may be significant, as in "hepatitis A".
    return [
        word
        for index, word in enumerate(title_words)
        if word not in TITLE_STOP_WORDS or (word == "a" and index)
    ]


def is_typo(first: str, second: str) -> bool:
    return (
        min(len(first), len(second)) >= 6
        and (first + second).isalpha()
        and first[:2] == second[:2]  # afebrile, macrovascular
        and OSA.distance(first, second, score_cutoff=1) <= 1
    )


def has_typing_slip(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    """Return whether the titles differ by at most two edits, none of which suggests a new meaning.

    This is more lenient than `is_typo`, so it counts only where the location is the same.
    """
    if OSA.distance(a.title, b.title, score_cutoff=2) > 2:
        return False
    segments = iterate_differing_segments(a.title_words, b.title_words)
    return not any(may_change_meaning(*segment_pair) for segment_pair in segments)


def may_change_meaning(first: str, second: str) -> bool:
    shorter, longer = sorted((first, second), key=len)
    if len(longer) < 3 or not longer.isalpha() or not set(longer[:-1]) - set("ivx"):
        return True  # vitamin D, IL6, stage IIIb
    if len(shorter) < len(longer) and longer.endswith(shorter):
        return True  # afebrile, female
    if len(longer) <= 5 and (OSA.distance(first, second) > 1 or first[:-1] == second[:-1]):
        return True  # ApoA and ApoB
    prefixes = [CONTRASTING_PREFIXES.findall(segment) for segment in (first, second)]
    return all(prefixes) and prefixes[0] != prefixes[1]


def has_conflicting_title_numbers(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    """Return whether each title has a number that the other lacks, as in "part 1" and "part 2"."""
    first, second = (
        set(
            re.findall(
                r"\d+", " ".join(ROMAN_NUMERALS.get(word, word) for word in normalized.title_words)
            )
        )
        for normalized in (a, b)
    )
    return bool(first - second and second - first)


def match_authors(a: NormalizedRecord, b: NormalizedRecord) -> bool | None:
    """Compare the authors. One database may name a study group where another lists its members."""
    if not a.author_words or not b.author_words:
        return None
    if has_common_authors(a, b):
        return True
    return None if a.has_group_author != b.has_group_author else False


def has_common_authors(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    smaller_set, larger_set = sorted((set(a.author_words), set(b.author_words)), key=len)
    if len(smaller_set & larger_set) * 2 > len(smaller_set):
        return True
    # Given names may come first, and some databases drop accented letters.
    return any(
        fuzz.ratio(left.author_words[0], name, score_cutoff=82)
        for left, right in ((a, b), (b, a))
        for name in (*right.author_words[:2], "".join(right.author_words[:2]))
    ) and (a.author_words[0] != b.author_words[0] or not is_only_given_name_shared(a, b))


def is_only_given_name_shared(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    """Return whether the first authors share only a given name (John Smith, John Brown)."""
    full_name_matches = (
        re.match(r"\w{2,} (?:\w\.? )*[A-Z][a-z]", normalized.record.authors)
        for normalized in (a, b)
    )
    return all(full_name_matches) and a.author_words[1:2] != b.author_words[1:2]


def match_journal(a: NormalizedRecord, b: NormalizedRecord) -> bool | None:
    """Compare journal names, allowing for abbreviations (N Engl J Med) and acronyms (BMJ)."""
    if not a.journal or not b.journal:
        return None
    shorter, longer = sorted((a.journal, b.journal), key=len)
    if "".join(shorter) in ("".join(longer), "".join(word[0] for word in longer)):
        return True
    if len(shorter) < min(len(longer), 3):  # Diabetes is not Diabetes Care
        return False
    return all(map(is_abbreviation, shorter, longer))


def is_abbreviation(first: str, second: str) -> bool:
    shorter, longer = sorted((first, second), key=len)
    # The letters need not be adjacent, as in "Natl" for "National".
    is_subsequence = Indel.distance(shorter, longer) == len(longer) - len(shorter)
    return shorter[0] == longer[0] and is_subsequence


def match_volume(a: NormalizedRecord, b: NormalizedRecord) -> bool | None:
    """Compare volumes. The result is None if one may be a supplement number.

    Ovid's "58 (Suppl 1)" is sometimes imported as volume 1.
    """
    for left, right in ((a, b), (b, a)):
        is_supplement_number = right.in_supplement and right.record.issue.endswith(
            f" {left.volume}"
        )
        if is_supplement_number and left.volume != right.volume:
            return None
    return match_values(a.volume, b.volume)


def match_issue(a: NormalizedRecord, b: NormalizedRecord) -> bool | None:
    first, second = a.record.issue, b.record.issue
    if not first.isdigit() or not second.isdigit():
        return None
    return first.lstrip("0") == second.lstrip("0")


def match_abstract(a: NormalizedRecord, b: NormalizedRecord, *, percent: int) -> bool | None:
    """Return whether the abstracts' similarity is at least `percent` (0 to 100).

    Only the shorter length is compared, since databases truncate abstracts and append copyright
    lines.
    """
    if not a.abstract or not b.abstract:
        return None
    length = min(len(a.abstract), len(b.abstract))
    first, second = a.abstract[:length], b.abstract[:length]
    return first == second or bool(fuzz.ratio(first, second, score_cutoff=percent))


def match_pages(a: NormalizedRecord, b: NormalizedRecord) -> bool | None:
    """Compare first pages. Page ranges with the same last page also match, outside supplements.

    In that case one first page is assumed to be mistyped. An article number is not compared with
    page numbers.
    """
    if a.first_page != b.first_page and (is_numbered_article(a, b) or is_numbered_article(b, a)):
        return None
    are_ranges = all(normalized.first_page != normalized.last_page for normalized in (a, b))
    if are_ranges and a.last_page == b.last_page and not (a.in_supplement or b.in_supplement):
        return True
    return match_values(a.first_page, b.first_page)


def is_numbered_article(numbered: NormalizedRecord, paged: NormalizedRecord) -> bool:
    """Return whether `numbered` has an article number where `paged` has a page range."""
    if not numbered.has_one_page or numbered.in_supplement or paged.page_count < 2:
        return False
    # Online journals number each article's pages from 1.
    return paged.first_page == 1 or (
        numbered.has_article_number and numbered.first_page not in paged.pages
    )


def get_year_difference(a: NormalizedRecord, b: NormalizedRecord) -> int:
    return abs(a.record.year - b.record.year) if a.record.year and b.record.year else 0


def has_distinctive_title(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    # In bytes, so that a Chinese character counts for more than a letter.
    return min(len(a.title.encode()), len(b.title.encode())) >= MIN_DISTINCTIVE_TITLE_BYTES


def match_volume_and_page(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    return bool(match_volume(a, b) and match_pages(a, b))


def has_common_location(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    return bool(match_values(a.doi, b.doi) or match_volume_and_page(a, b))


def match_page_range(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    """Return whether both have the same volume and the same page range of an article's length."""
    if a.first_page is None or a.last_page is None or a.last_page != b.last_page:
        return False
    return match_volume_and_page(a, b) and a.last_page - a.first_page + 1 in ARTICLE_PAGE_COUNTS


def is_title_substring(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    return a.title in b.title or b.title in a.title


def is_title_translated(a: NormalizedRecord, b: NormalizedRecord) -> bool:
    """Return whether the titles are similar translations, which databases enclose in brackets."""
    are_bracketed = all(normalized.record.title.rstrip(". ").endswith("]") for normalized in (a, b))
    return are_bracketed and bool(fuzz.ratio(a.title, b.title, score_cutoff=60))
