"""Word vectors: read from a pretrained word2vec file, or else trained on the texts."""

import gzip
import zlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from gensim.models import KeyedVectors, Word2Vec

from citesift.isolation import ResourceLimitError, ResourceLimits, run_isolated
from citesift.ml.oversampling.vector_file import detect_vector_format
from citesift.ml.oversampling.words import get_base_form, normalise_text, parse_russian_word
from citesift.ml.registry import StudyError

DIMENSIONS = 300
TARGET_TOKEN_COUNT = 600_000  # epochs × tokens; a small corpus needs many epochs
EPOCH_LIMITS = (5, 50)
MAX_VECTOR_VALUES = 150_000_000  # 600 MB: the 500,000 most frequent words at 300 dimensions
PARSER_LIMITS = ResourceLimits(memory_bytes=2 * 2**30, processor_seconds=600)
# Universal tags, which RusVectōrēs appends to lemmas, with pymorphy3's names for them.
PYMORPHY_TAGS = {
    "NOUN": ("NOUN",),
    "VERB": ("VERB", "INFN", "PRTF", "PRTS", "GRND"),
    "ADJ": ("ADJF", "ADJS", "COMP"),
    "ADV": ("ADVB", "PRED"),
    "NUM": ("NUMR",),
    **dict.fromkeys(("PROPN", "PRON", "DET", "ADP", "AUX", "PART", "INTJ", "SYM", "X"), ()),
    **dict.fromkeys(("CCONJ", "SCONJ"), ()),
}
UNIVERSAL_TAGS = {
    pymorphy_tag: tag for tag, names in PYMORPHY_TAGS.items() for pymorphy_tag in names
}


@dataclass(frozen=True)
class WordVectors:
    row_indices: dict[str, int]  # of each word that has a vector
    matrix: np.ndarray  # row 0 is zeros, for padding and unknown words


def select_vectors(model: KeyedVectors, model_indices: dict[str, int | None]) -> WordVectors:
    known_indices = {word: index for word, index in model_indices.items() if index is not None}
    matrix = np.vstack(
        [np.zeros((1, model.vector_size), "f"), model.vectors[[*known_indices.values()]]]
    )
    return WordVectors({word: row for row, word in enumerate(known_indices, 1)}, matrix)


def train_vectors(sentences: list[list[str]], words: list[str], seed: int) -> WordVectors:
    """Train skip-gram vectors on the base forms in `sentences`, and return those of `words`.

    Training uses one thread, so that the result depends only on `seed`.
    """
    if not (token_count := sum(map(len, sentences))):
        raise StudyError("The training texts hold no words. Check the text column.")
    model = Word2Vec(
        [list(map(get_base_form, sentence)) for sentence in sentences],
        vector_size=DIMENSIONS,
        sg=1,
        min_count=1,
        epochs=int(np.clip(TARGET_TOKEN_COUNT // token_count, *EPOCH_LIMITS)),
        seed=seed,
        workers=1,
    ).wv
    return select_vectors(
        model, {word: model.key_to_index.get(get_base_form(word)) for word in words}
    )


def read_vectors(path: Path, words: list[str]) -> WordVectors:
    """Return the vectors of `words` from the word2vec file at `path`.

    A compressed file can expand without bound, so it is read in a child process.
    """
    parse = partial(parse_vectors, path=path.absolute(), words=words)
    try:
        with path.open("rb") as file:
            if path.suffix.lower() != ".gz":
                return parse(file)
            return run_isolated(parse, file, PARSER_LIMITS, (StudyError,))
    except ResourceLimitError as error:
        raise StudyError(f"Reading the word2vec file {error}. Use a smaller one.") from error


def parse_vectors(file: BinaryIO, path: Path, words: list[str]) -> WordVectors:
    model = load_word2vec_file(file, path)
    indices_by_word, indices_by_lemma = index_keys(model.index_to_key)

    def find_index(word: str) -> int | None:
        lemma, part_of_speech = parse_russian_word(word) or (word, "")
        candidates = (
            indices_by_word.get(word),
            indices_by_lemma.get((lemma, UNIVERSAL_TAGS.get(part_of_speech, ""))),
            indices_by_lemma.get((lemma, "")),
            indices_by_word.get(lemma),
        )
        return next((index for index in candidates if index is not None), None)

    vectors = select_vectors(model, {word: find_index(word) for word in words})
    if not np.isfinite(vectors.matrix).all():
        raise StudyError("The word2vec file holds values that are not numbers. Download it again.")
    return vectors


def load_word2vec_file(file: BinaryIO, path: Path) -> KeyedVectors:
    file_format = detect_vector_format(file, path.name)
    try:
        return KeyedVectors.load_word2vec_format(
            str(path.absolute()),  # gensim would parse a relative "s3:…" as a URL
            binary=file_format.is_binary,
            limit=MAX_VECTOR_VALUES // file_format.dimensions,
            unicode_errors="replace",  # the original word2vec truncates words mid-character
        )
    except (EOFError, ValueError, gzip.BadGzipFile, zlib.error) as error:
        raise StudyError("The word2vec file is cut off or damaged. Download it again.") from error


def index_keys(keys: list[str]) -> tuple[dict[str, int], dict[tuple[str, str], int]]:
    """Map normalised words, and (lemma, tag) pairs, to their indices in `keys`.

    The tag "" matches any tag. Of several matching keys, the first, and so most frequent, is used.
    """
    indices_by_word: dict[str, int] = {}
    indices_by_lemma: dict[tuple[str, str], int] = {}
    for index, key in enumerate(keys):
        lemma, _, tag = key.rpartition("_")
        if lemma and tag in PYMORPHY_TAGS:
            indices_by_lemma.setdefault((normalise_text(lemma), tag), index)
            indices_by_lemma.setdefault((normalise_text(lemma), ""), index)
        elif (
            word := normalise_text(key)
        ) == key or word not in indices_by_word:  # "aids" is not "AIDS"
            indices_by_word[word] = index
    return indices_by_word, indices_by_lemma
