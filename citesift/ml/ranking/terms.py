"""Tokenises records, and hashes terms to keys that are independent of the pool.

Pages import this module, so it must not import SciPy, scikit-learn or numba. The keys are stored in
`Ranking.word_weights`, so a change to the hashing invalidates stored explanations.
"""

import re
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from Stemmer import Stemmer

from citesift.ml.ranking.inputs import RankerInput

KEY_BITS = 40
FRAGMENT_LENGTH = 4  # characters in an n-gram of the title
HASH_MULTIPLIER = np.uint64(
    0x9E3779B97F4A7C15
)  # 2^64 over the golden ratio, for multiplicative hashing
SYMBOLS = "%=<>?:[/±"  # these indicate reported results, questions and translated titles
NON_ASCII_SEPARATOR = re.compile(r"[^\x00-\x7f\w±]")
CJK_CHARACTER = re.compile("[\u3040-\u30ff\u3400-\u9fff]")  # each kana or ideograph is a token
ASCII_SEPARATOR_TABLE = bytes(
    byte if byte > 127 or re.match(r"\w", chr(byte)) or chr(byte) in SYMBOLS else 32
    for byte in range(256)
)


@dataclass(frozen=True)
class TermColumns:
    """Describes the columns of one feature block. Each array has one entry for each term."""

    keys: np.ndarray
    idf: np.ndarray  # relative to the root mean square IDF of the block's occurrences
    document_frequency: np.ndarray  # the fraction of the records that contain the term


def split_words(text: str) -> list[bytes]:
    """Return the lower-cased runs of word characters in `text`, and each of SYMBOLS as a token.

    `bytes.translate` does this several times faster than `re.findall`.
    """
    text = text.lower()
    if not text.isascii():
        text = CJK_CHARACTER.sub(r" \g<0> ", NON_ASCII_SEPARATOR.sub(" ", text))
    for symbol in SYMBOLS:
        if symbol in text:
            text = text.replace(symbol, f" {symbol} ")
    return text.encode().translate(ASCII_SEPARATOR_TABLE).split()


def tokenize_record(record: RankerInput) -> list[bytes]:
    return split_words(f"{record.title} {record.abstract}")


def hash_term(term: str) -> int:
    return crc32(term.encode())


class Vocabulary(dict[bytes, int]):
    """Maps a word to the hash of its stem. A number is reduced to its digit count, or "#year"."""

    def __init__(self) -> None:
        self._stemmer = Stemmer("english", 0)  # not thread-safe

    def stem_token(self, word: bytes) -> str:
        if not word.isdigit():
            return self._stemmer.stemWord(word.decode())
        return "#year" if len(word) == 4 and word[:2] in (b"19", b"20") else "#" * min(len(word), 4)

    def __missing__(self, word: bytes) -> int:
        key = self[word] = hash_term(self.stem_token(word))
        return key


def normalise_title(record: RankerInput) -> str:
    """Return the title's tokens, with one space before and after each."""
    return f" {b' '.join(split_words(record.title)).decode()} "


def encode_code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32)


def hash_tags(record: RankerInput) -> list[int]:
    """Return a key for each author, subject heading and publication type, and for the journal."""
    joined_tags = ";".join(
        (record.authors, record.journal, record.keywords, record.publication_types)
    )
    return [hash_term(name) for tag in joined_tags.lower().split(";") if (name := tag.strip(" .*"))]


def hash_ngrams(items: np.ndarray, ngram_length: int) -> np.ndarray:
    """Return, at index i, the key of `items[i : i + ngram_length]`. A unigram is its own key."""
    keys = items[: max(0, len(items) - ngram_length + 1)].astype(np.uint64)
    if ngram_length > 1:
        for offset in range(1, ngram_length):
            keys *= HASH_MULTIPLIER
            keys += items[offset : offset + len(keys)]
        keys *= HASH_MULTIPLIER
        keys >>= np.uint64(64 - KEY_BITS)
    return keys
