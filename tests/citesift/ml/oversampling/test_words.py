from citesift.ml.oversampling.words import NEGATIONS, STOP_WORDS, extract_terms


def test_the_stop_words_are_both_nltk_lists_without_the_negations():
    assert len(STOP_WORDS) == 179 + 151 - len(NEGATIONS)
    assert extract_terms("The trials were not here, и она не там") == ["trial", "not", "не"]
