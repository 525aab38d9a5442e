import gzip
import io
import pickle
import struct

import pytest

from citesift.ml.oversampling.conclusion import describe_vector_coverage
from citesift.ml.oversampling.dataset import split_texts
from citesift.ml.oversampling.representations import build_representation
from citesift.ml.oversampling.settings import OversamplingSettings
from citesift.ml.oversampling.vector_file import detect_vector_format
from citesift.ml.registry import StudyError
from tests.citesift.ml.oversampling.neural import needs_neural
from tests.citesift.ml.oversampling.synthetic_texts import generate_dataset, run_study

KEYS = ["AIDS", "aids", "Paris", "кошка_NOUN", "печь_VERB", "печь_NOUN", "ёж_NOUN", "trials"]
WORD2VEC_SETTINGS = OversamplingSettings(["word2vec"], ["svm"], [])


def build_word2vec_file(binary=False, end=b"\n"):
    def encode_vector(n):
        return struct.pack("<2f", n, 0.5) if binary else f"{n}.0 5e-1".encode()

    entries = (key.encode() + b" " + encode_vector(n) + end for n, key in enumerate(KEYS, 1))
    return b"8 2" + (end or b"\n") + b"".join(entries)


def build_dataset(*test_texts):
    texts = ["trials"] * 5 + ["paris"] * 5 + list(test_texts)
    classes = ["a"] * 5 + ["b"] * (5 + len(test_texts))
    return split_texts(texts, classes, [n >= 10 for n in range(len(texts))], 0)


@needs_neural
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.vec", build_word2vec_file()),
        ("windows.txt", build_word2vec_file(end=b" \r\n")),
        ("model.bin", build_word2vec_file(binary=True)),
        ("no-line-ends", build_word2vec_file(binary=True, end=b"")),
        ("model.bin.gz", gzip.compress(build_word2vec_file(binary=True))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_words_are_looked_up_by_form_or_by_lemma_and_summed(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    dataset = build_dataset(
        "Aids", "Кошками", "печью", "пекла пирог", "ежами", "trial", "Paris trials"
    )
    rows = build_representation("word2vec", dataset, tmp_path / name, 0).test
    assert rows[[0, 1, 2, 4, 5, 6], 0].tolist() == [2, 4, 6, 7, 0, 3 + 8]
    assert rows[6, 1] == 1


@needs_neural
def test_the_report_gives_the_share_of_words_that_the_file_covers(tmp_path):
    (tmp_path / "model").write_bytes(build_word2vec_file())
    summary = run_study(build_dataset("unknown words"), WORD2VEC_SETTINGS, tmp_path / "model")
    assert describe_vector_coverage(summary) == (
        "The word2vec file's vectors cover 83.3% of the running words in the texts, "
        "and 50.0% of the distinct words."
    )


@needs_neural
def test_without_a_file_vectors_are_trained_and_the_report_says_so():
    summary = run_study(generate_dataset(signal=0.9), WORD2VEC_SETTINGS)
    assert summary["cells"][0]["f1"] > 0.75
    assert "trained on the training texts" in describe_vector_coverage(summary)
    assert not build_representation("word2vec", build_dataset("unseen"), None, 0).test.any()


@needs_neural
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_word2vec_file()[:-30], "cut off"),
        (build_word2vec_file(binary=True)[:-5], "cut off"),
        (build_word2vec_file().replace(b"8.0", b"nan"), "not numbers"),
        (b"1 2\nwort 1 2\n", "in the texts' language"),
    ],
    ids=["text", "binary", "nan", "language"],
)
def test_an_unusable_file_fails_its_cells_with_the_reason(tmp_path, content, message):
    (tmp_path / "model").write_bytes(content)
    assert (
        message
        in run_study(build_dataset("x"), WORD2VEC_SETTINGS, tmp_path / "model")["cells"][0]["note"]
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps({}), "is a pickle"),
        (gzip.compress(pickle.dumps({})), "is a pickle"),
        (b"PK\3\4", "Unpack it"),
        (b"the 0.1 0.2\n", "first line"),
        (b"", "first line"),
        (gzip.compress(build_word2vec_file()), "Add .gz"),
        (b"5 99999\n", "99,999 dimensions"),
        (gzip.compress(build_word2vec_file())[:20], "cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_rejected_by_their_first_bytes(content, message):
    with pytest.raises(StudyError, match=f"^model .*{message}"):
        detect_vector_format(io.BytesIO(content), "model")
