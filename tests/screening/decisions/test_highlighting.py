import pytest

from screening.decisions.highlighting import highlight_terms, split_sections


@pytest.mark.parametrize(
    ("abstract", "expected"),
    [
        ("", []),
        (
            "Plain text (OR: 1.2; CI: 1 to 2). DNA: yes.",
            [("", "Plain text (OR: 1.2; CI: 1 to 2). DNA: yes.")],
        ),
        ("AIM: To see. MAIN RESULTS: None.", [("AIM", "To see."), ("MAIN RESULTS", "None.")]),
        (
            "Intro. Materials and methods: Mice.",
            [("", "Intro."), ("Materials and methods", "Mice.")],
        ),
        ("WHAT IS NEW: This.\nSO WHAT: That.", [("WHAT IS NEW", "This."), ("SO WHAT", "That.")]),
        ("We list the results: none.", [("", "We list the results: none.")]),
    ],
)
def test_sections_are_set_apart(abstract, expected):
    assert split_sections(abstract) == expected


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("Randomised rats operate", "[Randomised] {rats} operate"),
        ("a non-randomised trial", "a {non-randomised} trial"),
        ("older\nadults, ПАДЕНИЯ", "[older\nadults], [ПАДЕНИЯ]"),
        ("R&D amp", "R&amp;D [amp]"),
    ],
)
def test_terms_match_whole_words_and_the_longest_wins(text, marked):
    html = highlight_terms(text, "random*, older adults; паден*\namp", "rat*,non randomised,*")
    for kind, brackets in (("include", "[]"), ("exclude", "{}")):
        marked = marked.replace(brackets[0], f'<mark class="{kind}">').replace(
            brackets[1], "</mark>"
        )
    assert html == marked
