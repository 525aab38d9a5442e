"""Marks the words in which two versions of a field differ."""

import re

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from rapidfuzz.distance import Levenshtein


def highlight_differences(left_text: str, right_text: str) -> tuple[SafeString, SafeString]:
    """Return both texts as HTML, with the words that differ in <mark> elements.

    Letter case and punctuation are ignored, because databases routinely differ in them.
    """
    left_words, right_words = (list(re.finditer(r"\w+", text)) for text in (left_text, right_text))
    edits = Levenshtein.opcodes(
        *([word[0].casefold() for word in words] for words in (left_words, right_words))
    )
    changes = [edit for edit in edits if edit.tag != "equal"]
    return (
        mark_phrases(left_text, [left_words[edit.src_start : edit.src_end] for edit in changes]),
        mark_phrases(
            right_text, [right_words[edit.dest_start : edit.dest_end] for edit in changes]
        ),
    )


def mark_phrases(text: str, phrases: list[list[re.Match[str]]]) -> SafeString:
    segments, offset = [], 0
    for words in filter(None, phrases):
        start, end = words[0].start(), words[-1].end()
        segments.append(format_html("{}<mark>{}</mark>", text[offset:start], text[start:end]))
        offset = end
    return mark_safe("".join([*segments, escape(text[offset:])]))
