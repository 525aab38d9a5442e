"""Tests which words the comparison of a candidate pair marks."""

import pytest

from screening.duplicates.diff import highlight_differences


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("TAI CHI: a trial.", "Tai chi - a trial", ("TAI CHI: a trial.", "Tai chi - a trial")),
        (
            "Falls, part 1",
            "Falls, part 2",
            ("Falls, part <mark>1</mark>", "Falls, part <mark>2</mark>"),
        ),
        ("Falls", "Falls: a protocol.", ("Falls", "Falls: <mark>a protocol</mark>.")),
        ("", "2019", ("", "<mark>2019</mark>")),
        ("<p> x<y &", "p a b", ("&lt;p&gt; <mark>x&lt;y</mark> &amp;", "p <mark>a b</mark>")),
    ],
)
def test_only_the_words_that_differ_are_marked(left, right, expected):
    assert highlight_differences(left, right) == expected
