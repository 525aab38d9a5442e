"""Finds the words that raised or lowered a record's score, from the stored term weights."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from citesift.ml.ranking import terms
from citesift.ml.ranking.inputs import RankerInput

MAX_DISPLAYED_WORDS = 8
# For each feature block, the number of terms with the largest absolute weights that are stored.
MAX_STORED_TERMS = {"words": 8000, "pairs": 6000, "fragments": 2000}
# The format of `Ranking.word_weights`: an array of these entries, with a code for each block.
BLOCK_CODES = {"words": 0, "pairs": 1, "fragments": 2}
WEIGHT_ENTRY_DTYPE = np.dtype([("block", "u1"), ("key", "<u8"), ("weight", "<f4")])


@dataclass(frozen=True)
class ScoreExplanation:
    raising: list[str]  # both by descending absolute contribution
    lowering: list[str]


def pack_weights(
    columns: Mapping[str, terms.TermColumns], block_weights: Mapping[str, np.ndarray]
) -> bytes:
    """Serialise the largest products of weight and IDF in each block, for `explain_score`."""
    chunks = []
    for name, max_count in MAX_STORED_TERMS.items():
        block = columns[name]
        weights = block_weights[name] * block.idf
        indices = np.flatnonzero(weights)
        if len(indices) > max_count:
            indices = indices[np.argpartition(-np.abs(weights[indices]), max_count)[:max_count]]
        entries = np.empty(len(indices), WEIGHT_ENTRY_DTYPE)
        entries["block"] = BLOCK_CODES[name]
        entries["key"], entries["weight"] = block.keys[indices], weights[indices]
        chunks.append(entries.tobytes())
    return b"".join(chunks)


def explain_score(record: RankerInput, packed_weights: bytes) -> ScoreExplanation:
    """Return the words of `record` that contribute most to its score, in either direction.

    A word's contribution is the sum of its own, its part of each word pair that contains it, and
    those of its character n-grams in the title.
    """
    entries, vocabulary = np.frombuffer(packed_weights, WEIGHT_ENTRY_DTYPE), terms.Vocabulary()
    words = terms.tokenize_record(record)
    keys = np.array([vocabulary[word] for word in words], dtype=np.uint64)
    contributions = _compute_contributions(entries, "words", keys)
    is_displayable = (contributions != 0) & np.array(
        [len(w) > 2 and not w.isdigit() for w in words], bool
    )

    pair_contributions = _compute_contributions(entries, "pairs", terms.hash_ngrams(keys, 2))
    pair_contributions /= np.maximum(1, is_displayable[:-1].astype(int) + is_displayable[1:])
    contributions[:-1] += pair_contributions
    contributions[1:] += pair_contributions

    code_points = terms.encode_code_points(terms.normalise_title(record))
    fragment_contributions = _compute_contributions(
        entries, "fragments", terms.hash_ngrams(code_points, terms.FRAGMENT_LENGTH)
    )
    word_indices = np.cumsum(code_points == ord(" ")) - 1
    np.add.at(
        contributions, word_indices[1 : 1 + len(fragment_contributions)], fragment_contributions
    )

    spellings: dict[int, str] = {}
    totals: defaultdict[str, float] = defaultdict(float)
    for index in np.flatnonzero(is_displayable):
        totals[spellings.setdefault(int(keys[index]), words[index].decode())] += contributions[
            index
        ]
    sorted_words = sorted(totals, key=totals.__getitem__, reverse=True)
    return ScoreExplanation(
        [word for word in sorted_words if totals[word] > 0][:MAX_DISPLAYED_WORDS],
        [word for word in reversed(sorted_words) if totals[word] < 0][:MAX_DISPLAYED_WORDS],
    )


def _compute_contributions(entries: np.ndarray, block: str, keys: np.ndarray) -> np.ndarray:
    """Return the score contribution of each occurrence in `keys`.

    The record's norm is approximated with a relative IDF of 1 for every term.
    """
    block_entries = entries[entries["block"] == BLOCK_CODES[block]]
    weights = dict(
        zip(block_entries["key"].tolist(), block_entries["weight"].tolist(), strict=True)
    )
    unique_keys, inverse_indices, counts = np.unique(keys, return_inverse=True, return_counts=True)
    sublinear_counts = 1 + np.log(counts)
    contributions = (
        sublinear_counts * [weights.get(key, 0) for key in unique_keys.tolist()] / counts
    )
    return contributions[inverse_indices] / max(1, np.linalg.norm(sublinear_counts))
