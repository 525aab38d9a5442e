"""Extracts a pool's features, which do not depend on any decision."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from citesift.ml.ranking import terms
from citesift.ml.ranking.inputs import RankerInput
from citesift.ml.ranking.tfidf import compute_tfidf

MIN_ABSTRACT_LENGTH = 50  # characters; excludes placeholders such as "[No abstract available]"
MAX_TOPIC_COUNT = 55
TOPIC_SAMPLE_SIZE = 6000  # records on which the topics are fitted


@dataclass(frozen=True)
class PoolFeatures:
    matrices: dict[str, sparse.csr_matrix]  # words, pairs, title fragments, tags and topics
    columns: dict[str, terms.TermColumns]  # for every block except the topics
    topic_projection: np.ndarray  # words × topics, scaled for a record of median norm
    fingerprints: np.ndarray  # content hashes, which order rows independently of their position
    lacks_abstract: np.ndarray  # one boolean for each record


def extract_features(records: Iterable[RankerInput]) -> PoolFeatures:
    vocabulary, fingerprints, lacks_abstract = terms.Vocabulary(), [], []
    words = array("I")
    code_points = array("I")
    tags = array("I")
    row_offsets = array("q", [0, 0, 0])
    for record in records:
        start = len(words)
        words.fromlist(list(map(vocabulary.__getitem__, terms.tokenize_record(record))))
        code_points.frombytes(terms.encode_code_points(terms.normalise_title(record)).tobytes())
        tags.fromlist(terms.hash_tags(record))
        row_offsets.extend((len(words), len(code_points), len(tags)))
        fingerprints.append(crc32(words[start:], crc32(record.authors.encode())))
        lacks_abstract.append(len(record.abstract) < MIN_ABSTRACT_LENGTH)
    word_starts, title_starts, tag_starts = np.reshape(row_offsets, (-1, 3)).T
    blocks = {
        # The largest block is computed first, which lowers the peak memory.
        "pairs": compute_tfidf(np.asarray(words), word_starts, 2),
        "words": compute_tfidf(np.asarray(words), word_starts),
        "fragments": compute_tfidf(np.asarray(code_points), title_starts, terms.FRAGMENT_LENGTH),
        "tags": compute_tfidf(np.asarray(tags), tag_starts),
    }
    matrices = {name: matrix for name, (matrix, _) in blocks.items()}
    columns = {name: columns for name, (_, columns) in blocks.items()}
    topics, topic_projection = compute_topics(
        matrices["words"], np.argsort(fingerprints)[:TOPIC_SAMPLE_SIZE]
    )
    matrices["topics"] = sparse.csr_matrix(topics)
    return PoolFeatures(
        matrices, columns, topic_projection, np.array(fingerprints), np.array(lacks_abstract)
    )


def compute_topics(
    word_matrix: sparse.csr_matrix, sample_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each record's topic vector, and the projection from words to topics.

    Latent semantic analysis of the rows in `sample_indices` lets a record resemble an include with
    which it shares no word. The first component is common to all records, and is dropped.
    """
    sample_rows = word_matrix[sample_indices]
    columns = np.flatnonzero(sample_rows.getnnz(axis=0) > 2)
    topic_count = max(0, min(MAX_TOPIC_COUNT, min(len(sample_indices), len(columns)) // 4))
    topic_projection = np.zeros((word_matrix.shape[1], topic_count), dtype=np.float32)
    if topic_count:
        _, _, components = randomized_svd(
            sample_rows[:, columns],
            topic_count + 1,
            n_oversamples=20,
            n_iter=2,
            transpose=False,
            random_state=0,
        )
        topic_projection[columns] = components[1:].T
    topics = word_matrix @ topic_projection
    norms = np.maximum(np.linalg.norm(topics, axis=1, keepdims=True), 1e-3)
    return topics / norms, topic_projection / np.median(norms)
