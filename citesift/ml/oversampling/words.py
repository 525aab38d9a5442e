"""Tokenises English, Russian or mixed text, and reduces the words to their base forms."""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

from pymorphy3 import MorphAnalyzer
from pymorphy3.analyzer import Parse

from citesift.ml.terms import WORD_PATTERN, stem_word

CYRILLIC = re.compile("[а-я]")
# Negations are not stop words, so that "not randomised" differs from "randomised".
NEGATIONS = {"no", "nor", "not", "без", "не", "нет", "ни"}
# The English (179 words) and Russian (151) lists of NLTK's stopwords corpus, which derive from
# Snowball's. The nltk package does not contain them, and would have to download them.
STOP_WORDS_PATH = Path(__file__).with_name("stop_words.txt")
STOP_WORDS = set(STOP_WORDS_PATH.read_text("utf-8").split()) - NEGATIONS

get_analyser = cache(MorphAnalyzer)


def normalise_text(text: str) -> str:
    """Lower-case `text`, and remove Russian's optional stress marks and the dots of ё."""
    return unicodedata.normalize("NFKC", text).lower().replace("ё", "е").replace("\u0301", "")


def tokenize_text(text: str) -> list[str]:
    return WORD_PATTERN.findall(normalise_text(text))


@lru_cache(maxsize=200_000)
def parse_russian_word(word: str) -> tuple[str, str] | None:
    """Return the most probable lemma and part of speech, or None if `word` is not Cyrillic."""
    if not CYRILLIC.search(word):
        return None
    best_parse: Parse = get_analyser().parse(word)[0]
    return normalise_text(best_parse.normal_form), str(best_parse.tag.POS)


def get_base_form(word: str) -> str:
    """Return the lemma of a Russian word, and the English Snowball stem of any other."""
    analysis = parse_russian_word(word)
    return analysis[0] if analysis else stem_word(word)


def extract_terms(text: str) -> list[str]:
    """Return the base forms in `text`, without stop words or inflections of Russian ones."""
    return [
        get_base_form(word)
        for word in tokenize_text(text)
        if word not in STOP_WORDS and (parse_russian_word(word) or (word,))[0] not in STOP_WORDS
    ]
