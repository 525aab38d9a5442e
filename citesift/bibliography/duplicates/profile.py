"""Normalises a record's fields for comparison, removing the databases' formatting differences."""

import html
import re
import unicodedata
from functools import cached_property

from citesift.bibliography.identifiers import NCT_ID, normalize_doi
from citesift.bibliography.record import Record

# These prefix lengths distinguish records, and bound the cost of a comparison.
MAX_TITLE_CHARACTERS = 600
MAX_ABSTRACT_CHARACTERS = 4000
MAX_AUTHOR_CHARACTERS = 200

GREEK = dict(
    zip("αβγδεκλμω", "alpha beta gamma delta epsilon kappa lambda mu omega".split(), strict=True)  # noqa: SIM905
)
TRANSLITERATION_TABLE = str.maketrans(
    {**GREEK, "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
)
ACCENTS = re.compile("[\u0300-\u036f]")
MARKUP = re.compile(r"</?(?:i|b|u|em|sup|sub|inf|scp|italic|bold|strong|p)>", re.IGNORECASE)
WORD = re.compile(r"[^\W_]+")
ASCII_WORD_TABLE = bytes(
    ord(chr(code).lower()) if bytes([code]).isalnum() else 32 for code in range(256)
)

# Ovid and CINAHL append notes: "Title.[Erratum appears in ...]", "Title. [Review] [16 refs]".
LATER_NOTICE = re.compile(
    r"\[(?:published )?(?:erratum|correction|retraction|corrected)\b[^\]]*?"
    r"(?:appears? in|(?<=retraction) in|(?<=corrected)\]).*"
)
CLOSING_NOTES = re.compile(r"(?<=[^\[\s])(?:(?:\.|\s+)\[[a-z\d ,]{1,30}\])+\W*$")
NOTICES = {
    "erratum": r"errat(?:um|a)|corrigend(?:um|a)|(?:author |publisher )?corrections?",
    "retraction": r"retraction(?: note| notice)?|notice of retraction|expression of concern",
    "reply": r"(?:in |the )?(?:authors?\W?s?\W? )?(?:reply|response)",
    "comment": r"re|comments?|commentary|letter(?: to the editor)?",
}
# Punctuation must separate the word from the title: "Correction of anaemia" is no erratum.
NOTICE = re.compile(
    "|".join(
        rf"(?P<{kind}>^\W*(?:{words})(?:\s*[:.\]]|\s+[-–—]|\s+(?:to|for|on)\s*[:\"“'‘]|$)"
        rf"|(?:[:.\[(?]|\s[-–—])\s*(?:{words})\W*$)"
        for kind, words in NOTICES.items()
    )
)
# Web of Science and Embase mark an erratum only by citing the paper after its title.
CITED_PAPER = re.compile(r"\(vol \w+, (?:pg|art).*|\([^()]+\(\d{4}\) \d+.*\)\)\W*$")
SUPPLEMENT = re.compile(r"suppl\b|supplement|\.\s?conference|meeting|\|s\d", re.IGNORECASE)
REGISTRY = re.compile(r"clinicaltrials\.gov|trialsearch|isrctn\.com|clinicaltrialsregister", re.I)
# Ovid's "58 (Suppl 1)" is sometimes truncated to "1)", which is no volume.
VOLUME = re.compile(r"[^\d(]*(\d{1,12})(?![\d)])")
PAGES = re.compile(r"(?:pp?\.? ?)?[a-z]{0,3}(\d{1,12})[a-z]?(?:\s*[-–]+\s*[a-z]{0,3}(\d{1,12}))?")
PAGE_COUNT = re.compile(r"\d+ ?pp?\.?")  # CINAHL's "12p"
PAGES_AS_DATE = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|\d+[-/]\d+[-/]\d")
GROUP_AUTHOR = re.compile(
    r"\b(?:group|investigators|trialists|consortium|collaborat\w+|committee|society|association"
    r"|study|trial|network|team|council|college|task force|organi[sz]ation|institutes?"
    r"|cent(?:er|re)s?|panel|academy|foundation|department|ministry|agency|working party|project"
    r"|initiative)\b",
    re.IGNORECASE,
)
# PubMed encloses a translated title in brackets. Embase appends the language: "Title. [German]".
TRANSLATED_TITLE = re.compile(r"^\s*\[.{20,}\]|\[[A-Z][a-z]+(?:ish|an|ese|ch|ic|ek|ew)\b[^\]]*\]")
# Longer than any journal's page numbers: e0123456, 104523.
MIN_ARTICLE_NUMBER = 10_000
AUTHOR_STOP_WORDS = {
    "and",
    "et",
    "al",
    "by",
    "anonymous",
    "anon",
    "no",
    "authorship",
    "indicated",
    "unknown",
}
AUTHOR_STOP_WORDS |= {
    "author",
    "authors",
    "name",
    "available",
    "listed",
    "de",
    "van",
    "der",
    "von",
    "jr",
}
JOURNAL_NAME_END = re.compile(r"\.\s?Conference|\s-\s|[:;(=\[]")
JOURNAL_STOP_WORDS = {"the", "of", "and", "for", "in", "on", "de", "la", "fur", "und", "et"}


def split_words(text: str) -> list[str]:
    """Return the words of `text` in lower case, without accents or markup."""
    if "&" in text:
        text = html.unescape(text)
    if "<" in text:
        text = MARKUP.sub("", text)
    if text.isascii():
        return text.encode().translate(ASCII_WORD_TABLE).decode().split()  # faster than WORD
    unaccented = ACCENTS.sub("", unicodedata.normalize("NFKD", text.replace("™", "")).casefold())
    return WORD.findall(unaccented.translate(TRANSLITERATION_TABLE))


def split_title_words(title: str) -> list[str]:
    title = title[:MAX_TITLE_CHARACTERS].lower()
    if "[" in title:
        title = CLOSING_NOTES.sub("", LATER_NOTICE.sub("", title))
    if title.endswith((")", ").")):
        title = CITED_PAPER.sub("", title)
    title = title.removeprefix("erratum:")
    # British and American spellings: haemolytic, oedema.
    return split_words(title.replace("ae", "e").replace("oe", "e"))


def parse_volume(volume: str) -> int | None:
    match = VOLUME.match(volume)
    return int(match[1]) if match else None


def parse_page_range(pages: str) -> tuple[int | None, int | None]:
    """Return the first and last page. Both are None for a page count, or a spreadsheet's date."""
    pages = pages.strip().lower()
    match = PAGES.match(pages)
    if not match or PAGES_AS_DATE.search(pages) or PAGE_COUNT.fullmatch(pages):
        return None, None
    first_page, last_page = match[1], match[2] or match[1]
    omitted_digits = first_page[: max(0, len(first_page) - len(last_page))]  # 221-8 ends on 228
    return int(first_page), int(omitted_digits + last_page)


class NormalizedRecord:
    """A record's comparison values. Most are computed lazily, since most records are in no pair."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.title = "".join(split_title_words(record.title))
        self.doi = normalize_doi(record.doi)
        self.volume = parse_volume(record.volume)
        self.first_page, self.last_page = parse_page_range(record.pages)

    @cached_property
    def title_words(self) -> list[str]:
        return split_title_words(self.record.title)

    @cached_property
    def abstract(self) -> str:
        """The abstract's letters and digits; "" for a placeholder ("No abstract available")."""
        text = "".join(split_words(self.record.abstract[:MAX_ABSTRACT_CHARACTERS]))
        return text if len(text) >= 100 else ""

    @cached_property
    def author_words(self) -> list[str]:
        """The words of the first authors' names, without initials, in the record's order."""
        authors = re.sub(
            r"\b[A-Z]{2,3}\b(?=[.,;]|$)", "", self.record.authors[:MAX_AUTHOR_CHARACTERS]
        )
        return [
            name for name in split_words(authors) if len(name) > 1 and name not in AUTHOR_STOP_WORDS
        ]

    @cached_property
    def journal(self) -> list[str]:
        name = JOURNAL_NAME_END.split(self.record.journal[:MAX_TITLE_CHARACTERS])[0]
        return [word for word in split_words(name) if word not in JOURNAL_STOP_WORDS]

    @property
    def has_one_page(self) -> bool:
        return self.first_page is not None and self.first_page == self.last_page

    @cached_property
    def pages(self) -> range:
        """The page numbers; empty if they are missing."""
        if self.first_page is None or self.last_page is None:
            return range(0)
        return range(self.first_page, max(self.first_page, self.last_page) + 1)

    @property
    def page_count(self) -> int:
        return len(self.pages)

    @property
    def has_article_number(self) -> bool:
        return self.has_one_page and self.pages.start >= MIN_ARTICLE_NUMBER

    @property
    def is_brief(self) -> bool:
        """Whether the record may be a conference abstract or a letter, which share their pages."""
        return self.in_supplement or (self.page_count in (1, 2) and not self.has_article_number)

    @property
    def is_versioned(self) -> bool:
        """Whether the record is a Cochrane review, whose updates keep its article number."""
        return "cochrane" in self.journal or self.record.pages[:3].upper() == "CD0"

    @cached_property
    def is_translated(self) -> bool:
        return bool(TRANSLATED_TITLE.search(self.record.title[:MAX_TITLE_CHARACTERS]))

    @cached_property
    def has_group_author(self) -> bool:
        """Whether the first author is an organisation or a study group."""
        authors = self.record.authors[:MAX_AUTHOR_CHARACTERS]
        return bool(GROUP_AUTHOR.search(re.split(r";|\. and ", authors)[0]))

    @cached_property
    def in_supplement(self) -> bool:
        record = self.record
        return bool(SUPPLEMENT.search(f"{record.journal}|{record.volume}|{record.issue}"))

    @cached_property
    def notice(self) -> str:
        """The key of NOTICES if the record is a notice about another paper, or else ""."""
        title = LATER_NOTICE.sub("", self.record.title[:MAX_TITLE_CHARACTERS].lower()).strip()
        if "erratum" in self.record.publication_types.lower():
            return "erratum"
        if CITED_PAPER.search(title):
            return "erratum"
        match = NOTICE.search(title)
        return str(match.lastgroup) if match else ""

    @cached_property
    def registry_source(self) -> str:
        """The registry's name or URL, or "". CENTRAL gives it as the journal."""
        source = self.record.journal or self.record.url
        return source.lower() if REGISTRY.search(source) else ""

    @cached_property
    def registry_number(self) -> str:
        """The number of the trial registration that the record is, or ""."""
        record = self.record
        if record.nct_id:
            return record.nct_id
        if record.reference_type == "registration" and record.registry_ids:
            return record.registry_ids.split(";")[0].strip().upper()
        nct_match = self.registry_source and NCT_ID.search(f"{record.journal} {record.url}")
        return nct_match[0] if nct_match else ""

    @property
    def registration(self) -> str:
        """A value that is equal for two copies of a trial registration, and "" for a paper."""
        return self.registry_number or self.registry_source
